"""A provider's finished message as a `Reply`, in a form that it will take back."""

import re
from dataclasses import replace
from typing import Any, Literal

import msgspec
from pydantic_ai.messages import ModelResponse, ModelResponsePart, TextPart, ThinkingPart, ToolCallPart
from pydantic_ai.usage import RequestUsage

from plasticity.models.history import NO_NATIVE_CALL, to_native
from plasticity.models.interface import Reply, Request, ToolCall, Usage
from plasticity.models.text_calls import find_text_call

Stop = Literal["done", "truncated", "refused"]
# Gemini reports these in place of the call itself.
UNPARSED_CALL = ("MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL")
STOPS: dict[str | None, Stop] = {"length": "truncated", "content_filter": "refused"}


def provider_stop(response: ModelResponse) -> str | None:
    return (response.provider_details or {}).get("finish_reason")


def is_finished(response: ModelResponse) -> bool:
    """False for a stream that ended early, or that the provider gave up on."""
    return response.finish_reason not in (None, "error") or provider_stop(response) in UNPARSED_CALL


def to_usage(usage: RequestUsage) -> Usage:
    """pydantic-ai's counts nest: input includes the cache, and cache writes include one-hour ones."""
    hour = getattr(usage, "cache_write_1h_tokens", 0)
    return Usage(
        input=usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens,
        cache_read=usage.cache_read_tokens,
        cache_write_5m=usage.cache_write_tokens - hour,
        cache_write_1h=hour,
        output=usage.output_tokens,
    )


def to_reply(response: ModelResponse, request: Request, *, text_calls: bool) -> Reply:
    stop: Stop = STOPS.get(response.finish_reason, "done")
    parts = [_nameable(part) for part in response.parts]
    text = "".join(part.content for part in parts if isinstance(part, TextPart))
    calls = [
        ToolCall(part.tool_call_id, part.tool_name, _arguments(part, stop != "done" and part is parts[-1]))
        for part in parts
        if isinstance(part, ToolCallPart)
    ]
    own_id = f"{NO_NATIVE_CALL}{len(request.messages)}"
    if not calls and text_calls and (written := find_text_call(text, own_id)):
        calls.append(written)
    elif provider_stop(response) in UNPARSED_CALL:
        calls.append(ToolCall(own_id, "", None))
    return Reply(
        model=response.model_name or "",
        usage=to_usage(response.usage),
        text=text or (response.provider_details or {}).get("refusal", ""),
        reasoning="\n\n".join(p.content for p in parts if isinstance(p, ThinkingPart) and p.content),
        calls=tuple(calls),
        stop=stop,
        native=to_native(replace(response, parts=_sendable(parts)), request.tools),
    )


def _arguments(call: ToolCallPart, interrupted: bool) -> dict[str, Any] | None:
    if not call.args:
        return None if interrupted else {}
    if isinstance(call.args, dict):
        return call.args
    try:
        return msgspec.json.decode(call.args, type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError):
        return None


def _nameable(part: ModelResponsePart) -> ModelResponsePart:
    """A model can invent a tool name that its provider then refuses in the history."""
    if not isinstance(part, ToolCallPart):
        return part
    call: ToolCallPart = part
    return replace(call, tool_name=re.sub(r"[^a-zA-Z0-9_-]", "_", call.tool_name)[:64] or "_")


def _sendable(parts: list[ModelResponsePart]) -> list[ModelResponsePart]:
    """Providers refuse an empty message, and reasoning that leads to nothing."""
    kept = list(parts)
    while kept and isinstance(kept[-1], ThinkingPart):
        kept.pop()
    if any(isinstance(p, ToolCallPart) or (isinstance(p, TextPart) and p.content.strip()) for p in kept):
        return kept
    return [TextPart("(no reply)")]
