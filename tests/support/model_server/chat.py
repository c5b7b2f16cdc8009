"""Chat completions, with the errors of vLLM."""

from tests.support.model_server import responses
from tests.support.model_server.conversation import Call, Conversation, Result, halves, require, text_of
from tests.support.model_server.exchange import Asked

PATH = "/v1/chat/completions"
KEY_HEADER = "authorization"
PING = None
ERRORS = responses.ERRORS | {
    "overflow": (400, "BadRequestError", "This model's maximum context length is 32768 tokens."),
}


def error(status, code, message):
    return {"error": {"message": message, "type": code, "param": None, "code": status}}


def read(body, headers):
    require(body["stream"] is True, "this server only streams")
    require(body["stream_options"]["include_usage"], "usage was not asked for")
    tools = body.get("tools", [])
    conversation = Conversation("", [tool["function"]["name"] for tool in tools])
    for message in body["messages"]:
        text = text_of(message.get("content"))
        match message["role"]:
            case "system" | "developer":
                require(not conversation.turns, "the system message must come first")
                conversation.system += text
            case "user":
                conversation.turn("user").text += text
            case "tool":
                require(not conversation.turn("user").text, "a tool message must follow its call")
                conversation.turn("user").results.append(Result(message["tool_call_id"], text))
            case "assistant":
                require(text or message.get("tool_calls"), "an assistant message needs content or tool_calls")
                turn = conversation.turn("assistant")
                turn.text, turn.reasoning = text, message.get("reasoning_content", "")
                for call in message.get("tool_calls", []):
                    function = call["function"]
                    turn.calls.append(Call.parsed(function["name"], function["arguments"], call["id"]))
            case other:
                require(False, f"unknown role {other}")
    limit = body.get("max_completion_tokens") or body["max_tokens"]
    return Asked(conversation, [tools, *body["messages"]], limit)


def events(said):
    answer, tokens = said.answer, said.tokens
    head = {"id": f"chatcmpl-{said.id}", "object": "chat.completion.chunk", "created": 1, "model": said.model}
    head["service_tier"] = said.tier

    def chunk(delta, finish=None):
        return {**head, "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield chunk({"role": "assistant"})
    yield from (chunk({"reasoning_content": half}) for half in halves(answer.reasoning))
    yield from (chunk({"content": half}) for half in halves(answer.text))
    for index, call in enumerate(answer.calls):
        function = {"name": call.name, "arguments": ""}
        yield chunk(
            {"tool_calls": [{"index": index, "id": call.id, "type": "function", "function": function}]}
        )
        for half in halves(call.written):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": half}}]})
    done = "tool_calls" if answer.calls else "stop"
    yield chunk({}, {"done": done, "truncated": "length", "refused": "content_filter"}[answer.stop])
    if tokens:
        usage = {
            "prompt_tokens": tokens.prompt,
            "prompt_tokens_details": {"cached_tokens": tokens.read, "cache_write_tokens": tokens.written},
            "completion_tokens": tokens.output,
            "completion_tokens_details": {"reasoning_tokens": tokens.thought},
            "total_tokens": tokens.prompt + tokens.output,
        }
        yield {**head, "choices": [], "usage": usage}
    yield "[DONE]"
