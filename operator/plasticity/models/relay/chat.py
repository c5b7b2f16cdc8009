"""Chat completions. What is not listed is refused, since gateways and vLLM have fields that do far more."""

from collections.abc import Iterator, Mapping, Sequence

from plasticity.models.relay.interface import NO_MEDIA, Checked, only, parts_of, seal
from plasticity.models.reply_parts import text_of
from plasticity.models.safe_json import Json, given
from plasticity.models.wires import openai_compatible
from plasticity.models.wires.chat_usage import counts_in

WIRE = openai_compatible.WIRE
TARGET = "/v1/chat/completions"

_FIELDS = (
    *("messages", "tools", "tool_choice", "parallel_tool_calls", "response_format", "stop", "seed"),
    *("temperature", "top_p", "top_k", "min_p"),
    *("frequency_penalty", "presence_penalty", "repetition_penalty"),
    *("logit_bias", "reasoning_effort", "verbosity", "prompt_cache_key"),
)
_LEFT_OUT = ("store", "metadata", "user", "safety_identifier")
_ONLY_AS: Json = {
    "n": [1],
    "logprobs": [False],
    "modalities": [["text"]],
    "service_tier": ["auto", "default"],
}
_OF_A_MESSAGE = ("role", "content", "name", "tool_call_id", "cache_control")
_REMOTE = ("audio", "images", "audio_url", "image_url", "video_url")
_ENCRYPTED = ("reasoning_details", "extra_content", "thinking_blocks", "reasoning_opaque")


def check(request: Checked, headers: Mapping[str, str]) -> None:
    body = request.body
    request.wants_usage = bool(body.pop("stream_options", {}).get("include_usage"))
    for name in ("max_tokens", "max_completion_tokens"):
        request.lower_limit(body.pop(name, None))
    for name in [*_LEFT_OUT, *(name for name, usual in _ONLY_AS.items() if body.get(name) in usual)]:
        body.pop(name, None)
    only("field", body, _FIELDS)
    only("kind of tool", [tool.get("type", "function") for tool in body.get("tools", ())], ["function"])
    if isinstance(choice := body.get("tool_choice"), dict):
        only("tool choice", [choice["type"]], ["function"])
    for message in body["messages"]:
        _check_message(message, request)


def _check_message(message: Json, request: Checked) -> None:
    parts = parts_of(message.get("content") or "", "text", _part)
    if not isinstance(message.get("content"), str | None):
        message["content"] = parts
    if message["role"] == "assistant":
        # It has whatever fields its server gave it.
        only("field of a message", [name for name in _REMOTE if message.get(name)], ())
        request.seals += seals_of([message])
        return request.passed_a_reply(text_of(parts))
    only("field of a message", given(message), _OF_A_MESSAGE)
    if message["role"] == "tool":
        request.results[message["tool_call_id"]] = text_of(parts)
    elif message["role"] in ("system", "developer"):
        request.system += text_of(parts)
    else:
        request.prompt.append(text_of(parts))
    return None


def _part(part: Json) -> Json:
    if part["type"] == "image_url" and part["image_url"]["url"].startswith("data:"):
        return {"type": "text", "text": NO_MEDIA}
    only("kind of content", [part["type"]], ["text", "refusal", "thinking"])
    only("field of content", given(part), ["type", part["type"], "cache_control", "closed"])
    if isinstance(part.get("thinking"), list):
        part["thinking"] = parts_of(part["thinking"], "text", _part)
    return part


def seals_of(content: Sequence[Json]) -> list[str]:
    holders = [holder for message in content for holder in (message, *(message.get("tool_calls") or ()))]
    return [seal(holder[name]) for holder in holders for name in _ENCRYPTED if holder.get(name)]


def answer_of(events: Sequence[Json], content: list[Json]) -> Json:
    head = {name: event[name] for event in events for name in ("id", "created", "model") if event.get(name)}
    reasons = [choice.get("finish_reason") for event in events for choice in event.get("choices") or ()]
    reason = next(filter(None, reversed(reasons)), "stop")
    choice = {"index": 0, "message": content[0], "finish_reason": reason}
    usage = next(filter(None, map(counts_in, reversed(events))))
    return {**head, "object": "chat.completion", "choices": [choice], "usage": given(usage)}


def events_of(answer: Json, request: Checked) -> Iterator[Json | str]:
    (choice,) = answer["choices"]
    chunk, delta = answer | {"object": "chat.completion.chunk", "usage": None}, dict(choice["message"])
    if "tool_calls" in delta:
        delta["tool_calls"] = [{**call, "index": index} for index, call in enumerate(delta["tool_calls"])]
    yield chunk | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
    if request.wants_usage:
        yield chunk | {"choices": [], "usage": answer["usage"]}
    yield "[DONE]"


def error(status: int, message: str, *, overflow: bool) -> Json:
    code = "context_length_exceeded" if overflow else None
    message = f"This model's maximum context length is exceeded. {message}" if overflow else message
    return {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": code}}
