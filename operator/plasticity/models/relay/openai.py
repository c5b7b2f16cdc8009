"""OpenAI's Responses API, as far as Codex needs it. What is not listed is refused."""

from collections.abc import Mapping, Sequence

import msgspec

from plasticity.models.interface import Reply, ToolCall, Usage
from plasticity.models.relay.interface import (
    NO_MEDIA,
    Checked,
    Json,
    Refused,
    arguments_of,
    only,
    parts_of,
    seal,
    text_of,
)
from plasticity.models.replies import Stop

PATH = "/responses"
TARGETS: tuple[str, ...] = (f"/v1{PATH}",)

_FIELDS = (
    *("model", "input", "instructions", "tools", "tool_choice", "parallel_tool_calls", "reasoning", "store"),
    *("stream", "stream_options", "include", "prompt_cache_key", "text", "client_metadata", "service_tier"),
    "max_output_tokens",
)
_HEADERS = ("x-openai-internal-codex-responses-lite",)
_CALLS = ("function_call", "custom_tool_call", "tool_search_call")


def check(body: Json, headers: Mapping[str, str], output_limit: int) -> Checked:
    only("field", body, _FIELDS)
    only("service tier", [body.get("service_tier", "default")], ["default"])
    only("reasoning setting", body.get("reasoning") or (), ["effort", "summary", "context"])
    only("tool choice", [str(body.get("tool_choice", "auto"))], ["auto", "none", "required"])
    _check_tools(body.get("tools", ()))
    if not isinstance(body.get("instructions", ""), str):
        raise Refused("instructions must be a string.")
    body.pop("client_metadata", None)
    # The account's default tier may be priority, which costs more than the list price.
    body |= {"service_tier": "default", "store": False, "include": ["reasoning.encrypted_content"]}
    body["max_output_tokens"] = min(body.get("max_output_tokens", output_limit), output_limit)
    checked = Checked(body, {name: headers[name] for name in _HEADERS if name in headers})
    for item in body["input"]:
        _check_item(item, checked)
    return checked


def _check_tools(tools: Sequence[Json]) -> None:
    for tool in tools:
        if tool["type"] == "namespace":
            _check_tools(tool["tools"])
        elif (tool["type"], tool.get("execution")) != ("tool_search", "client"):
            only("kind of tool", [tool["type"]], ["function", "custom"])


def _check_item(item: Json, checked: Checked) -> None:
    match kind := item["type"]:
        case "message" | "agent_message":
            item["content"] = parts_of(item["content"], "input_text", lambda part: _part(part, checked))
            if item.get("role") == "assistant":
                checked.passed_a_reply()
            elif item.get("role") != "developer":
                checked.prompt.append(text_of(item["content"]))
        case "function_call_output" | "custom_tool_call_output":
            parts = parts_of(item["output"], "input_text", lambda part: _part(part, checked))
            checked.results[item["call_id"]] = text_of(parts)
            if isinstance(item["output"], list):
                item["output"] = parts
        case "additional_tools":
            _check_tools(item["tools"])
        case "tool_search_output":
            _check_tools(item["tools"])
            checked.results[item["call_id"]] = msgspec.json.encode(item["tools"]).decode()
        case "reasoning":
            checked.seals.append(seal(item.get("encrypted_content")))
        case "configuration_update":
            only("setting", [*item, *item["reasoning"]], ["type", "id", "reasoning", "effort"])
        case _:
            only("kind of input", [kind], _CALLS)
            checked.passed_a_reply()


def _part(part: Json, checked: Checked) -> Json:
    if part["type"] == "input_image" and part.get("image_url", "").startswith("data:"):
        return {"type": "input_text", "text": NO_MEDIA}
    if part["type"] == "encrypted_content":
        checked.seals.append(seal(part["encrypted_content"]))
    else:
        only("kind of content", [part["type"]], ["input_text", "output_text", "refusal"])
    return part


def reply_of(events: Sequence[Json]) -> Reply | None:
    ends = [event for event in events if event["type"] in ("response.completed", "response.incomplete")]
    if not ends:
        return None
    response = ends[0]["response"]
    items = [event["item"] for event in events if event["type"] == "response.output_item.done"]
    parts = [part for item in items if item["type"] == "message" for part in item["content"]]
    refusal = "".join(part["refusal"] for part in parts if part["type"] == "refusal")
    thoughts = [item for item in items if item["type"] == "reasoning"]
    cut = (response.get("incomplete_details") or {}).get("reason")
    stop: Stop = "refused" if refusal or cut == "content_filter" else "truncated" if cut else "done"
    return Reply(
        model=response["model"],
        usage=_usage(response.get("usage") or {}),
        text=text_of(parts) or refusal,
        reasoning="\n\n".join(part["text"] for item in thoughts for part in item.get("summary") or ()),
        calls=tuple(_call(item) for item in items if item["type"] in _CALLS),
        stop=stop,
        native=[seal(item.get("encrypted_content")) for item in thoughts],
    )


def _call(item: Json) -> ToolCall:
    given = item.get("arguments", {"input": item.get("input")})
    arguments = given if isinstance(given, dict) else arguments_of(given)
    return ToolCall(item["call_id"], item.get("name", "tool_search"), arguments)


def _usage(counts: Json) -> Usage:
    """OpenAI's input includes what was read from the cache and written to it."""
    cache = counts.get("input_tokens_details") or {}
    read, written = cache.get("cached_tokens") or 0, cache.get("cache_write_tokens") or 0
    return Usage(
        input=counts.get("input_tokens", 0) - read - written,
        cache_read=read,
        cache_write_5m=written,
        output=counts.get("output_tokens", 0),
    )


def error_event(message: str, *, overflow: bool) -> Json:
    error = {"code": "context_length_exceeded" if overflow else "invalid_prompt", "message": message}
    return {"type": "response.failed", "response": {"status": "failed", "error": error}}
