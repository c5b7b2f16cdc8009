"""OpenAI's Responses API, with nothing stored on its side."""

from collections.abc import Mapping
from typing import Any

from plasticity.api.model import ModelSpec
from plasticity.models.history import Said, encoded, schema_of
from plasticity.models.interface import Reply, Request, ToolCall, Usage
from plasticity.models.reply_parts import NO_REPLY, Stop, called, stop_of, text_of, up_to_last
from plasticity.models.safe_json import Json, given, well_formed
from plasticity.models.wires.wire import Wire, Write, check_effort, profile_of

CALLS = ("function_call", "custom_tool_call", "tool_search_call")
STOPS: dict[str, Stop] = {
    "completed": "done",
    "max_output_tokens": "truncated",
    "reasoning_deadline_exceeded": "truncated",
    "content_filter": "refused",
}
# pydantic-ai has these facts only in its provider, which needs the SDK.
NO_MINIMAL_EFFORT = ("gpt-5.1", "gpt-5.2", "gpt-5.3", "gpt-5.4", "gpt-5.5")
UNCACHED_INSTRUCTIONS = ("gpt-6.2-sol", "gpt-6.2-astra", "gpt-6.3-astra")


def _writer(spec: ModelSpec) -> Write:
    profile = profile_of("openai", spec.name)
    check_effort(spec, _efforts(spec.name, profile))
    # The account's default tier may be priority, which costs more than the list price.
    usual: Json = {"model": spec.name, "stream": True, "store": False, "service_tier": "default"}
    if profile.get("openai_supports_encrypted_reasoning_content"):
        usual["include"] = ["reasoning.encrypted_content"]
    if spec.reasoning_effort is not None:
        usual["reasoning"] = {"effort": spec.reasoning_effort}
    if profile.get("openai_responses_supports_reasoning_context"):
        # By default a user's turn, as after a call written as text, hides the reasoning before it.
        usual.setdefault("reasoning", {})["context"] = "all_turns"

    def write(request: Request, limit: int) -> tuple[Json, Mapping[str, str]]:
        body = {**usual, "max_output_tokens": limit, "input": encoded(request, _prompt, _reply)}
        if request.system and spec.name.startswith(UNCACHED_INSTRUCTIONS):
            body["input"].insert(0, _message("system", well_formed(request.system)))
        elif request.system:
            body["instructions"] = well_formed(request.system)
        if request.tools:
            body["tool_choice"] = "auto"
            body["tools"] = [
                {"type": "function", "name": tool.name, "description": tool.description}
                | {"parameters": schema_of(tool), "strict": False}
                for tool in request.tools
            ]
        return body, {}

    return write


def _efforts(name: str, profile: Mapping[str, Any]) -> set[str]:
    if not profile.get("openai_supports_reasoning"):
        return set()
    has_minimal = profile.get("openai_supports_minimal_reasoning_effort", True)
    supported = {
        "none": profile.get("openai_supports_reasoning_effort_none"),
        "minimal": has_minimal and not name.startswith(NO_MINIMAL_EFFORT),
        # The two came with the same generation, which is how pydantic-ai tells as well.
        "max": profile.get("openai_supports_prompt_cache_breakpoints"),
    }
    usual = {"low", "medium", "high", "xhigh", *(effort for effort, allowed in supported.items() if allowed)}
    return set(profile.get("openai_reasoning_efforts") or usual)


def _message(role: str, text: str) -> Json:
    # OpenAI infers a message's type. llama.cpp does not.
    return {"type": "message", "role": role, "content": text}


def _prompt(said: Said) -> list[Json]:
    items = [{"type": "function_call_output", "call_id": r.call.id, "output": r.text} for r in said.results]
    return [*items, _message("user", said.text)] if said.text else items


def _reply(content: list[Json]) -> list[Json]:
    # Nothing is stored, so reasoning that has only an id cannot be found again.
    items = [i for i in content if i["type"] != "reasoning" or i.get("encrypted_content") or i.get("content")]
    items = up_to_last(
        items, lambda i: i["type"] in CALLS or (i["type"] == "message" and text_of(i["content"]).strip())
    )
    items = [{"status": "completed", **i} if i["type"] == "message" else i for i in map(given, items)]
    return items or [_message("assistant", NO_REPLY)]


class _Reader:
    def __init__(self) -> None:
        self._items: list[Json] = []
        self._response: Json = {}
        self.has_output = False

    def add(self, event: Json) -> None:
        self.has_output |= event["type"].startswith("response.output_item.")
        match event["type"]:
            case "response.output_item.done":
                self._items.append(event["item"])
            case "response.completed" | "response.incomplete":
                self._response = {"status": event["type"].removeprefix("response."), **event["response"]}

    def whole(self) -> Json:
        response = self._response
        # An item that was cut off may appear only here, and some servers repeat no item here.
        unfinished = (response.get("output") or [])[len(self._items) :]
        return {
            "model": response.get("model"),
            "usage": response.get("usage"),
            "tier": response.get("service_tier"),
            "reason": (response.get("incomplete_details") or {}).get("reason") or response.get("status"),
            "output": self._items + unfinished,
        }


def _reply_of(response: Json) -> Reply:
    stop, items = stop_of(response["reason"], STOPS), response["output"]
    parts = [part for item in items if item["type"] == "message" for part in item["content"]]
    refusal = "".join(part["refusal"] for part in parts if part["type"] == "refusal")
    thoughts = [item.get("summary") or item.get("content") for item in items if item["type"] == "reasoning"]
    calls = [_call(item, stop != "done" and item is items[-1]) for item in items if item["type"] in CALLS]
    return Reply(
        model=response["model"] or "",
        usage=_usage(response["usage"] or {}),
        text=text_of(parts) or refusal,
        reasoning="\n\n".join(part["text"] for thought in thoughts for part in thought or ()),
        calls=tuple(calls),
        stop="refused" if refusal else stop,
        native=items,
        flex=response.get("tier") == "flex",
    )


def _call(item: Json, interrupted: bool) -> ToolCall:
    """Also mends the item, where the provider would not take it back."""
    asked = {"input": item.get("input")} if item["type"] == "custom_tool_call" else item.get("arguments")
    call, sendable = called(item.get("call_id"), item.get("name", "tool_search"), asked, interrupted)
    if item["type"] == "function_call":
        item |= {"call_id": call.id, "name": call.name, "arguments": sendable}
    return call


def _usage(counts: Json) -> Usage:
    """OpenAI's input includes what was read from the cache and written to it."""
    cache = counts.get("input_tokens_details") or {}
    read, written = cache.get("cached_tokens") or 0, cache.get("cache_write_tokens") or 0
    return Usage(
        input=(counts.get("input_tokens") or 0) - read - written,
        cache_read=read,
        cache_write_5m=written,
        output=counts.get("output_tokens") or 0,
    )


WIRE = Wire("https://api.openai.com/v1", lambda _: "/responses", _writer, _Reader, _reply_of)
