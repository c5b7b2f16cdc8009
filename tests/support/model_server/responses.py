"""OpenAI's Responses API."""

import re

from tests.support.model_server.conversation import Call, Conversation, Result, halves, require, text_of
from tests.support.model_server.exchange import Asked

PATH = "/v1/responses"
KEY_HEADER = "authorization"
PING = None
FREE_FORM_TOOLS = ("exec", "apply_patch")
ERRORS = {
    "invalid": (400, "invalid_value", ""),
    "bad-key": (401, "invalid_api_key", "Incorrect API key provided"),
    "unknown-model": (404, "model_not_found", "The model does not exist."),
    "empty-account": (429, "insufficient_quota", "You exceeded your current quota, please check your plan."),
    "overflow": (400, "context_length_exceeded", "Your input exceeds the context window of this model."),
    "rate-limit": (429, "rate_limit_exceeded", "Rate limit reached."),
    "server-error": (500, "server_error", "The server had an error."),
    "overloaded": (503, "server_is_overloaded", "Our servers are currently overloaded."),
}


def error(status, code, message):
    kind = "invalid_request_error" if status < 429 else code
    return {"type": "error", "error": {"type": kind, "code": code, "message": message, "param": None}}


def read(body, headers):
    require(body["stream"] is True, "this server only streams")
    require(body.get("store") is False and "previous_response_id" not in body, "this server stores nothing")
    require("reasoning.encrypted_content" in body.get("include", []), "reasoning could not be sent back")
    tools, items = body.get("tools", []), body["input"]
    conversation = Conversation(body.get("instructions") or "", _names(tools))
    for item, following in zip(items, [*items[1:], {}], strict=True):
        # As strict as llama.cpp.
        require("type" in item or item["role"] != "assistant", "Cannot determine type of 'item'")
        match item.get("type", "message"):
            case "message" if item["role"] in ("system", "developer"):
                conversation.system += text_of(item["content"])
            case "message":
                conversation.turn(item["role"]).text += text_of(item["content"])
            case "reasoning":
                require(item.get("encrypted_content"), f"Item with id '{item['id']}' not found.")
                led_to = following.get("id", "").partition("_")[2]
                require(led_to.startswith(item["id"][3:]), "reasoning without its required following item")
                turn = conversation.turn("assistant")
                turn.reasoning, turn.signature = text_of(item["summary"]), item["encrypted_content"]
            case "function_call":
                require(re.fullmatch(r"[\w-]+", item["name"]), "name: string does not match pattern")
                call = Call.parsed(item["name"], item["arguments"], item["call_id"])
                conversation.turn("assistant").calls.append(call)
            case "custom_tool_call":
                conversation.turn("assistant").calls.append(
                    Call(item["name"], item["input"], item["call_id"])
                )
            case "function_call_output" | "custom_tool_call_output":
                conversation.turn("user").results.append(Result(item["call_id"], text_of(item["output"])))
            case "additional_tools":
                conversation.tools += _names(item["tools"])
            case other:
                require(False, f"unknown item {other}")
    return Asked(conversation, [tools, body.get("instructions"), *items], body["max_output_tokens"])


def _names(tools):
    return [
        name for tool in tools for name in _names(tool.get("tools", ())) or [tool.get("name", tool["type"])]
    ]


def events(said):
    return ({**event, "sequence_number": number} for number, event in enumerate(_events(said)))


def _events(said):
    answer, tokens = said.answer, said.tokens
    response = {"id": f"resp_{said.id}", "object": "response", "created_at": 1, "model": said.model}
    yield {"type": "response.created", "response": {**response, "status": "in_progress", "output": []}}
    output = []
    for index, (item, whole, deltas) in enumerate(_items(said)):
        yield {"type": "response.output_item.added", "output_index": index, "item": item}
        yield from ({**delta, "item_id": item["id"], "output_index": index} for delta in deltas)
        output.append(item | whole)
        yield {"type": "response.output_item.done", "output_index": index, "item": output[-1]}
    response |= {"status": "completed", "output": output, "service_tier": said.tier or "default"}
    if answer.stop == "truncated":
        response |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    if tokens:
        response["usage"] = {
            "input_tokens": tokens.prompt,
            "input_tokens_details": {"cached_tokens": tokens.read, "cache_write_tokens": tokens.written},
            "output_tokens": tokens.output,
            "output_tokens_details": {"reasoning_tokens": tokens.thought},
            "total_tokens": tokens.prompt + tokens.output,
        }
    yield {"type": f"response.{response['status']}", "response": response}


def _items(said):
    """Each item as it begins, what it has gained when it ends, and the events in between."""
    answer = said.answer
    if answer.reasoning:
        summary = {"type": "summary_text", "text": answer.reasoning}
        kind = "response.reasoning_summary_text.delta"
        deltas = [{"type": kind, "summary_index": 0, "delta": half} for half in halves(answer.reasoning)]
        whole = {"summary": [summary], "encrypted_content": said.signature}
        yield {"type": "reasoning", "id": f"rs_{said.id}", "summary": []}, whole, deltas
    message = {"type": "message", "id": f"msg_{said.id}", "role": "assistant", "content": []}
    if answer.stop == "refused":
        refusal = answer.text or "I cannot help with that."
        done = {"type": "response.refusal.done", "content_index": 0, "refusal": refusal}
        yield message, {"content": [{"type": "refusal", "refusal": refusal}]}, [done]
    elif answer.text:
        kind = "response.output_text.delta"
        deltas = [{"type": kind, "content_index": 0, "delta": half} for half in halves(answer.text)]
        yield message, {"content": [{"type": "output_text", "text": answer.text, "annotations": []}]}, deltas
    for index, call in enumerate(answer.calls):
        item = {"type": "function_call", "id": f"fc_{said.id}_{index}", "call_id": call.id, "name": call.name}
        if call.name in FREE_FORM_TOOLS:
            yield {**item, "type": "custom_tool_call", "input": ""}, {"input": call.written}, []
            continue
        deltas = [
            {"type": "response.function_call_arguments.delta", "delta": h} for h in halves(call.written)
        ]
        yield {**item, "arguments": ""}, {"arguments": call.written}, deltas
