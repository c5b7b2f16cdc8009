"""Chat completions, as vLLM, llama.cpp and gateways serve them."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from plasticity.api.model import ModelSpec
from plasticity.models.history import Said, encoded, said_at, schema_of
from plasticity.models.interface import Reply, Request
from plasticity.models.pieces import joined
from plasticity.models.reply_parts import NO_REPLY, Reported, Stop, called, check_calls_came, stop_of, text_of
from plasticity.models.safe_json import Json, given, well_formed
from plasticity.models.wires.chat_usage import chat_usage, counts_in
from plasticity.models.wires.wire import Wire, Write, profile_of

FOR_A_CALL = ("tool_calls", "function_call", "tool_use")
STOPS: dict[str, Stop] = {
    **dict.fromkeys(("stop", "eos", "eos_token", "end_turn", "stop_sequence", *FOR_A_CALL), "done"),
    **dict.fromkeys(("length", "max_tokens", "model_length"), "truncated"),
    **dict.fromkeys(("content_filter", "refusal"), "refused"),
}
OF_THE_EVENT = ("index", "channel", "token_id")
"""These describe one piece of a stream, and are no part of the message."""
REASONING_FIELDS = ("reasoning", "reasoning_content")
INLINE_REASONING = re.compile(r"\s*<think>(.*?)(?:</think>|\Z)", re.DOTALL)


def _writer(spec: ModelSpec) -> Write:
    # Some servers ignore max_completion_tokens, which would void the budget's bound.
    # Only OpenAI's own reasoning models refuse max_tokens.
    is_openais = profile_of("openai", spec.name).get("openai_supports_reasoning")
    limit_field = "max_completion_tokens" if is_openais else "max_tokens"
    usual: Json = {"model": spec.name, "stream": True, "stream_options": {"include_usage": True}}
    if spec.provider == "openai":  # A program's call. The account's default tier may be a dearer one.
        limit_field, usual = "max_completion_tokens", usual | {"store": False, "service_tier": "default"}
    if spec.reasoning_effort is not None:
        # Only the server knows which efforts its model has.
        usual["reasoning_effort"] = spec.reasoning_effort

    def write(request: Request, limit: int) -> tuple[Json, Mapping[str, str]]:
        system = [{"role": "system", "content": well_formed(request.system)}] if request.system else []
        messages = [*system, *encoded(request, _prompt, _reply)]
        if "claude" in spec.name.lower():
            _mark_for_caching(messages, request)
        body = {**usual, limit_field: limit, "messages": messages}
        if request.tools:
            functions = [
                {"name": tool.name, "description": tool.description, "parameters": schema_of(tool)}
                for tool in request.tools
            ]
            body["tool_choice"] = "auto"
            body["tools"] = [{"type": "function", "function": function} for function in functions]
        return body, {}

    return write


def _mark_for_caching(messages: list[Any], request: Request) -> None:
    """Claude caches only up to a mark, also behind a gateway. The marks are where `anthropic` puts them."""
    end = len(messages)
    ends = [(0, messages[0])] if request.system else []
    for index in range(len(request.messages) - 1, -1, -2)[:2]:
        written = _prompt(said_at(request, index))
        ends += [(end - 1, last) for last in written[-1:]]
        end -= len(written) + 1
    for index, message in ends:
        part = {"type": "text", "text": message["content"], "cache_control": {"type": "ephemeral"}}
        messages[index] = {**message, "content": [part]}


def _prompt(said: Said) -> list[Json]:
    messages = [{"role": "tool", "tool_call_id": r.call.id, "content": r.text} for r in said.results]
    return [*messages, {"role": "user", "content": said.text}] if said.text else messages


def _reply(content: list[Json]) -> list[Json]:
    (message,) = content
    if "tool_calls" in message or _text(message["content"]).strip():
        return content
    return [{"role": "assistant", "content": NO_REPLY}]


def _text(content: str | list[Json] | None) -> str:
    return text_of(content) if isinstance(content, list) else content or ""


class _Reader:
    def __init__(self) -> None:
        self.has_output = False
        self._head: Json = {"model": "", "reason": None, "usage": {}}
        self._pieces: defaultdict[str, list[Any]] = defaultdict(list)
        self._calls: list[list[Json]] = []
        self._open_calls: dict[int | None, list[Json]] = {}

    def add(self, event: Json) -> None:
        self._head["model"] = event.get("model") or self._head["model"]
        self._head["tier"] = event.get("service_tier") or self._head.get("tier")
        # Servers that send usage more than once send running totals.
        self._head["usage"] = counts_in(event) or self._head["usage"]
        for choice in (event.get("choices") or ())[:1]:
            if choice.get("error"):
                raise Reported(choice["error"])
            self._head["reason"] = choice.get("finish_reason") or self._head["reason"]
            for name, piece in (choice.get("delta") or {}).items():
                self.has_output |= bool(piece) and name not in ("role", *OF_THE_EVENT)
                if name == "tool_calls":
                    for each in piece or ():
                        self._add_to_call(each)
                elif piece is not None and name not in OF_THE_EVENT:
                    self._pieces[name].append(piece)

    def _add_to_call(self, piece: Json) -> None:
        index = piece.pop("index", None)
        call = self._open_calls.get(index)
        # Some gateways give every call the same index, or none.
        if call is None or (_name(piece) and any(map(_name, call)) and piece.get("id") != call[0].get("id")):
            call = self._open_calls[index] = []
            self._calls.append(call)
        call.append(piece)

    def whole(self) -> Json:
        message = {name: joined(name, pieces) for name, pieces in self._pieces.items()}
        return {**self._head, "message": message, "calls": [joined("", call) for call in self._calls]}


def _name(piece: Json) -> object:
    return (piece.get("function") or {}).get("name")


def _reply_of(whole: Json) -> Reply:
    stop, sent, calls = stop_of(whole["reason"], STOPS), whole["message"], []
    # DeepSeek wants its reasoning back even when there was none. Strict servers refuse other empty fields.
    message = {name: value for name, value in sent.items() if value or name in REASONING_FIELDS}
    message |= {"role": "assistant", "content": sent.get("content") or None}
    for made in whole["calls"]:
        function, interrupted = made.get("function") or {}, stop != "done" and made is whole["calls"][-1]
        call, sendable = called(made.get("id"), function.get("name"), function.get("arguments"), interrupted)
        function |= {"name": call.name, "arguments": sendable}
        made |= {"id": call.id, "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(given(made))
        calls.append(call)
    check_calls_came(whole["reason"] in FOR_A_CALL, calls)
    text, reasoning = _text(message["content"]), _reasoning(message)
    if inline := INLINE_REASONING.match(text):
        reasoning, text = reasoning + inline[1], text[inline.end() :]
    return Reply(
        model=whole["model"],
        usage=chat_usage(whole["usage"]),
        text=text or message.get("refusal", ""),
        reasoning=reasoning,
        calls=tuple(calls),
        stop="refused" if "refusal" in message else stop,
        native=[message],
        flex=whole.get("tier") == "flex",
    )


def _reasoning(message: Json) -> str:
    parts = message["content"] if isinstance(message["content"], list) else ()
    places = [
        *map(message.get, (*REASONING_FIELDS, "reasoning_details")),
        *(p.get("thinking") for p in parts),
    ]
    return next(filter(None, map(_text, places)), "")


WIRE = Wire("", lambda _: "/chat/completions", _writer, _Reader, _reply_of)
