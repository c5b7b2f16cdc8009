"""Tool calls written as text, for gateways without native ones."""

import json
import re

import msgspec

from plasticity.models.interface import ToolCall

MARKER = re.compile(r"^[ \t]*FINAL_TOOL_CALL_JSON:\s*(?:```(?:json)?\s*)?", re.MULTILINE)


def find_text_call(text: str, call_id: str) -> ToolCall | None:
    """The call after the first marker that begins a line. Anything unreadable there is a malformed call."""
    marker = MARKER.search(text)
    if marker is None:
        return None
    try:
        _, end = json.JSONDecoder().raw_decode(text, marker.end())
        # The standard library finds the end, but lets NaN and lone surrogates through.
        written = msgspec.json.decode(text[marker.end() : end])
    except (ValueError, RecursionError):
        written = None
    match written:
        case {"functionCall": {"name": str(name), **rest}}:
            arguments = rest.get("args", {})
            return ToolCall(call_id, name, arguments if isinstance(arguments, dict) else None)
    return ToolCall(call_id, "", None)
