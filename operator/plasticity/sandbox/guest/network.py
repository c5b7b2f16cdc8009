"""A pod's side of the network: admitting its engine, and showing that nothing else can be reached."""

import hashlib
import hmac
import queue
import select
import socket
import threading
from contextlib import suppress

from .wire import Channel, Disconnected

_MAX_STRANGERS = 32
_TOKEN_FRAME_BYTES = 1024


def reaches(host: str, port: int, seconds: float) -> bool:
    try:
        socket.create_connection((host, port), seconds).close()
    except OSError:
        return False
    return True


class Door:
    """Admits peers that know the token. A newcomer displaces the last, whose node may have died silently."""

    def __init__(self, host: str, port: int, token_sha256: str) -> None:
        self._digest = bytes.fromhex(token_sha256)
        both = not host and socket.has_dualstack_ipv6()
        family = socket.AF_INET6 if both or ":" in host else socket.AF_INET
        self._listener = socket.create_server((host, port), family=family, dualstack_ipv6=both)
        self._listener.setblocking(False)
        self._strangers: dict[socket.socket, Channel] = {}
        self._latest: socket.socket | None = None
        self._admitted: queue.SimpleQueue[socket.socket] = queue.SimpleQueue()
        threading.Thread(target=self._watch, daemon=True).start()

    def next_engine(self) -> socket.socket:
        return self._admitted.get()

    def _watch(self) -> None:
        while True:
            for ready in select.select([*self._strangers, self._listener], [], [])[0]:
                with suppress(OSError):
                    self._accept() if ready is self._listener else self._hear(ready)

    def _accept(self) -> None:
        peer, _ = self._listener.accept()
        peer.setblocking(False)
        if len(self._strangers) == _MAX_STRANGERS:
            self._turn_away(next(iter(self._strangers)))
        self._strangers[peer] = Channel(peer.fileno(), _TOKEN_FRAME_BYTES)

    def _hear(self, peer: socket.socket) -> None:
        try:
            self._strangers[peer].fill()
            frame = self._strangers[peer].take()
        except Disconnected:
            self._turn_away(peer)
            return
        if frame and hmac.compare_digest(hashlib.sha256(frame[1]).digest(), self._digest):
            self._admit(peer)
        elif frame:
            self._turn_away(peer)

    def _turn_away(self, peer: socket.socket) -> None:
        del self._strangers[peer]
        peer.close()

    def _admit(self, peer: socket.socket) -> None:
        del self._strangers[peer]
        peer.setblocking(True)
        peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        earlier, self._latest = self._latest, peer
        self._admitted.put(peer)
        if earlier:
            earlier.shutdown(socket.SHUT_RDWR)
