"""The Messages API."""

import re

from tests.support.model_server.conversation import Call, Conversation, Result, halves, require, text_of
from tests.support.model_server.exchange import Asked

PATH = "/v1/messages"
KEY_HEADER = "x-api-key"
PING = {"type": "ping"}
ERRORS = {
    "invalid": (400, "invalid_request_error", ""),
    "bad-key": (401, "authentication_error", "invalid x-api-key"),
    "unknown-model": (404, "not_found_error", "model"),
    "empty-account": (400, "invalid_request_error", "Your credit balance is too low to access the API."),
    "overflow": (400, "invalid_request_error", "prompt is too long: 1000001 tokens > 1000000 maximum"),
    "rate-limit": (429, "rate_limit_error", "This request would exceed your rate limit."),
    "server-error": (500, "api_error", "Internal server error"),
    "overloaded": (529, "overloaded_error", "Overloaded"),
}


def error(status, code, message):
    return {"type": "error", "error": {"type": code, "message": message}}


def read(body, headers):
    require("anthropic-version" in headers, "anthropic-version: header is required")
    require(body["stream"] is True, "this server only streams")
    tools = body.get("tools", [])
    require(all(tool["input_schema"]["type"] == "object" for tool in tools), "tools: input_schema")
    conversation = Conversation(text_of(body.get("system")), [tool["name"] for tool in tools])
    blocks = [*tools, *_blocks(body.get("system", []))]
    for message in body["messages"]:
        content = _blocks(message["content"])
        require(content, "messages: all messages must have non-empty content")
        require(content[-1]["type"] != "thinking", "The final block of a message cannot be `thinking`")
        for block in content:
            if message["role"] == "system":
                conversation.system += block["text"]
            else:
                _read_block(block, conversation.turn(message["role"]))
        blocks += content
    marks = {at: b["cache_control"].get("ttl", "5m") for at, b in enumerate(blocks) if "cache_control" in b}
    if "cache_control" in body:
        marks[len(blocks) - 1] = body["cache_control"].get("ttl", "5m")
    require(len(marks) <= 4, "A maximum of 4 blocks with cache_control may be provided")
    thinking = body.get("thinking", {})
    require(thinking.get("budget_tokens", 0) < body["max_tokens"], "max_tokens must exceed budget_tokens")
    if binding := thinking.get("block_binding"):
        require("thinking-binding-controls" in headers.get("anthropic-beta", ""), "block_binding: no beta")
    unmarked = [{name: value for name, value in b.items() if name != "cache_control"} for b in blocks]
    binds = body["model"] == "claude-opus-5-5" and binding != {"prefix_mismatch_behavior": "drop_block"}
    return Asked(conversation, unmarked, body["max_tokens"], marks, binds)


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _read_block(block, turn):
    match block["type"]:
        case "text":
            require(block["text"].strip(), "text content blocks must contain non-whitespace text")
            turn.text += block["text"]
        case "thinking":
            turn.reasoning, turn.signature = block["thinking"], block["signature"]
        case "tool_use":
            require(isinstance(block["input"], dict), "tool_use.input: Input should be a valid dictionary")
            require(re.fullmatch(r"[\w-]+", block["id"]), "tool_use.id: String should match pattern")
            turn.calls.append(Call(block["name"], block["input"], block["id"]))
        case "tool_result":
            turn.results.append(Result(block["tool_use_id"], text_of(block["content"])))
            require(not turn.text, "tool_result blocks must come first")
        case other:
            require(False, f"unknown block {other}")


def events(said):
    answer, tokens = said.answer, said.tokens
    usage = {"input_tokens": 0, "output_tokens": 0}
    if tokens:
        usage = {
            "input_tokens": tokens.fresh,
            "output_tokens": 1,
            "cache_read_input_tokens": tokens.read,
            "cache_creation_input_tokens": tokens.written + tokens.written_for_an_hour,
            "cache_creation": {
                "ephemeral_5m_input_tokens": tokens.written,
                "ephemeral_1h_input_tokens": tokens.written_for_an_hour,
            },
        }
    message = {"id": f"msg_{said.id}", "type": "message", "role": "assistant", "model": said.model}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    for index, (block, deltas) in enumerate(_content(said)):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
        yield {"type": "content_block_stop", "index": index}
    done = "tool_use" if answer.calls else "end_turn"
    stop = {"done": done, "truncated": "max_tokens", "refused": "refusal"}[answer.stop]
    usage = {"output_tokens": tokens.output if tokens else 0}
    yield {"type": "message_delta", "delta": {"stop_reason": stop, "stop_sequence": None}, "usage": usage}
    yield {"type": "message_stop"}


def _content(said):
    answer = said.answer
    if answer.reasoning:
        deltas = [{"type": "thinking_delta", "thinking": half} for half in halves(answer.reasoning)]
        deltas.append({"type": "signature_delta", "signature": said.signature})
        yield {"type": "thinking", "thinking": "", "signature": ""}, deltas
    if answer.text:
        yield {"type": "text", "text": ""}, [{"type": "text_delta", "text": h} for h in halves(answer.text)]
    for call in answer.calls:
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in halves(call.written)]
        yield {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}, deltas
