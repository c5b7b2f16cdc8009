"""Fills an actor pod's inventory, which the guest's own container can only read."""

import os
import socket
import time

from .folders import write
from .wire import Channel

SOCKET = "/run/handover/socket"
_PATIENCE_SECONDS = 50


def take_inventory() -> None:
    """The sidecar: writes what one peer sends, and exits."""
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(SOCKET)
        listener.listen(1)
        peer, _ = listener.accept()
        os.unlink(SOCKET)
    guest = Channel(peer.detach())
    while (frame := guest.receive())[0]["kind"] == "write":
        write(*frame)
        guest.send({"kind": "done"})


def reach_sidecar() -> Channel:
    """Waits for it, since a pod's containers start in no fixed order."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with socket.socket(socket.AF_UNIX) as peer:
            if peer.connect_ex(SOCKET) == 0:
                return Channel(peer.detach())
        time.sleep(0.01)
    raise RuntimeError(f"No sidecar came to take the inventory at {SOCKET}.")
