"""What each way of failing means: try again, the context is full, or a person must act."""

import re
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz

from plasticity.errors import BadInput, Stalled
from plasticity.models.interface import CallFailed, ContextOverflow

MAX_DETAIL = 600
NO_KEY = (
    "The server refused the call, and no API key was sent. For a baseUrl, set PLASTICITY_API_KEY, "
    "or apiKeySecretRef on a cluster."
)
OVERFLOW = (
    r"prompt is too long|exceed context limit|request_too_large"  # Anthropic
    r"|context_length_exceeded|exceeds the context window"  # OpenAI
    r"|input token count.{0,40}exceeds the maximum"  # Gemini
    r"|exceed_context_size_error|exceeds the available context size"  # llama.cpp
    r"|maximum context length|maximum model length|model's context length"  # vLLM and SGLang
)
COUNTS_OUTPUT = r"max_tokens|max_completion_tokens|(in|for) the completion|output tokens"
# Gemini words an ordinary rate limit as OpenAI words an empty account, so "quota" alone says nothing.
EMPTY_ACCOUNT = (
    r"insufficient_quota|billing_hard_limit|billing_not_active|billing_error|credit balance is too low"
    r"|spend_limit|specified (workspace )?API usage limits|credits are depleted|spending cap"
)
BAD_KEY = r"API_KEY_INVALID|invalid_api_key|authentication_error"
ABOVE_RATE_LIMIT = r"Request too large for"
RATE_LIMIT = r"rate_limit|RESOURCE_EXHAUSTED"
OVERLOAD = r"overloaded|UNAVAILABLE|slow_down"
REFUSED_REQUEST = r"invalid_request_error|invalid_prompt|_policy|INVALID_ARGUMENT"
USEFUL_OUTPUT = 1024
"""A reply needs more room than this, which is also Anthropic's smallest thinking budget."""
CONTEXT_TOKENS = r"(?:context length (?:is|of)|context limit: \d+ \+ \d+ >) (\d{1,9})\b"
INPUT_TOKENS = (
    r"(\d{1,9}) (?:in the messages|in your prompt|tokens from the input)"
    r"|(?:has|passed|contains|context limit:) (\d{1,9}) (?:input tokens|\+)"
)


def output_that_fits(overflow: ContextOverflow, asked: int) -> int | None:
    """A lower output limit to try, if the server counted `asked` against the context and room may be left."""
    if not counts_output(overflow):
        return None
    context, used = re.search(CONTEXT_TOKENS, str(overflow)), re.search(INPUT_TOKENS, str(overflow))
    room = int(context[1]) - int(used[1] or used[2]) if context and used else asked
    if room >= asked > USEFUL_OUTPUT + 1:
        # Newer vLLM stops counting the input once it is too long, so the room has to be searched for.
        room = max(asked * 3 // 4, USEFUL_OUTPUT + 1)
    return room if USEFUL_OUTPUT < room < asked else None


def counts_output(overflow: ContextOverflow) -> bool:
    return _says(COUNTS_OUTPUT, str(overflow))


def http_failure(status: int, headers: Mapping[str, str], body: str, key: str) -> Exception:
    detail = f"HTTP {status}: {printable(body, key)}"
    if status == 402 or (status < 500 and _says(EMPTY_ACCOUNT, body)):
        return BadInput("AccountEmpty", f"The account is out of credit or at its spending limit. {detail}")
    if status == 429 and _says(ABOVE_RATE_LIMIT, body):
        return BadInput("RequestRefused", f"One request is larger than the account's rate limit. {detail}")
    if status in (408, 409, 429) or status >= 500:
        return CallFailed(
            "rate-limit" if status == 429 else "overloaded" if status in (503, 529) else "server-error",
            detail,
            maybe_billed=False,
            retry_after=_retry_after(headers, body),
        )
    if _says(OVERFLOW, body):
        return ContextOverflow(detail)
    if status in (401, 403) or _says(BAD_KEY, body):
        return BadInput("BadKey", f"{'The provider refused the API key.' if key else NO_KEY} {detail}")
    if status == 404:
        return BadInput("UnknownModel", f"Not found: check spec.model.name and spec.model.baseUrl. {detail}")
    if status < 400:
        return BadInput("Redirected", f"Redirects are not followed: check spec.model.baseUrl. {detail}")
    return BadInput("RequestRefused", f"The provider refused the request. {detail}")


def stream_failure(text: str, key: str) -> Exception:
    """After a 200 the model may have run, so none of these is known to be free, bar an overflow."""
    detail = f"The stream failed: {printable(text, key)}"
    if _says(OVERFLOW, text):
        return ContextOverflow(detail)
    if _says(EMPTY_ACCOUNT, text):
        return Stalled("AccountEmpty", f"The account is out of credit or at its spending limit. {detail}")
    if _says(RATE_LIMIT, text):
        return CallFailed("rate-limit", detail, maybe_billed=True)
    if _says(OVERLOAD, text):
        return CallFailed("overloaded", detail, maybe_billed=True)
    if _says(REFUSED_REQUEST, text):
        return Stalled("RequestRefused", detail)
    return CallFailed("server-error", detail, maybe_billed=True)


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    number = r"\d{1,9}(?:\.\d+)?"
    if re.fullmatch(number, milliseconds := headers.get("retry-after-ms", "")):
        return float(milliseconds) / 1000
    if re.fullmatch(number, header := headers.get("retry-after", "")):
        return float(header)
    if (moment := parsedate_tz(header)) and moment[0] < 10_000:
        return max(0.0, mktime_tz(moment) - time.time())
    gemini = re.search(rf'"retryDelay":\s*"({number})s"', body)
    return float(gemini[1]) if gemini else None


def _says(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE) is not None


def printable(text: str, key: str) -> str:
    if key:
        # JSON may have escaped its punctuation.
        text = re.sub(r"\\*".join(map(re.escape, key)), "[key]", text)
    return "".join(c if c.isprintable() else "?" for c in " ".join(text.split())[:MAX_DETAIL])
