"""The sandbox's end of the tunnel: loopback ports that lead to the engine's services."""

from __future__ import annotations

import socket

from .limits import TUNNEL_STREAMS
from .stream import Stream

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container

    from .wire import Channel, Message


class Ports:
    """A connection lasts until the engine ends it, so the engine never holds more than are counted here."""

    def __init__(self, engine: Channel, ports: list[int]) -> None:
        self._engine = engine
        self._listeners = {socket.create_server(("127.0.0.1", port), backlog=1024): port for port in ports}
        self._streams: dict[int, Stream] = {}
        self._opened = 0
        for listener in self._listeners:
            listener.setblocking(False)

    def waiting(self) -> tuple[list[socket.socket], list[socket.socket]]:
        """The sockets to watch for reading, and for writing."""
        reading = [stream.socket for stream in self._streams.values() if stream.wants_to_read]
        if len(self._streams) < TUNNEL_STREAMS:
            reading += self._listeners
        return reading, [stream.socket for stream in self._streams.values() if stream.pending]

    def advance(self, readable: Container[object], writable: Container[object]) -> None:
        for stream in list(self._streams.values()):
            if stream.socket in readable:
                stream.read()
            if stream.socket in writable:
                stream.write()
                self._close_if_done(stream)
        for listener, port in self._listeners.items():
            if listener in readable and len(self._streams) < TUNNEL_STREAMS:
                self._accept(listener, port)

    def hear(self, piece: Message, data: bytes) -> None:
        if stream := self._streams.get(piece["stream"]):
            stream.hear(data, piece.get("taken", 0), piece.get("end", False))
            self._close_if_done(stream)

    def close(self) -> None:
        for each in (*self._listeners, *(stream.socket for stream in self._streams.values())):
            each.close()

    def _accept(self, listener: socket.socket, port: int) -> None:
        try:
            peer, _ = listener.accept()
        except (BlockingIOError, ConnectionError):
            return
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._opened += 1
        self._streams[self._opened] = Stream(self._opened, peer, self._engine.send)
        self._streams[self._opened].read(port=port)

    def _close_if_done(self, stream: Stream) -> None:
        if stream.heard_end and not stream.pending:
            self._streams.pop(stream.number).socket.close()
