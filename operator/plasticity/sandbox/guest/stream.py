"""One end of a tunnelled connection, between a socket and the wire. Guest and engine each hold one."""

from __future__ import annotations

import socket

from .limits import TUNNEL_PIECE_BYTES, TUNNEL_WINDOW_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .wire import Message


class Stream:
    """It sends at most a window ahead of what the other end has passed on, so neither end ever blocks."""

    def __init__(self, number: int, peer: socket.socket, send: Callable[[Message, bytes], None]) -> None:
        peer.setblocking(False)
        self.number = number
        self.socket = peer
        self.pending = bytearray()
        self.sent_end = self.heard_end = False
        self._send = send
        self._under_way = self._taken = 0

    @property
    def wants_to_read(self) -> bool:
        return not self.sent_end and self._under_way < TUNNEL_WINDOW_BYTES

    def read(self, **fields: int) -> None:
        """Sends what the socket has to give."""
        data = b""
        try:
            data = self.socket.recv(min(TUNNEL_PIECE_BYTES, TUNNEL_WINDOW_BYTES - self._under_way))
            self.sent_end = not data
        except BlockingIOError:
            if not fields:
                return
        except OSError:
            self.sent_end = True
        self._under_way += len(data)
        self._send({"kind": "piece", "stream": self.number, "end": self.sent_end, **fields}, data)

    def hear(self, data: bytes, taken: int, end: bool) -> bool:
        """False if the other end has overrun the window."""
        self._under_way -= taken
        if self._under_way < 0 or len(self.pending) + len(data) > TUNNEL_WINDOW_BYTES:
            return False
        self.pending += data
        self.heard_end |= end
        self.write()
        return True

    def write(self) -> None:
        try:
            size = self.socket.send(self.pending) if self.pending else 0
            if self.heard_end and size == len(self.pending):
                self.socket.shutdown(socket.SHUT_WR)
        except BlockingIOError:
            return
        except OSError:
            size = len(self.pending)  # Nobody is left to read it.
        del self.pending[:size]
        self._taken += size
        if self._taken >= TUNNEL_PIECE_BYTES:
            self._send({"kind": "piece", "stream": self.number, "taken": self._taken}, b"")
            self._taken = 0
