"""Anthropic's Messages API, as far as Claude Code needs it. What is not listed is refused."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from plasticity.models.interface import Reply, ToolCall, Usage
from plasticity.models.relay.interface import (
    NO_MEDIA,
    Checked,
    Json,
    arguments_of,
    only,
    parts_of,
    seal,
    text_of,
)
from plasticity.models.replies import Stop

PATH = "/v1/messages"
TARGETS: tuple[str, ...] = (PATH, f"{PATH}?beta=true")

_FIELDS = (
    *("model", "messages", "system", "tools", "tool_choice", "max_tokens", "stream", "metadata", "thinking"),
    *("output_config", "context_management", "cache_control", "temperature", "stop_sequences"),
)
_BETAS = (
    *("claude-code-", "interleaved-thinking-", "context-management-", "context-1m-", "effort-", "thinking-"),
    *("structured-outputs-", "mid-conversation-", "extended-cache-ttl-", "redact-thinking-"),
    "per-turn-control-",
)
_EDITS = ("clear_thinking_20251015", "clear_tool_uses_20250919")
_STOPS: dict[str, Stop] = {
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "refusal": "refused",
}


def check(body: Json, headers: Mapping[str, str], output_limit: int) -> Checked:
    only("field", body, _FIELDS)
    only("kind of tool", [tool.get("type", "custom") for tool in body.get("tools", ())], ["custom"])
    only("output setting", body.get("output_config", ()), ["effort", "format"])
    only("edit", [edit["type"] for edit in body.get("context_management", {}).get("edits", ())], _EDITS)
    body.pop("metadata", None)
    body["max_tokens"] = min(body["max_tokens"], output_limit)
    if "system" in body:
        body["system"] = parts_of(body["system"], "text", _plain)
    betas = [name.strip() for name in headers.get("anthropic-beta", "").split(",")]
    checked = Checked(body, {"anthropic-version": "2023-06-01"})
    if betas := [name for name in betas if name.startswith(_BETAS)]:
        checked.headers["anthropic-beta"] = ",".join(betas)
    for message in body["messages"]:
        only("field of a message", message, ["role", "content", "clear_at", "output_config"])
        only("output setting", message.get("output_config", ()), ["effort"])
        message["content"] = parts_of(message["content"], "text", lambda block: _block(block, checked))
        checked.prompt.append(text_of(message["content"]))
        if message["role"] == "assistant":
            checked.passed_a_reply()
    return checked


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


def reply_of(events: Sequence[Json]) -> Reply | None:
    message: Json = {}
    counts: Json = {}
    blocks: dict[int, Json] = {}
    pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
    for event in events:
        match event["type"]:
            case "message_start":
                message = dict(event["message"])
                counts = dict(message.get("usage") or {})
            case "message_delta":
                message |= event["delta"]
                counts |= {name: n for name, n in (event.get("usage") or {}).items() if n is not None}
            case "content_block_start":
                blocks[event["index"]] = dict(event["content_block"])
            case "content_block_delta":
                for name in event["delta"].keys() & {"text", "thinking", "signature", "partial_json"}:
                    pieces[event["index"], name].append(event["delta"][name])
    if not message.get("stop_reason"):
        return None
    for (index, name), texts in pieces.items():
        blocks[index][name] = blocks[index].get(name, "") + "".join(texts)
    said = list(blocks.values())
    return Reply(
        model=message["model"],
        usage=_usage(counts),
        text=text_of(said),
        reasoning="\n\n".join(block["thinking"] for block in said if block.get("thinking")),
        calls=tuple(_call(block) for block in said if block["type"] == "tool_use"),
        stop=_STOPS.get(message["stop_reason"], "done"),
        native=[_seal(block) for block in said if block["type"].endswith("thinking")],
    )


def _call(block: Json) -> ToolCall:
    written = block.get("partial_json")
    return ToolCall(block["id"], block["name"], arguments_of(written) if written else block["input"])


def _usage(counts: Json) -> Usage:
    hour = (counts.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
    return Usage(
        input=counts.get("input_tokens") or 0,
        cache_read=counts.get("cache_read_input_tokens") or 0,
        cache_write_5m=(counts.get("cache_creation_input_tokens") or 0) - hour,
        cache_write_1h=hour,
        output=counts.get("output_tokens") or 0,
    )


def error_event(message: str, *, overflow: bool) -> Json:
    message = f"prompt is too long: {message}" if overflow else message
    return {"type": "error", "error": {"type": "invalid_request_error", "message": message}}
