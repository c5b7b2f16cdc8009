"""The one way out to a provider: proxies, time-outs, and no redirects."""

import re
import socket
import sys
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from io import BytesIO
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from plasticity.errors import BadInput
from plasticity.models.failures import http_failure, printable
from plasticity.models.interface import CallFailed
from plasticity.models.reply_parts import Reported
from plasticity.models.safe_json import event_of
from plasticity.sandbox import awake

CONNECT_SECONDS = 30
WRITE_SECONDS = 300
IDLE_SECONDS = 4
"""vLLM closes an idle connection after 5, and a call that meets the close would count as maybe billed."""
KEPT_WAITING_SECONDS = 3600
"""How much longer a server may take while it sends comments or pings alone, as one with a dead host does."""
CLOSE_SECONDS = 2
MAX_ERROR_BYTES = 65_536
MAX_EVENT_BYTES = 32 << 20
WHOLE_BODY_BYTES = 1 << 20
"""aiohttp wants a longer body as a stream, which it copies twice more."""
PING = re.compile(r'\{\s*"type":\s*"(ping|keep_?alive)"')
NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)


class Transport:
    def __init__(self, url: str, key: str, stall_seconds: float, thinking_seconds: float) -> None:
        """A server may be silent for `stall_seconds`, and only ping for `thinking_seconds` and an hour."""
        self._thinking_seconds = thinking_seconds
        self._url = _parsed(url, "spec.model.baseUrl")
        self._place = f"{self._url.host}:{self._url.port}"
        # aiohttp's own reading of the environment would also send credentials from ~/.netrc.
        proxy = None if proxy_bypass(self._url.host or "") else getproxies().get(self._url.scheme)
        self._proxy = None
        if proxy:
            variable = f"{self._url.scheme.upper()}_PROXY"
            self._proxy = _parsed(proxy if "://" in proxy else f"http://{proxy}", variable)
            self._place += f" through the proxy {self._proxy.host}:{self._proxy.port}"
        self._key, self._stall_seconds = key, stall_seconds
        self._session: aiohttp.ClientSession | None = None

    async def post(self, content: bytes, headers: Mapping[str, str], take: Callable[[str], None]) -> None:
        """Hands the data of each server-sent event to `take`."""
        began, longest_wait = awake.seconds(), self._thinking_seconds + KEPT_WAITING_SECONDS
        deadline = began + longest_wait

        def taken(data: str) -> None:
            nonlocal deadline
            if data and not PING.match(data):
                deadline = awake.seconds() + (CLOSE_SECONDS if data == "[DONE]" else longest_wait)
            take(data)

        async def next_chunk(patience: awake.timeout) -> bytes:
            patience.renew(min(self._stall_seconds, deadline - awake.seconds()))
            return await response.content.readany()

        data = content if len(content) <= WHOLE_BODY_BYTES else BytesIO(content)
        try:
            async with awake.timeout(CONNECT_SECONDS + WRITE_SECONDS + self._stall_seconds) as patience:
                response = await self._opened().post(
                    self._url, data=data, headers=headers, allow_redirects=False
                )
                if response.status < 300:
                    async with response:
                        return await _read_events(partial(next_chunk, patience), taken)
            async with response:
                body = await _error_body(next_chunk, self._stall_seconds)
            failure = http_failure(
                response.status, response.headers, body, self._key, awake.seconds() - began
            )
        except (aiohttp.ClientError, OSError) as error:
            failure = self._broken(error)
        # Raised out here, because a traceback would print the original, and a server may echo the key.
        raise failure

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def _opened(self) -> aiohttp.ClientSession:
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=IDLE_SECONDS, socket_factory=_socket),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=["accept-encoding"],
            proxy=self._proxy,
        )
        return self._session

    def _broken(self, error: Exception) -> CallFailed:
        sent = not isinstance(error, NEVER_SENT)
        if sent and isinstance(error, TimeoutError):
            return CallFailed("stalled-stream", f"{self._place} fell silent.", maybe_billed=True)
        # Its full text has the proxy's URL, which may hold a password.
        said = f"{error.status} {error.message}" if isinstance(error, aiohttp.ClientResponseError) else error
        detail = printable(f"{type(error).__name__} {said}", self._key)
        message = f"The connection to {self._place} failed: {detail}"
        return CallFailed("connection", message, maybe_billed=sent)


def _parsed(url: str, source: str) -> URL:
    with suppress(ValueError):
        if (parsed := URL(url)).host and parsed.scheme in ("http", "https"):
            return parsed
    raise BadInput("BadUrl", f"{source} is not an http or https URL with a valid host and port.")


async def _read_events(next_chunk: Callable[[], Awaitable[bytes]], take: Callable[[str], None]) -> None:
    unfinished, data, stray, size, streamed = bytearray(), [], "", 0, False
    while chunk := await next_chunk():
        size += len(chunk)
        whole, newline, rest = chunk.rpartition(b"\n")
        if newline:
            for line in (unfinished + whole).decode(errors="replace").split("\n"):
                if line.startswith("data:"):
                    data.append(line[5:].strip(" \r"))
                    streamed = True
                elif line in ("", "\r"):
                    take("\n".join(data))
                    data, size = [], 0
                elif not line.startswith((":", "event:", "id:", "retry:")) and len(stray) < MAX_ERROR_BYTES:
                    stray += line.removeprefix("error:")
            unfinished.clear()
        unfinished += rest
        if size > MAX_EVENT_BYTES:
            raise ValueError(f"an event is longer than {MAX_EVENT_BYTES} bytes")
    # Some servers leave the blank line off their last event, and some send an error as plain JSON.
    take("\n".join(data))
    stray = (stray + unfinished.decode(errors="replace")).strip()
    if stray and not streamed and "usage" not in stray:  # With token counts, it is a reply that was billed.
        raise Reported(event_of(stray) if stray.startswith("{") else stray)
    if stray.startswith("{"):
        take(stray)


async def _error_body(next_chunk: Callable[[awake.timeout], Awaitable[bytes]], seconds: float) -> str:
    body = b""
    # The status has already said what happened.
    with suppress(aiohttp.ClientError, OSError):
        async with awake.timeout(seconds) as patience:
            while len(body) < MAX_ERROR_BYTES and (chunk := await next_chunk(patience)):
                body += chunk
    return body[:MAX_ERROR_BYTES].decode(errors="replace")


def _socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """Probes hold a NAT's mapping open through long thinking, and find a dead peer in minutes."""
    made = socket.socket(*address[:3])
    made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    if sys.platform == "darwin":
        made.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPALIVE, 60)
    else:
        made.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)
    made.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 20)
    return made
