"""One try at a streamed call, from the request's bytes to a reply that can be priced."""

import time
from collections.abc import Callable, Mapping

from msgspec.structs import astuple, replace

from plasticity.api.model import ModelSpec
from plasticity.errors import Stalled
from plasticity.models.doubts import Doubts
from plasticity.models.failures import names_token_counts, printable, stream_failure
from plasticity.models.interface import CallFailed, ContextOverflow, Reply, Unexplained, Usage, unbelievable
from plasticity.models.reply_parts import Reported
from plasticity.models.safe_json import Json, cleaned, event_of, to_json
from plasticity.models.settings import with_headers
from plasticity.models.transport import Transport
from plasticity.models.wires.wire import Reader, Wire

SILENCE_SECONDS = 600
FLEX_QUEUE_SECONDS = 900
SLOWEST_TOKENS_PER_SECOND = 25
FASTEST_UNSEEN_TOKENS_PER_SECOND = 500
MISSHAPEN = (LookupError, TypeError, AttributeError, ValueError)

Watch = Callable[[Json], None]


def silence_allowed(wire: Wire, spec: ModelSpec, max_output_tokens: int) -> tuple[float, float]:
    """Without any byte, and with nothing but pings. A model may spend its whole output on hidden thinking."""
    queued = FLEX_QUEUE_SECONDS if spec.service_tier else 0
    thinking = SILENCE_SECONDS + queued + max_output_tokens / SLOWEST_TOKENS_PER_SECOND
    return SILENCE_SECONDS if wire.pings and spec.base_url is None else thinking, thinking


class _Stream:
    def __init__(self, reader: Reader, watch: Watch | None) -> None:
        self.reader, self.said_done = reader, False
        self._watch, self._bytes, self._began = watch, 0, time.monotonic()

    def take(self, data: str) -> None:
        self.said_done |= data == "[DONE]"
        if data in ("", "[DONE]"):
            return
        self._bytes += len(data.encode())
        event = event_of(data)
        if event.get("type") == "response.failed":
            # The rest of a response repeats the request, whose words must not pass for the provider's.
            raise Reported(event["response"].get("error"))
        if event.get("error") or "error" in (event.get("type"), event.get("object")):
            raise Reported(event["error"] if isinstance(event.get("error"), dict) else event)
        self.reader.add(event)
        if self._watch:
            self._watch(event)

    def most_output(self, limit: int) -> int:
        """No token is shorter than a byte, but reasoning may be hidden or summed up."""
        unseen = round((time.monotonic() - self._began) * FASTEST_UNSEEN_TOKENS_PER_SECOND)
        return min(limit, self._bytes + unseen) if self.reader.has_output else 0


class Endpoint:
    def __init__(
        self, wire: Wire, spec: ModelSpec, key: str, output_limit: int, stall_seconds: float | None = None
    ) -> None:
        base, _, query = (spec.base_url or wire.url).partition("?")
        url = base.rstrip("/") + wire.path(spec.name)
        url += f"{'&' if '?' in url else '?'}{query}" if query else ""
        allowed = (
            (stall_seconds, stall_seconds) if stall_seconds else silence_allowed(wire, spec, output_limit)
        )
        self._transport = Transport(url, key, *allowed)
        self._headers = {"content-type": "application/json", "accept": "text/event-stream"}
        if key:
            self._headers[wire.key_header] = wire.key_prefix + key
        self._wire, self._spec, self._key = wire, spec, key
        self._has_reported_usage = False
        self._gives_reasons: bool | None = None
        self._doubts = Doubts()

    async def ask(
        self,
        content: bytes,
        headers: Mapping[str, str],
        limit: int,
        watch: Watch | None = None,
        *,
        has_tools: bool = True,
    ) -> Reply:
        """`limit` is the output limit in `content`. It fails as `Model.call` does.

        The reply's `native` is the provider's content.
        """
        stream = _Stream(self._wire.reader(), watch)
        try:
            try:
                await self._read(content, headers, stream)
                whole: Json = cleaned(stream.reader.whole(), self._key)
                lacks_reason = has_tools and not whole["reason"]
                reply = self._wire.reply_of(self._with_reason(whole, stream))
                if doubt := self._doubts.about(reply, limit, lacks_reason=lacks_reason):
                    reply = self._doubted(reply, doubt, content, stream.most_output(limit))
                else:
                    self._doubts.forget(content)
                self._check_usage(reply)
                return reply if reply.model else replace(reply, model=self._spec.name)
            except Reported as reported:
                words, read = to_json(cleaned(reported.error, "")), bool(stream.reader.whole()["usage"])
                most = stream.most_output(limit)
                failure = stream_failure(words, self._key, input_read=read, most_output=most)
        except MISSHAPEN as error:
            detail = printable(f"{type(error).__name__}: {error}", self._key)
            failure = CallFailed("server-error", f"The stream cannot be read: {detail}", maybe_billed=True)
        except CallFailed as failed:
            failure = failed
        if isinstance(failure, CallFailed) and _may_be_overflow(failure, content, limit):
            failure.verdict = ContextOverflow(str(failure))
        # Raised out here, because a traceback would print the original, and a server may echo the key.
        raise failure

    async def close(self) -> None:
        await self._transport.close()

    async def _read(self, content: bytes, headers: Mapping[str, str], stream: _Stream) -> None:
        try:
            await self._transport.post(
                content, with_headers(headers, self._spec) | self._headers, stream.take
            )
        except CallFailed:
            if not stream.said_done:  # Otherwise the reply is whole, and only its connection ended badly.
                raise

    def _with_reason(self, whole: Json, stream: _Stream) -> Json:
        """Some servers never say why a reply ended. From any other, that is a stream that was cut."""
        if whole["reason"]:
            self._gives_reasons = True
        elif stream.said_done and whole["usage"] and not self._gives_reasons:
            whole["reason"] = None if self._gives_reasons is None else "stop"
            self._gives_reasons = False
        return whole

    def _doubted(self, reply: Reply, doubt: str, request: bytes, most_output: int) -> Reply:
        """It can be the model's own only if tokens were written or refused, and it comes again."""
        counted = reply.usage if _is_count(reply.usage) else None
        if counted and (counted.output or reply.stop == "refused") and self._doubts.persist(request):
            return replace(reply, doubt=doubt)
        raise CallFailed(
            "server-error",
            f"Its reply {doubt}.",
            maybe_billed=True,
            counted=counted,
            most_output=most_output,
            verdict=unbelievable(doubt),
        )

    def _check_usage(self, reply: Reply) -> None:
        """A reply without token counts is worth another try only from a server that has given them before."""
        if _is_count(reply.usage) and (reply.usage.output > 0 or reply.stop == "refused"):
            self._has_reported_usage = True
            return
        message = "The reply came without usable token counts, so it cannot be priced."
        if self._has_reported_usage:
            raise CallFailed("server-error", message, maybe_billed=True)
        raise Stalled("NoUsage", f"{message} The server must report usage when it streams.")


def _is_count(usage: Usage) -> bool:
    return all(type(count) is int and count >= 0 for count in astuple(usage)) and usage.all_input > 0


def _may_be_overflow(failure: CallFailed, request: bytes, limit: int) -> bool:
    unknown = isinstance(failure.verdict, Unexplained) if failure.verdict else failure.cause == "server-error"
    return unknown and names_token_counts(str(failure), len(request), limit)
