"""Which of the inventory's files any process reads, as the kernel reports it."""

import ctypes
import os
import struct
from _thread import start_new_thread

from .limits import INVENTORY

_ACCESS, _OVERFLOW, _IS_FOLDER = 0x1, 0x4000, 0x40000000
_EVENT = struct.Struct("iIII")
_LARGEST_QUEUE_READS = 100


class Reads:
    """Lasts for one call, since all the sandboxes of a node share one user's few inotify instances."""

    def __init__(self, libc: ctypes.CDLL, folders: list[str]) -> None:
        """`folders` are relative to the inventory, each empty or ending in a slash."""
        self.paths: dict[str, None] = {}
        self._descriptor: int = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self._folders = {
            libc.inotify_add_watch(self._descriptor, f"{INVENTORY}/{folder}".encode(), _ACCESS): folder
            for folder in folders
        }
        self.complete = -1 not in self._folders

    def drain(self) -> None:
        for _ in range(_LARGEST_QUEUE_READS):
            try:
                events, at = os.read(self._descriptor, 1 << 16), 0
            except OSError:
                return
            while at < len(events):
                watch, mask, _, size = _EVENT.unpack_from(events, at)
                at += _EVENT.size + size
                if mask & _OVERFLOW:
                    self.complete = False
                elif mask & _ACCESS and not mask & _IS_FOLDER:
                    name = events[at - size : at].rstrip(b"\0").decode(errors="replace")
                    self.paths[self._folders[watch] + name] = None

    def close(self) -> None:
        if self._descriptor >= 0:
            try:
                start_new_thread(os.close, (self._descriptor,))  # The kernel takes milliseconds over it.
            except RuntimeError:
                os.close(self._descriptor)
