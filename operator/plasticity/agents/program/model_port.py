"""The HTTP server that a program takes for its provider. Any process in the sandbox can call it."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

import h11
import msgspec

from plasticity.models.interface import ContextOverflow
from plasticity.models.relay.forwarder import NoSuchPath, Relay
from plasticity.models.relay.interface import Api, Checked, Refused
from plasticity.models.safe_json import Json, to_json

MAX_HELD_BYTES = 32 << 20
"""For all of a sandbox's requests at once."""
PING_SECONDS = 15
UNSTREAMED_SILENCE_SECONDS = 240
"""Libraries give up after 300 or more. Once a ping is sent, a failure can no longer have its status."""

Answer = Callable[[Checked, Callable[[], bool]], Awaitable[Json]]
"""From a request, and a way to ask whether its sender has left, to the provider's unstreamed answer."""


class ModelPort:
    def __init__(self, relay: Relay, answer: Answer) -> None:
        self._relay, self._answer = relay, answer
        self._held = 0
        self._freed = asyncio.Event()

    async def serve(self, connection: socket.socket) -> None:
        """One request for each connection."""
        reader, writer = await asyncio.open_connection(sock=connection.dup())
        try:
            with suppress(h11.RemoteProtocolError, ConnectionError):
                await self._serve(_Exchange(reader, writer, self._relay.apis[0]))
                writer.close()
                await writer.wait_closed()
        finally:
            writer.transport.abort()

    async def _serve(self, exchange: "_Exchange") -> None:
        if not isinstance(head := await exchange.next_event(), h11.Request):
            return None
        headers = {name.decode(): value.decode("ascii", "ignore") for name, value in head.headers}
        # A request waits, unread, until there is room for it.
        size = min(int(headers.get("content-length", 0)), MAX_HELD_BYTES)
        while self._held + size > MAX_HELD_BYTES:
            self._freed.clear()
            await self._freed.wait()
        self._held += size
        body = bytearray()
        try:
            while isinstance(data := await exchange.next_event(), h11.Data):
                body += data.data
                self._held += (more := max(0, len(body) - size))
                size += more
                if self._held > MAX_HELD_BYTES:
                    return exchange.fail(413, f"Requests take at most {MAX_HELD_BYTES:,} bytes.")
            target = head.target.decode() if head.method == b"POST" else f"the method {head.method.decode()}"
            await self._reply(exchange, self._relay.check(target, bytes(body), headers))
        except Refused as refusal:
            exchange.fail(404 if isinstance(refusal, NoSuchPath) else 400, str(refusal))
        except ContextOverflow as overflow:
            exchange.fail(400, str(overflow), overflow=True)
        finally:
            self._held -= size
            self._freed.set()

    async def _reply(self, exchange: "_Exchange", request: Checked) -> None:
        exchange.api, exchange.streamed = request.api, request.streamed
        pinging = asyncio.create_task(exchange.keep_alive())
        try:
            answer = await self._answer(request, exchange.abandoned)
        finally:
            pinging.cancel()
        if request.streamed:
            exchange.end(200, _stream(request.api.events_of(answer, request)))
        else:
            exchange.end(200, msgspec.json.encode(answer))


def _stream(events: Iterable[Json | str]) -> bytes:
    def frame(event: Json | str) -> str:
        if isinstance(event, str):
            return f"data: {event}\n\n"
        return (f"event: {event['type']}\n" if "type" in event else "") + frame(to_json(event))

    return "".join(map(frame, events)).encode()


class _Exchange:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, api: Api) -> None:
        self.api, self.streamed = api, False
        self._begun = False
        self.abandoned = reader.at_eof
        self._reader, self._writer = reader, writer
        self._http = h11.Connection(h11.SERVER)

    async def next_event(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            self._http.receive_data(await self._reader.read(1 << 16))
        return event

    async def keep_alive(self) -> None:
        """An empty line means nothing, in a stream or before JSON."""
        await asyncio.sleep(PING_SECONDS if self.streamed else UNSTREAMED_SILENCE_SECONDS)
        while True:
            self._write(200, b"\n")
            await asyncio.sleep(PING_SECONDS)

    def fail(self, status: int, message: str, *, overflow: bool = False) -> None:
        event = self.api.error(status, message, overflow=overflow)
        # Codex knows an overflow only in a stream, and Claude Code only outside one.
        self.streamed &= self._begun or (overflow and "response" in event)
        if self.streamed:
            self.end(200, _stream([event]))
        else:
            self.end(status, msgspec.json.encode(event.get("response", event)))

    def end(self, status: int, data: bytes) -> None:
        with suppress(h11.LocalProtocolError):  # The answer to HEAD has no body.
            self._write(status, data)
            self._send(h11.EndOfMessage())

    def _write(self, status: int, data: bytes) -> None:
        if not self._begun:
            kind = "text/event-stream" if self.streamed else "application/json"
            headers = [("content-type", kind), ("connection", "close")]
            self._send(h11.Response(status_code=status, headers=headers))
        self._begun = True
        self._send(h11.Data(data))

    def _send(self, event: h11.Event) -> None:
        if (data := self._http.send(event)) and not self._writer.is_closing():
            self._writer.write(data)
