"""What each way of failing means: try again, the context is full, or a person must act."""

import re
import time
from collections.abc import Iterator, Mapping
from email.utils import mktime_tz, parsedate_tz

import httpx2
from pydantic_ai.exceptions import ModelConnectionError, UserError

from plasticity.errors import BadInput, Stalled
from plasticity.models.interface import CallFailed, ContextOverflow
from plasticity.models.transport import HttpError

MAX_DETAIL = 600
OVERFLOW = (
    r"prompt is too long|exceed context limit|request_too_large"  # Anthropic
    r"|context_length_exceeded|exceeds the context window"  # OpenAI
    r"|input token count.{0,40}exceeds the maximum"  # Gemini
    r"|exceed_context_size_error|exceeds the available context size"  # llama.cpp
    r"|maximum context length|maximum model length|model's context length"  # vLLM and SGLang
)
COUNTS_OUTPUT = r"max_tokens|max_completion_tokens|in the completion|output tokens"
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
NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)


def explain(error: Exception, key: str, *, first_call: bool) -> Exception:
    """The interface's exception for whatever an SDK raised. Its message holds no key."""
    if isinstance(error, UserError):
        return BadInput("RequestRefused", f"spec.model cannot be used as it is: {_detail(str(error), key)}")
    for cause in _causes(error):
        if isinstance(cause, HttpError):
            return _http_failure(cause, key, first_call)
        if isinstance(cause, httpx2.TransportError):
            detail = _detail(f"{type(cause).__name__} {cause}", key)
            if isinstance(cause, httpx2.ReadTimeout):
                return CallFailed("stalled-stream", "The provider fell silent.", maybe_billed=True)
            sent = not isinstance(cause, NEVER_SENT)
            return CallFailed("connection", f"The connection failed: {detail}", maybe_billed=sent)
    if isinstance(error, ModelConnectionError):
        return CallFailed("connection", _detail(str(error), key), maybe_billed=True)
    return _stream_failure(" | ".join(f"{type(cause).__name__}: {cause}" for cause in _causes(error)), key)


def _http_failure(error: HttpError, key: str, first_call: bool) -> Exception:
    status, body = error.status, error.body
    detail = f"HTTP {status}: {_detail(body, key)}"
    if status == 402 or (status < 500 and _says(EMPTY_ACCOUNT, body)):
        return BadInput("AccountEmpty", f"The account is out of credit or at its spending limit. {detail}")
    if status == 429 and _says(ABOVE_RATE_LIMIT, body):
        return BadInput("RequestRefused", f"One request is larger than the account's rate limit. {detail}")
    if status in (408, 409, 429) or status >= 500:
        return CallFailed(
            "rate-limit" if status == 429 else "overloaded" if status in (503, 529) else "server-error",
            detail,
            maybe_billed=False,
            retry_after=_retry_after(error.headers, body),
        )
    if _says(OVERFLOW, body):
        if first_call and _says(COUNTS_OUTPUT, body):
            # Every game would be forfeited before its first move.
            return BadInput(
                "RequestRefused", f"spec.model.maxOutputTokens leaves no room for input. {detail}"
            )
        return ContextOverflow(detail)
    if status in (401, 403) or _says(BAD_KEY, body):
        return BadInput("BadKey", f"The provider refused the API key. {detail}")
    if status == 404:
        return BadInput("UnknownModel", f"Not found: check spec.model.name and spec.model.baseUrl. {detail}")
    if status < 400:
        return BadInput("Redirected", f"Redirects are not followed: check spec.model.baseUrl. {detail}")
    return BadInput("RequestRefused", f"The provider refused the request. {detail}")


def _stream_failure(text: str, key: str) -> Exception:
    """After a 200 the model may have run, so none of these is known to be free, bar an overflow."""
    detail = f"The stream failed: {_detail(text, key)}"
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


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _says(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.IGNORECASE) is not None


def _detail(text: str, key: str) -> str:
    if key:
        # JSON may have escaped its punctuation.
        text = re.sub(r"\\*".join(map(re.escape, key)), "[key]", text)
    return "".join(c if c.isprintable() else "?" for c in " ".join(text.split())[:MAX_DETAIL])
