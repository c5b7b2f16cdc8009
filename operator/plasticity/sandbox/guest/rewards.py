"""The folder in which a grader leaves its reward, and who may have written there."""

from __future__ import annotations

import ctypes
import os
import stat
import struct

from . import folders
from .limits import REWARD_FILES, REWARDS

_WRITTEN, _OPENED, _MOVED_IN, _OVERFLOW = 0x8, 0x20, 0x80, 0x4000
_EVENT = struct.Struct("iIII")
_REWARD_BYTES = 1 << 16


class Rewards:
    """It sees only what is written after it is made."""

    def __init__(self) -> None:
        libc = ctypes.CDLL(None)
        self._watch: int = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        # The kernel merges like events that follow each other, so each opening is asked for too.
        libc.inotify_add_watch(self._watch, REWARDS.encode(), _WRITTEN | _MOVED_IN | _OPENED)

    def read(self) -> dict[str, bytes]:
        found = {}
        for name in REWARD_FILES:
            try:
                if stat.S_ISREG(os.lstat(path := f"{REWARDS}/{name}").st_mode):
                    found[name] = folders.read_file(path, _REWARD_BYTES)
            except OSError:
                continue
        return found

    def writings(self) -> list[str]:
        """A file's name for each time that it was written."""
        names: list[str] = []
        while True:
            try:
                events, at = os.read(self._watch, 1 << 16), 0
            except OSError:
                return names
            while at < len(events):
                _, mask, _, size = _EVENT.unpack_from(events, at)
                at += _EVENT.size + size
                if mask & (_WRITTEN | _MOVED_IN):
                    names.append(events[at - size : at].rstrip(b"\0").decode(errors="replace"))
                elif mask & _OVERFLOW:
                    return []

    def close(self) -> None:
        if self._watch >= 0:
            os.close(self._watch)
