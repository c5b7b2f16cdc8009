"""The engine's end of the wire."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import msgspec

from plasticity.sandbox import awake, guest_replies
from plasticity.sandbox.guest.limits import HEARTBEAT_SECONDS, TUNNEL_STREAMS, TUNNEL_WINDOW_BYTES
from plasticity.sandbox.guest.wire import LENGTHS, pack
from plasticity.sandbox.interface import SandboxLost, SandboxSilent, SandboxWrecked, Submit, UnsafeFiles

Explain = Callable[[], Awaitable[SandboxLost | SandboxWrecked | None]]
"""Asked once when a sandbox goes away or falls silent. What it returns is raised; None means not known."""
Listener = Callable[[guest_replies.Message, bytes], Awaitable[None]]
"""Hears what a guest says in mid-call, and raises `SandboxWrecked` if that was out of turn."""

SILENCE_SECONDS = 60
"""A guest at work sends a heartbeat every few seconds."""
SMALL_FRAME_BYTES = 1 << 16
_BUSY_FRAME_BYTES = 1 << 20
_UNREAD_BYTES = 4 * TUNNEL_STREAMS * TUNNEL_WINDOW_BYTES

R = TypeVar("R", bound=guest_replies.Reply)


def out_of_memory() -> SandboxWrecked:
    return SandboxWrecked("out-of-memory", "The sandbox ran out of memory.")


class Connection:
    """After any failure or cancellation in mid-request it is closed, since the two ends may disagree."""

    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, explain: Explain | None = None
    ) -> None:
        self._reader, self._writer = reader, writer
        self._explain = explain
        self.waited_seconds = 0.0
        self.believed_wait = 0.0
        """The greatest share of a call that the guest may claim to have waited for a core."""
        self.refusable = {"read_folder", "start"}
        """The requests that a guest may answer with a fault in its files."""
        self._requests = 0
        self._busy = False
        self._ended: SandboxLost | SandboxWrecked | None = None

    async def greet(self, token: str | None = None, *, busy: bool = False) -> guest_replies.Hello:
        """A guest that may be `busy` first finishes the call of an earlier engine."""
        try:
            if token is not None:
                self._writer.write(pack({"kind": "token"}, token.encode()))
            max_bytes = _BUSY_FRAME_BYTES if busy else SMALL_FRAME_BYTES
            hello, _ = await self._receive(max_bytes, SILENCE_SECONDS)
            while busy and not isinstance(hello, guest_replies.Hello):
                hello, _ = await self._receive(max_bytes, SILENCE_SECONDS)
            if not isinstance(hello, guest_replies.Hello):
                raise guest_replies.breach("it did not say hello")
        except BaseException:
            self.close()
            raise
        return hello

    async def ask(
        self,
        request: dict[str, Any],
        expected: type[R],
        data: bytes = b"",
        *,
        max_bytes: int = SMALL_FRAME_BYTES,
        seconds: float = 0,
        submit: Submit | None = None,
        listener: Listener | None = None,
    ) -> tuple[R, bytes]:
        """`seconds` is how long heartbeats may stand in for the reply."""
        if self._ended:
            raise self._ended
        if self._busy:
            raise RuntimeError("A sandbox takes one call at a time.")
        self._busy = True
        self._requests += 1
        try:
            self._writer.write(pack({**request, "id": self._requests}, data))
            reply, data = await self._await_reply(max_bytes, seconds, submit, listener)
        except BaseException:
            self.close()
            raise
        finally:
            self._busy = False
        if isinstance(reply, expected):
            return reply, data
        if isinstance(reply, guest_replies.Unsafe) and request["kind"] in self.refusable:
            raise UnsafeFiles(reply.message)
        if isinstance(reply, guest_replies.OutOfMemory):
            raise self.end(out_of_memory())
        if isinstance(reply, guest_replies.Failed):
            raise self.end(SandboxLost(f"The sandbox failed: {reply.message}", explained=reply.explained))
        raise self.end(guest_replies.breach("it sent the wrong kind of reply"))

    def tell(self, message: dict[str, Any], data: bytes = b"") -> None:
        """Says something in mid-call, which needs no reply."""
        if self._ended or self._writer.transport.is_closing():
            return
        self._writer.write(pack(message, data))
        if "stream" in message and self._writer.transport.get_write_buffer_size() > _UNREAD_BYTES:
            self.end(guest_replies.breach("it asked for more than it read"))

    async def _await_reply(
        self, max_bytes: int, seconds: float, submit: Submit | None, listener: Listener | None
    ) -> tuple[guest_replies.Reply, bytes]:
        before, counted, frozen, claimed = self.waited_seconds, 0.0, 0.0, 0.0
        while True:
            since = awake.seconds()
            message, data = await self._receive(max_bytes, SILENCE_SECONDS + min(0, seconds - counted))
            silence = awake.seconds() - since
            # A guest that misses its heartbeats was not running, and one that sends a part is saving files.
            part = isinstance(message, guest_replies.PartOfSnapshot)
            running = 0 if part else min(silence, 2 * HEARTBEAT_SECONDS)
            counted, frozen = counted + running, frozen + silence - running
            if isinstance(message, guest_replies.Heartbeat | guest_replies.Output):
                claimed += message.waited
            self.waited_seconds = before + frozen + min(claimed, self.believed_wait * counted)
            if isinstance(message, guest_replies.Reply) and message.id == self._requests:
                return message, data
            if isinstance(message, guest_replies.Submission) and submit:
                asked = awake.seconds()
                verdict = msgspec.to_builtins(await submit(message.move))
                took = awake.seconds() - asked
                self._writer.write(pack({"kind": "verdict", "id": message.id, "seconds": took, **verdict}))
            elif not isinstance(message, guest_replies.Heartbeat):
                try:
                    if not listener:
                        raise guest_replies.breach("it spoke out of turn")
                    await listener(message, data)
                except SandboxWrecked as error:
                    raise self.end(error) from None

    async def _receive(self, max_bytes: int, seconds: float) -> tuple[guest_replies.Message, bytes]:
        try:
            if seconds <= 0:
                raise TimeoutError
            async with awake.timeout(seconds):
                head_size, data_size = LENGTHS.unpack(await self._reader.readexactly(LENGTHS.size))
                if head_size + data_size > max_bytes:
                    raise guest_replies.breach(f"it announced a frame of {head_size + data_size:,} bytes")
                message = guest_replies.decode(await self._reader.readexactly(head_size))
                return message, await self._reader.readexactly(data_size)
        except SandboxWrecked as error:
            raise self.end(error) from None
        except (OSError, EOFError, RuntimeError) as error:  # uvloop raises the last on a closed transport
            silent = isinstance(error, TimeoutError)
        explanation = await self._explain() if self._explain and not self._ended else None
        if silent and not isinstance(explanation, SandboxWrecked):
            said, explained = (str(explanation), explanation.explained) if explanation else ("", False)
            raise self.end(
                SandboxSilent(f"The sandbox stopped answering. {said}".strip(), explained=explained)
            )
        raise self.end(explanation or SandboxLost("The sandbox closed its connection."))

    def end(self, error: SandboxLost | SandboxWrecked) -> SandboxLost | SandboxWrecked:
        """Closes the connection, and returns the error that every request raises from now on."""
        self._ended = self._ended or error
        self.close()
        return self._ended

    def close(self) -> None:
        self._ended = self._ended or SandboxLost("The connection to the sandbox was closed.", explained=True)
        self._writer.transport.abort()
