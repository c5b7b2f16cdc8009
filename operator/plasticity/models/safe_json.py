"""JSON from a model, made safe to store and to send back."""

import json
import re
from typing import Any

import msgspec

Json = dict[str, Any]

ARGUMENT_DEPTH = 32
EVENT_DEPTH = 2 * ARGUMENT_DEPTH
"""Arguments that are cut at this depth, inside an event, are still too deep."""
SHORTEST_SECRET = 12
"""Local servers take keys like `EMPTY`, which a reply may hold by chance."""
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)
# Unlike msgspec, it reads half of a surrogate pair, which a stream may split between events.
_EVENTS = json.JSONDecoder(parse_constant=lambda _: None)


def event_of(data: str) -> Json:
    event = _EVENTS.decode(pruned(data, EVENT_DEPTH))
    if not isinstance(event, dict):
        raise ValueError(f"an event is no JSON object: {data}")
    return event


def arguments_of(written: str) -> Json | None:
    try:
        return None if too_deep(written) else msgspec.json.decode(written, type=Json)
    except msgspec.DecodeError:
        return None


def too_deep(arguments: str) -> bool:
    return pruned(arguments, ARGUMENT_DEPTH) != arguments


def given(fields: Json) -> Json:
    """Without the fields that are null, which is how libraries and servers write what is not set."""
    return {name: value for name, value in fields.items() if value is not None}


def to_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def well_formed(text: str) -> str:
    """Replaces lone surrogates, which UTF-8 cannot carry, and joins pairs that a stream split."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def cleaned(value: Any, key: str) -> Any:
    """The same, with text that can be stored and holds no key."""
    match value:
        case str():
            return well_formed(value.replace(key, "[key]") if len(key) >= SHORTEST_SECRET else value)
        case list():
            return [cleaned(item, key) for item in value]
        case dict():
            return {cleaned(name, key): cleaned(item, key) for name, item in value.items()}
    return value


def pruned(text: str, limit: int) -> str:
    """JSON with `null` for each array or object below `limit` levels. Parsers recurse, and this does not."""
    if text.count("{") + text.count("[") <= limit:
        return text
    kept, depth, start = [], 0, 0
    for token in _STRING_OR_BRACKET.finditer(text):
        if token[0] in ("{", "["):
            depth += 1
            if depth == limit + 1:
                kept.append(text[start : token.start()] + "null")
                start = len(text)
        elif token[0] in ("}", "]"):
            if depth == limit + 1:
                start = token.end()
            depth -= 1
    return "".join([*kept, text[start:]])
