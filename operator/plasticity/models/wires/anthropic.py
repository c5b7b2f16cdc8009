"""Anthropic's Messages API."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import msgspec

from plasticity.api.model import ModelSpec
from plasticity.errors import BadInput
from plasticity.models.history import Said, encoded, said_at, schema_of, tools_changed
from plasticity.models.interface import Reply, Request, Usage
from plasticity.models.pieces import joined
from plasticity.models.reply_parts import (
    NO_REPLY,
    Stop,
    called,
    check_calls_came,
    stop_of,
    text_of,
    up_to_last,
)
from plasticity.models.safe_json import Json, arguments_of, given, well_formed
from plasticity.models.wires.wire import Wire, Write, check_effort, profile_of

VERSION = {"anthropic-version": "2023-06-01"}
"""The one that Claude Code speaks too, and that every gateway takes."""
BINDING_BETA = {"anthropic-beta": "thinking-binding-controls-2026-08-01"}
CACHED = {"cache_control": {"type": "ephemeral", "ttl": "5m"}}
STOPS: dict[str, Stop] = {
    "end_turn": "done",
    "tool_use": "done",
    "stop_sequence": "done",
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "refusal": "refused",
}


def _writer(spec: ModelSpec) -> Write:
    usual = {"model": spec.name, "stream": True, **_thinking(spec)}

    def write(request: Request, limit: int) -> tuple[Json, Mapping[str, str]]:
        body: Json = {**usual, "max_tokens": limit, "messages": _messages(request)}
        if request.system:
            body["system"] = [{"type": "text", "text": well_formed(request.system), **CACHED}]
        if request.tools:
            body["tool_choice"] = {"type": "auto"}
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": schema_of(tool)}
                for tool in request.tools
            ]
        if body.get("thinking", {}).get("budget_tokens", 0) >= limit:
            body["thinking"] = {**body["thinking"], "budget_tokens": limit - 1}
        if tools_changed(request) and _binds_thinking(spec):
            binding = {"prefix_mismatch_behavior": "drop_block"}
            body["thinking"] = {**body.get("thinking", {}), "type": "adaptive", "block_binding": binding}
            return body, VERSION | BINDING_BETA
        return body, VERSION

    return write


def _binds_thinking(spec: ModelSpec) -> bool:
    """These models refuse thinking that was done under another tool list, unless told to skip it."""
    binds = profile_of("anthropic", spec.name).get("anthropic_binds_thinking_blocks", False)
    return binds and spec.reasoning_effort != "none"


def _thinking(spec: ModelSpec) -> Json:
    if (effort := spec.reasoning_effort) is None:
        return {}
    profile = profile_of("anthropic", spec.name)
    check_effort(spec, _efforts(profile))
    if effort == "none":
        off = "between_tools" if profile.get("anthropic_disables_thinking_with_between_tools") else "disabled"
        return {"thinking": {"type": off}} if profile.get("thinking_enabled_by_default") else {}
    fields = {"output_config": {"effort": effort}} if profile.get("anthropic_supports_effort") else {}
    if profile.get("anthropic_supports_adaptive_thinking"):
        return {**fields, "thinking": {"type": "adaptive", "display": "summarized"}}
    from pydantic_ai.profiles.anthropic import ANTHROPIC_THINKING_BUDGET_MAP

    budget = ANTHROPIC_THINKING_BUDGET_MAP[effort]
    if spec.max_output_tokens and spec.max_output_tokens <= budget:
        raise BadInput(
            "UnsupportedEffort",
            f"spec.model.maxOutputTokens must be above {budget}, the thinking budget of effort {effort!r}.",
        )
    return {**fields, "thinking": {"type": "enabled", "budget_tokens": budget, "display": "summarized"}}


def _efforts(profile: Mapping[str, Any]) -> set[str]:
    adaptive = profile.get("anthropic_supports_adaptive_thinking")
    supported = {
        "none": not profile.get("thinking_always_enabled"),
        "minimal": not profile.get("anthropic_supports_effort"),
        "xhigh": profile.get("anthropic_supports_xhigh_effort"),
        "max": adaptive and profile.get("anthropic_supports_max_effort", True),
    }
    return {"low", "medium", "high", *(effort for effort, allowed in supported.items() if allowed)}


def _messages(request: Request) -> list[object]:
    messages = encoded(request, _prompt, _reply)
    # A cache looks only 20 blocks back from a mark, and parallel calls can add more. So mark the prompt
    # that ended the last request too.
    for index in range(0, len(messages), 2)[-2:]:
        (marked,) = _prompt(said_at(request, index))
        marked["content"][-1] |= CACHED
        messages[index] = marked
    return messages


def _prompt(said: Said) -> list[Json]:
    blocks: list[Json] = [
        {"type": "tool_result", "tool_use_id": result.call.id, "content": [_text(result.text)]}
        for result in said.results
    ]
    if said.text or not blocks:
        blocks.append(_text(said.text))
    return [{"role": "user", "content": blocks}]


def _reply(content: list[Json]) -> list[Json]:
    blocks = [block for block in content if block["type"] != "text" or block["text"].strip()]
    blocks = up_to_last(blocks, lambda block: block["type"] in ("text", "tool_use"))
    return [{"role": "assistant", "content": blocks or [_text(NO_REPLY)]}]


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


class _Reader:
    def __init__(self) -> None:
        self._message: Json = {}
        self._counts: Json = {}
        self._blocks: dict[int, Json] = {}
        self._pieces: defaultdict[tuple[int, str], list[Any]] = defaultdict(list)

    @property
    def has_output(self) -> bool:
        return bool(self._blocks)

    def add(self, event: Json) -> None:
        match event["type"]:
            case "content_block_delta":
                for name in event["delta"].keys() - {"type"}:
                    self._pieces[event["index"], name].append(event["delta"][name])
            case "content_block_start":
                self._blocks[event["index"]] = dict(event["content_block"])
            case "message_start":
                self._message = dict(event["message"])
                self._counts = dict(self._message.get("usage") or {})
            case "message_delta":
                self._message |= event["delta"]
                self._counts |= given(event.get("usage") or {})

    def whole(self) -> Json:
        blocks = {index: dict(block) for index, block in self._blocks.items()}
        for (index, name), pieces in self._pieces.items():
            if name == "citation":
                blocks[index]["citations"] = pieces
            elif all(isinstance(piece, str) for piece in pieces):
                blocks[index][name] = (blocks[index].get(name) or "") + "".join(pieces)
            elif (whole := joined(name, pieces)) is not None:
                blocks[index][name] = whole
        head = {"model": self._message.get("model"), "reason": self._message.get("stop_reason")}
        return {**head, "usage": self._counts, "content": list(blocks.values())}


def _reply_of(message: Json) -> Reply:
    stop, blocks, calls = stop_of(message["reason"], STOPS), message["content"], []
    for block in blocks:
        if block["type"] == "tool_use":
            asked = block.pop("partial_json", None) or block.get("input") or None
            call, sendable = called(block["id"], block["name"], asked, stop != "done" and block is blocks[-1])
            block |= {"id": call.id, "name": call.name, "input": msgspec.json.decode(sendable)}
            calls.append(call)
        elif written := block.pop("partial_json", None):
            block["input"] = arguments_of(written) or {}
    check_calls_came(message["reason"] == "tool_use", calls)
    return Reply(
        model=message.get("model") or "",
        usage=_usage(message["usage"]),
        text=text_of(blocks),
        reasoning="\n\n".join(block["thinking"] for block in blocks if block.get("thinking")),
        calls=tuple(calls),
        stop=stop,
        native=blocks,
    )


def _usage(counts: Json) -> Usage:
    written = counts.get("cache_creation_input_tokens") or 0
    hour = min(written, (counts.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0)
    return Usage(
        input=counts.get("input_tokens") or 0,
        cache_read=counts.get("cache_read_input_tokens") or 0,
        cache_write_5m=written - hour,
        cache_write_1h=hour,
        output=counts.get("output_tokens") or 0,
    )


WIRE = Wire(
    "https://api.anthropic.com",
    lambda _: "/v1/messages",
    _writer,
    _Reader,
    _reply_of,
    "x-api-key",
    "",
    pings=True,
)
