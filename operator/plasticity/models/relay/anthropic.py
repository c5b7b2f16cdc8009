"""Anthropic's Messages API. What is not listed is refused."""

from collections.abc import Iterator, Mapping, Sequence

from plasticity.models.relay.interface import NO_MEDIA, Checked, only, parts_of, seal
from plasticity.models.reply_parts import text_of
from plasticity.models.safe_json import Json, given, to_json
from plasticity.models.wires import anthropic

WIRE = anthropic.WIRE
TARGET = r"/v1/messages(?:\?beta=true)?"

_FIELDS = (
    *("messages", "system", "tools", "tool_choice", "thinking", "output_config", "context_management"),
    *("cache_control", "temperature", "top_p", "top_k", "stop_sequences"),
)
_BETAS = (
    *("claude-code-", "interleaved-thinking-", "context-management-", "context-1m-", "effort-", "thinking-"),
    *("structured-outputs-", "mid-conversation-", "extended-cache-ttl-", "redact-thinking-"),
    "per-turn-control-",
)
_TEXTS = ("text", "thinking", "signature")
_EDITS = ("clear_thinking_20251015", "clear_tool_uses_20250919")


def check(request: Checked, headers: Mapping[str, str]) -> None:
    body = request.body
    request.lower_limit(body.pop("max_tokens"))
    body.pop("metadata", None)
    only("field", body, _FIELDS)
    only("kind of tool", [tool.get("type") or "custom" for tool in body.get("tools", ())], ["custom"])
    only("output setting", body.get("output_config", ()), ["effort", "format"])
    only("edit", [edit["type"] for edit in body.get("context_management", {}).get("edits", ())], _EDITS)
    if "budget_tokens" in (thinking := body.get("thinking", {})):
        thinking["budget_tokens"] = int(thinking["budget_tokens"])
    if "system" in body:
        body["system"] = parts_of(body["system"], "text", _plain)
        request.system = text_of(body["system"])
    betas = [name.strip() for name in headers.get("anthropic-beta", "").split(",")]
    request.headers |= anthropic.VERSION
    if betas := [name for name in betas if name.startswith(_BETAS)]:
        request.headers["anthropic-beta"] = ",".join(betas)
    for message in body["messages"]:
        only("field of a message", message, ["role", "content", "clear_at", "output_config"])
        only("output setting", message.get("output_config", ()), ["effort"])
        message["content"] = parts_of(message["content"], "text", lambda block: _block(block, request))
        if message["role"] == "assistant":
            request.passed_a_reply(text_of(message["content"]))
        else:
            request.prompt.append(text_of(message["content"]))


def _block(block: Json, checked: Checked) -> Json:
    match block["type"]:
        case "thinking" | "redacted_thinking":
            checked.seals.append(_seal(block))
        case "tool_result":
            parts = parts_of(block.get("content", ""), "text", _plain)
            checked.results[block["tool_use_id"]] = text_of(parts)
            if isinstance(block.get("content"), list):
                block["content"] = parts
        case "tool_use":
            pass
        case _:
            return _plain(block)
    return block


def _plain(block: Json) -> Json:
    only("kind of content", [block["type"]], ["text", "image", "document"])
    if block["type"] == "text":
        return block
    only("source", [block["source"]["type"]], ["base64", "text"])
    mark = {"cache_control": block["cache_control"]} if "cache_control" in block else {}
    return {"type": "text", "text": NO_MEDIA, **mark}


def _seal(block: Json) -> str:
    return seal(block.get("signature" if block["type"] == "thinking" else "data"))


def seals_of(content: Sequence[Json]) -> list[str]:
    return [_seal(block) for block in content if block["type"].endswith("thinking")]


def answer_of(events: Sequence[Json], content: list[Json]) -> Json:
    message: Json = {}
    counts: Json = {}
    for event in events:
        if event["type"] == "message_start":
            message, counts = event["message"], event["message"].get("usage") or {}
        elif event["type"] == "message_delta":
            message, counts = message | event["delta"], counts | given(event.get("usage") or {})
    return message | {"content": content, "usage": counts}


def events_of(answer: Json, request: Checked) -> Iterator[Json | str]:
    ending = {name: value for name, value in answer.items() if name.startswith("stop_")}
    yield {"type": "message_start", "message": answer | dict.fromkeys(ending) | {"content": []}}
    for index, block in enumerate(answer["content"]):
        deltas = {name: {"type": f"{name}_delta", name: block[name]} for name in _TEXTS if name in block}
        start = block | dict.fromkeys(deltas, "")
        if "input" in block:
            start["input"] = {}
            deltas["input"] = {"type": "input_json_delta", "partial_json": to_json(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": start}
        yield from (
            {"type": "content_block_delta", "index": index, "delta": each} for each in deltas.values()
        )
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": ending, "usage": answer["usage"]}
    yield {"type": "message_stop"}


def error(status: int, message: str, *, overflow: bool) -> Json:
    kind = {404: "not_found_error", 413: "request_too_large"}.get(status, "invalid_request_error")
    message = f"prompt is too long: {message}" if overflow else message
    return {"type": "error", "error": {"type": kind, "message": message}}
