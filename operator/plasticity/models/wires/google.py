"""The Gemini API."""

from collections.abc import Mapping
from importlib import import_module
from itertools import groupby
from typing import Any
from urllib.parse import quote

import msgspec

from plasticity.api.model import ModelSpec
from plasticity.models.history import Said, encoded, schema_of
from plasticity.models.interface import Reply, Request, ToolCall, Usage
from plasticity.models.reply_parts import NO_REPLY, Reported, Stop, called, stop_of, text_of
from plasticity.models.safe_json import Json, well_formed
from plasticity.models.wires.wire import Wire, Write, check_effort, profile_of

UNPARSED_CALL = ("MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL")
"""Gemini reports these in place of the call itself."""
ACCOUNT_DISABLED = "PUP_LIMITED_DISABLED"
BLOCKED = (
    *("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR", "ESCALATION"),
    *("IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION"),
)
STOPS: dict[str, Stop] = {
    "STOP": "done",
    "MAX_TOKENS": "truncated",
    # To continue would be another paid request, which the budget has not reserved.
    "CONTINUATION": "truncated",
    **dict.fromkeys(UNPARSED_CALL, "done"),
    **dict.fromkeys(BLOCKED, "refused"),
}
THINKING_BUDGETS = {"none": 0, "minimal": 128, "low": 2048, "medium": 8192, "high": 24576}
FLASH_LITE_MINIMUM = 512
UNSIGNED = "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="
"""`skip_thought_signature_validator`: Gemini 3 refuses a turn whose first call has no signature."""


def _path(name: str) -> str:
    resource = name if name.startswith(("models/", "tunedModels/")) else f"models/{name}"
    return f"/v1beta/{quote(resource)}:streamGenerateContent?alt=sse"


def _writer(spec: ModelSpec) -> Write:
    usual = {"responseModalities": ["TEXT"], **_thinking(spec)}

    def write(request: Request, limit: int) -> tuple[Json, Mapping[str, str]]:
        body: Json = {
            "contents": encoded(request, _prompt, _reply),
            "generationConfig": {**usual, "maxOutputTokens": limit},
        }
        if request.system:
            body["systemInstruction"] = {"role": "user", "parts": [{"text": well_formed(request.system)}]}
        if request.tools:
            functions = [
                {"name": tool.name, "description": tool.description, "parametersJsonSchema": schema_of(tool)}
                for tool in request.tools
            ]
            body["tools"] = [{"functionDeclarations": functions}]
            body["toolConfig"] = {"functionCallingConfig": {"mode": "AUTO"}}
        return body, {}

    return write


def _thinking(spec: ModelSpec) -> Json:
    if (effort := spec.reasoning_effort) is None:
        return {}
    profile = profile_of("google", spec.name)
    check_effort(spec, _efforts(spec.name, profile))
    if profile.get("google_supports_thinking_level"):
        return {"thinkingConfig": {"includeThoughts": True, "thinkingLevel": effort.upper()}}
    if effort == "none":
        return {"thinkingConfig": {"thinkingBudget": 0}}
    budget = max(THINKING_BUDGETS[effort], FLASH_LITE_MINIMUM if "flash-lite" in spec.name else 0)
    return {"thinkingConfig": {"includeThoughts": True, "thinkingBudget": budget}}


def _efforts(name: str, profile: Mapping[str, Any]) -> set[str]:
    if not profile.get("supports_thinking"):
        return set()
    if profile.get("google_supports_thinking_level"):
        own = profile.get("google_thinking_levels")
        return set(map(str.lower, own or import_module("pydantic_ai.profiles.google").GOOGLE_THINKING_LEVELS))
    # Google routes gemini-2.5-flash to a model that refuses a budget of 0.
    always_thinks = profile.get("thinking_always_enabled") or name == "gemini-2.5-flash"
    return set(THINKING_BUDGETS) - ({"none"} if always_thinks else set())


def _prompt(said: Said) -> list[Json]:
    results: list[Json] = [
        {"functionResponse": {"id": r.call.id, "name": r.call.name, "response": {"return_value": r.text}}}
        for r in said.results
    ]
    text = [{"text": said.text}] if said.text else []
    return [{"role": "user", "parts": parts} for parts in (results, text) if parts]


def _reply(content: list[Json]) -> list[Json]:
    first = next((part for part in content if "functionCall" in part), None)
    if first is None and not _spoken(content).strip():
        return [{"role": "model", "parts": [{"text": NO_REPLY}]}]
    parts = [{"thoughtSignature": UNSIGNED, **part} if part is first else part for part in content]
    return [{"role": "model", "parts": parts}]


def _spoken(parts: list[Json]) -> str:
    return text_of([part for part in parts if not part.get("thought")])


class _Reader:
    def __init__(self) -> None:
        self._head: Json = {"reason": None}
        self._counts: Json = {}
        self._parts: list[Json] = []

    @property
    def has_output(self) -> bool:
        return bool(self._parts or _usage(self._counts).output)

    def add(self, event: Json) -> None:
        if event.get("modelVersion"):
            self._head["model"] = event["modelVersion"]
        if (event.get("promptFeedback") or {}).get("blockReason"):
            self._head["reason"] = "SAFETY"
        # Running totals, of which a later event may leave some out.
        self._counts |= {name: n for name, n in (event.get("usageMetadata") or {}).items() if n}
        for candidate in (event.get("candidates") or ())[:1]:
            if candidate.get("finishReason"):
                self._head["reason"] = candidate["finishReason"]
            self._parts += (candidate.get("content") or {}).get("parts") or ()

    def whole(self) -> Json:
        parts: list[Json] = []
        for kind, run in groupby(self._parts, _kind):
            if kind == "other":
                parts += run
            elif text := text_of(list(run)):
                parts.append({"text": text, "thought": True} if kind == "thought" else {"text": text})
        return {**self._head, "usage": self._counts, "parts": parts}


def _kind(part: Json) -> str:
    """Pieces of text are joined, but a part with a signature must go back as it came."""
    if part.keys() - {"text", "thought"}:
        return "other"
    return "thought" if part.get("thought") else "text"


def _reply_of(whole: Json) -> Reply:
    if whole["reason"] == ACCOUNT_DISABLED:
        raise Reported({"code": 402, "finishReason": ACCOUNT_DISABLED})
    stop, parts, calls = stop_of(whole["reason"], STOPS), whole["parts"], []
    for part in parts:
        if (made := part.get("functionCall")) is not None:
            call, sendable = called(made.get("id"), made.get("name"), made.get("args"), interrupted=False)
            made |= {"id": call.id, "name": call.name, "args": msgspec.json.decode(sendable)}
            calls.append(call)
    if whole["reason"] in UNPARSED_CALL:
        calls.append(ToolCall("", "", None))
    return Reply(
        model=whole.get("model", ""),
        usage=_usage(whole["usage"]),
        text=_spoken(parts),
        reasoning="\n\n".join(part["text"] for part in parts if part.get("thought") and part.get("text")),
        calls=tuple(calls),
        stop=stop,
        native=parts,
        flex=whole["usage"].get("serviceTier") == "flex",
    )


def _usage(counts: Json) -> Usage:
    """The prompt's count includes the cache, and the answer's leaves out the thoughts."""
    read = counts.get("cachedContentTokenCount", 0)
    return Usage(
        input=counts.get("promptTokenCount", 0) + counts.get("toolUsePromptTokenCount", 0) - read,
        cache_read=read,
        output=counts.get("candidatesTokenCount", 0) + counts.get("thoughtsTokenCount", 0),
    )


WIRE = Wire(
    "https://generativelanguage.googleapis.com", _path, _writer, _Reader, _reply_of, "x-goog-api-key", ""
)
