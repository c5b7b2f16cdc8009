"""What a manifest may not add to a model's requests. No message repeats a value, which could be a key."""

import re
from collections.abc import Mapping
from urllib.parse import parse_qsl

from pydantic import JsonValue

_RESERVED = {
    "would change which model answers": "model models route fallback fallbacks preset api_base base_url",
    "would change what the model is shown, or keep it on the server": (
        "messages input instructions system system_instruction contents prompt documents include store "
        "previous_response_id conversation cached_content container continuation_token background "
        "context_management truncation truncate_prompt_tokens transforms"
    ),
    "would change the model's tools": (
        "tools tool_choice tool_config functions function_call mcp_servers plugins data_sources "
        "web_search_options search_parameters enable_search"
    ),
    "would let a call cost more than is reserved for it; the limit is maxOutputTokens": (
        "max_tokens max_completion_tokens max_output_tokens max_new_tokens n_predict num_predict n n_cmpl "
        "best_of candidate_count use_beam_search prediction modalities response_modalities audio "
        "reasoning.mode"
    ),
    "would change the price; see serviceTier": "service_tier speed inference_geo prompt_cache_options",
    "would change how the reply and its token counts come": "stream stream_options",
    "has a field of its own beside extraBody": "temperature top_p reasoning_effort",
    "is for keys, which never go in a manifest": "api_key",
}
_SECTIONS = ("generationconfig", "options", "samplingparams", "extrabody", "google")
"""Some server reads the fields in each of these as it does those at the top."""
_SECRET = r"key|token|secret|password|credential|auth|cookie|signature"
_OF_THE_CONNECTION = (
    r"host|url|target|forwarded|proxy|tier|performanceconfig|^x-vertex-ai-|^anthropic-version$"
    r"|^(accept|content|transfer)|^(connection|expect|te|trailer|upgrade)$"
)


def _plain(name: str) -> str:
    """Gemini takes both spellings of a name, and servers written in Go take any case."""
    return name.casefold().replace("_", "")


_WHY = {_plain(name): (name, why) for why, names in _RESERVED.items() for name in names.split()}


def check_body(fields: Mapping[str, JsonValue], within: str = "") -> None:
    for name, value in fields.items():
        if reserved := _WHY.get(place := within + _plain(name)):
            raise ValueError("cannot set {}, which {}".format(*reserved))
        if isinstance(value, dict):
            check_body(value, "" if place in _SECTIONS else f"{place}.")
        elif place in (*_SECTIONS, "reasoning"):
            raise ValueError(f"{name} must be a mapping of fields")


def check_headers(headers: Mapping[str, str]) -> None:
    for name in headers:
        if not re.fullmatch(r"[A-Za-z][-A-Za-z0-9]{0,63}", name):
            raise ValueError("a header's name must be up to 64 letters, digits and hyphens")
        if found := re.search(_SECRET, name.lower()):
            raise ValueError(f"a header with `{found[0]}` in its name is for a secret, which would be stored")
        if found := re.search(_OF_THE_CONNECTION, name.lower()):
            raise ValueError(
                f"a header with `{found[0]}` in its name could change a call's host, form or price"
            )


def check_query(url: str) -> None:
    for name, _ in parse_qsl(url.partition("?")[2], keep_blank_values=True):
        if found := re.search(rf"{_SECRET}|^(sig|code)$", name.lower()):
            raise ValueError(f"`{found[0]}` in its query is for a secret, and keys never go in a manifest")
        check_body({name: None})
