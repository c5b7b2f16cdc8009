"""Frames, which look the same in both directions: two lengths, a JSON object, then raw bytes.

Every object has a `kind`. A request has an `id` from its sender's own sequence and its reply repeats it,
so either end may ask while it is being asked.
"""

from __future__ import annotations

import os
import select
import struct

from .bare import from_json, to_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Message = dict[str, Any]
    Frame = tuple[Message, bytes]

LENGTHS = struct.Struct(">II")


class Disconnected(Exception):
    """The peer has gone, or has sent something that is no frame."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel


def pack(message: Message, data: bytes = b"") -> bytes:
    head = to_json(message)
    return b"".join((LENGTHS.pack(len(head), len(data)), head, data))


class Channel:
    """Frames over one socket, which may be non-blocking, or in by one pipe and out by `output`."""

    def __init__(
        self, descriptor: int, max_bytes: int = 1 << 30, patience: float | None = None, output: int = 0
    ) -> None:
        self._descriptor, self._output = descriptor, output or descriptor
        self._max_bytes = max_bytes
        self._patience = patience
        self._buffer = bytearray()

    def fileno(self) -> int:
        return self._descriptor

    def send(self, message: Message, data: bytes = b"") -> None:
        rest = memoryview(pack(message, data))
        while rest:
            try:
                rest = rest[os.write(self._output, rest) :]
            except BlockingIOError:
                if not select.select([], [self._output], [], self._patience)[1]:
                    raise Disconnected(self) from None
            except OSError:
                raise Disconnected(self) from None

    def fill(self) -> None:
        """Reads once."""
        try:
            chunk = os.read(self._descriptor, 1 << 16)
        except BlockingIOError:
            return
        except OSError:
            chunk = b""
        if not chunk:
            raise Disconnected(self)
        self._buffer += chunk

    def take(self) -> Frame | None:
        """The next frame, if all of it has been read."""
        if len(self._buffer) < LENGTHS.size:
            return None
        head_size, data_size = LENGTHS.unpack_from(self._buffer)
        if head_size + data_size > self._max_bytes:
            raise Disconnected(self)
        middle = LENGTHS.size + head_size
        end = middle + data_size
        if len(self._buffer) < end:
            return None
        try:
            message = from_json(self._buffer[LENGTHS.size : middle])
        except (ValueError, RecursionError):
            raise Disconnected(self) from None
        if not isinstance(message, dict):
            raise Disconnected(self)
        data = bytes(self._buffer[middle:end])
        del self._buffer[:end]
        return message, data

    def receive(self) -> Frame:
        while (frame := self.take()) is None:
            self.fill()
        return frame
