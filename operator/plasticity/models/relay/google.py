"""The Gemini API. What is not listed is refused."""

import re
from collections.abc import Iterator, Mapping, Sequence

from plasticity.models.relay.interface import NO_MEDIA, Checked, only, seal
from plasticity.models.reply_parts import text_of
from plasticity.models.safe_json import Json, given, to_json
from plasticity.models.wires import google

WIRE = google.WIRE
TARGET = (
    r"/v1(?:beta|alpha)?/models/(?P<model>[^?]+):"
    r"(?:generateContent(?:\?key=[\w-]*)?|(?P<stream>streamGenerateContent)\?(?:key=[\w-]*&)?alt=sse(?:&key=[\w-]*)?)"
)

_FIELDS = ("contents", "systemInstruction", "tools", "toolConfig", "safetySettings", "generationConfig")
_SETTINGS = (
    *("temperature", "topP", "topK", "seed", "stopSequences", "presencePenalty", "frequencyPenalty"),
    *("responseMimeType", "responseSchema", "responseJsonSchema", "thinkingConfig"),
)
_PARTS = ("text", "thought", "thoughtSignature", "functionCall", "functionResponse")


def check(request: Checked, headers: Mapping[str, str]) -> None:
    body = request.body = _fields("field", request.body, _FIELDS)
    usual = ("maxOutputTokens", "candidateCount", "responseModalities")
    settings = _fields("setting", body.get("generationConfig", {}), (*_SETTINGS, *usual))
    request.lower_limit(settings.pop("maxOutputTokens", None))
    only("candidateCount", [str(settings.pop("candidateCount", 1))], ["1"])
    only("modality", settings.pop("responseModalities", ()), ["TEXT"])
    body["generationConfig"] = settings
    if "tools" in body:
        tools = [body["tools"]] if isinstance(body["tools"], dict) else body["tools"]
        body["tools"] = [_fields("kind of tool", tool, ["functionDeclarations"]) for tool in tools]
    _fields("tool setting", body.get("toolConfig", {}), ["functionCallingConfig"])
    if "systemInstruction" in body:
        request.system = text_of(_parts(body["systemInstruction"], request))
    results: list[Json] = []
    for content in body["contents"]:
        parts = _parts(content, request)
        if content.get("role") == "model":
            request.passed_a_reply(text_of([part for part in parts if not part.get("thought")]))
            results = []
        else:
            request.prompt.append(text_of(parts))
            results += [part["functionResponse"] for part in parts if "functionResponse" in part]
    for place, result in enumerate(results):
        said = list(result["response"].values())
        is_text = len(said) == 1 and isinstance(said[0], str)
        request.results[result.get("id") or place] = said[0] if is_text else to_json(result["response"])


def _fields(what: str, fields: Json, allowed: Sequence[str]) -> Json:
    """Google reads `top_p` as `topP`, so each field gets its one spelling before it is checked."""
    spelled = {re.sub("_(.)", lambda m: m[1].upper(), name): value for name, value in given(fields).items()}
    only(what, spelled, allowed)
    return spelled


def _parts(content: Json, request: Checked) -> list[Json]:
    only("field of a message", content, ["role", "parts"])
    parts = [_fields("kind of content", part, (*_PARTS, "inlineData")) for part in content["parts"]]
    content["parts"] = parts = [{"text": NO_MEDIA} if "inlineData" in part else part for part in parts]
    for part in parts:
        _fields("field of a result", part.get("functionResponse", {}), ["id", "name", "response"])
    request.seals += seals_of(parts)
    return parts


def seals_of(content: Sequence[Json]) -> list[str]:
    """Google's SDK sends a signature back in base64's other alphabet."""
    signatures = [part["thoughtSignature"] for part in content if "thoughtSignature" in part]
    return [seal(re.sub(r"[\W_]", "", each)) for each in signatures if each != google.UNSIGNED]


def answer_of(events: Sequence[Json], content: list[Json]) -> Json:
    answer: Json = {}
    counts: Json = {}
    candidate: Json = {}
    for event in events:
        answer |= event
        counts |= event.get("usageMetadata") or {}
        candidate |= (event.get("candidates") or [{}])[0]
    candidates = [candidate | {"content": {"role": "model", "parts": content}}] if candidate else []
    return answer | {"candidates": candidates, "usageMetadata": counts}


def events_of(answer: Json, request: Checked) -> Iterator[Json | str]:
    yield answer


def error(status: int, message: str, *, overflow: bool) -> Json:
    if overflow:
        message = f"The input token count exceeds the maximum number of tokens allowed. {message}"
    kind = "NOT_FOUND" if status == 404 else "INVALID_ARGUMENT"
    return {"error": {"code": status, "message": message, "status": kind}}
