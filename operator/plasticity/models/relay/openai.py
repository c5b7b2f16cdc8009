"""OpenAI's Responses API. What is not listed is refused."""

import re
from collections.abc import Iterator, Mapping, Sequence

from plasticity.models.relay import chat
from plasticity.models.relay.interface import NO_MEDIA, Checked, Refused, only, parts_of, seal
from plasticity.models.reply_parts import text_of
from plasticity.models.safe_json import Json, to_json
from plasticity.models.wires import openai

WIRE = openai.WIRE
TARGET = "/v1/responses"

_FIELDS = (
    *("input", "instructions", "tools", "tool_choice", "parallel_tool_calls", "reasoning", "text"),
    *("stream_options", "prompt_cache_key", "temperature", "top_p", "truncation"),
)
_LEFT_OUT = ("store", "metadata", "client_metadata", "user", "safety_identifier")
_REASONING = "reasoning.encrypted_content"
_AT_FIRST: dict[str, Json] = {"message": {"content": []}, "function_call": {"arguments": ""}}
_HEADERS = ("x-openai-internal-codex-responses-lite",)
_VOLATILE = re.compile(
    rb'"(id|prompt_cache_key)":"[a-z_]*[0-9a-f-]{36}"|<current_date>[0-9-]+'
    rb"|Chunk ID: \w+\\n|Wall time:? [0-9.]+ seconds\\n"
)
"""Codex's random ids, and its readings of the clock."""


def check(request: Checked, headers: Mapping[str, str]) -> None:
    body, request.volatile = request.body, _VOLATILE
    request.lower_limit(body.pop("max_output_tokens", None))
    only("service tier", [body.pop("service_tier", "default")], ["auto", "default"])
    wants_reasoning = _REASONING in body.pop("include", ())
    for name in _LEFT_OUT:
        body.pop(name, None)
    only("field", body, _FIELDS)
    body |= {"include": [_REASONING]} if wants_reasoning else {}
    only("reasoning setting", body.get("reasoning", ()), ["effort", "summary", "context"])
    choice = body.get("tool_choice", "auto")
    kind = choice["type"] if isinstance(choice, dict) else choice
    only("tool choice", [kind], ["auto", "none", "required", "function", "custom"])
    _check_tools(body.get("tools", ()))
    request.system = body.get("instructions", "")
    if not isinstance(request.system, str):
        raise Refused("instructions must be a string.")
    request.headers |= {name: headers[name] for name in _HEADERS if name in headers}
    if isinstance(body["input"], str):
        body["input"] = [{"role": "user", "content": body["input"]}]
    for item in body["input"]:
        _check_item(item, request)


def _check_tools(tools: Sequence[Json]) -> None:
    for tool in tools:
        if tool["type"] == "namespace":
            _check_tools(tool["tools"])
        elif (tool["type"], tool.get("execution")) != ("tool_search", "client"):
            only("kind of tool", [tool["type"]], ["function", "custom"])


def _check_item(item: Json, checked: Checked) -> None:
    match kind := item.setdefault("type", "message"):
        case "message" | "agent_message":
            text_type = "output_text" if item.get("role") == "assistant" else "input_text"
            item["content"] = parts_of(item["content"], text_type, lambda part: _part(part, checked))
            if item.get("role") == "assistant":
                checked.passed_a_reply(text_of(item["content"]))
            elif item.get("role") in ("system", "developer"):
                checked.system += text_of(item["content"])
            else:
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
            checked.results[item["call_id"]] = to_json(item["tools"])
        case "reasoning":
            checked.seals.append(seal(item.get("encrypted_content")))
        case "configuration_update":
            only("setting", [*item, *item["reasoning"]], ["type", "id", "reasoning", "effort"])
        case _:
            only("kind of input", [kind], openai.CALLS)
            checked.passed_a_reply()


def _part(part: Json, checked: Checked) -> Json:
    if part["type"] == "input_image" and part.get("image_url", "").startswith("data:"):
        return {"type": "input_text", "text": NO_MEDIA}
    if part["type"] == "encrypted_content":
        checked.seals.append(seal(part["encrypted_content"]))
    else:
        only("kind of content", [part["type"]], ["input_text", "output_text", "refusal"])
    return part


def seals_of(content: Sequence[Json]) -> list[str]:
    return [seal(item.get("encrypted_content")) for item in content if item["type"] == "reasoning"]


def answer_of(events: Sequence[Json], content: list[Json]) -> Json:
    """Without its echo of the request, which every turn would journal again."""
    last = [event for event in events if event["type"] in ("response.completed", "response.incomplete")][-1]
    answer: Json = {"status": last["type"].removeprefix("response."), **last["response"]}
    return answer | {"output": content, "instructions": None, "tools": []}


def events_of(answer: Json, request: Checked) -> Iterator[Json | str]:
    return (event | {"sequence_number": number} for number, event in enumerate(_events(answer)))


def _events(answer: Json) -> Iterator[Json]:
    yield {
        "type": "response.created",
        "response": answer | {"status": "in_progress", "output": [], "usage": None},
    }
    for index, item in enumerate(answer["output"]):
        at = {"item_id": item.get("id"), "output_index": index}
        empty = _AT_FIRST.get(item["type"], {})
        yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
        if "arguments" in empty:
            yield {"type": "response.function_call_arguments.delta", **at, "delta": item["arguments"]}
            yield {"type": "response.function_call_arguments.done", **at, "arguments": item["arguments"]}
        for place, part in enumerate(item["content"] if "content" in empty else ()):
            at["content_index"], name = place, "refusal" if part["type"] == "refusal" else "text"
            yield {"type": "response.content_part.added", **at, "part": part | {name: ""}}
            yield {"type": f"response.{part['type']}.delta", **at, "delta": part.get(name), "logprobs": []}
            yield {"type": f"response.{part['type']}.done", **at, name: part.get(name), "logprobs": []}
            yield {"type": "response.content_part.done", **at, "part": part}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    ending = "completed" if answer["status"] == "completed" else "incomplete"
    yield {"type": f"response.{ending}", "response": answer}


def error(status: int, message: str, *, overflow: bool) -> Json:
    failure = chat.error(status, message, overflow=overflow)["error"]
    failure["code"] = failure["code"] or "invalid_prompt"
    return {"type": "response.failed", "response": {"status": "failed", "error": failure}}
