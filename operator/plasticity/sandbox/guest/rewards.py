"""The folder in which a grader leaves its reward, and who may have written there."""

from __future__ import annotations

import ctypes
import os
import stat
import struct

from . import folders
from .limits import REWARD_FILES, REWARDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_WRITTEN, _MOVED_IN, _MADE, _ANY, _OVERFLOW = 0x8, 0x80, 0x100, 0x3E8, 0x4000
_EVENT = struct.Struct("iIII")
_REWARD_BYTES = 1 << 16


def _stamp(path: str) -> tuple[int, ...] | None:
    """A grader may move its own files away, or change their modes."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return (status.st_ino,) if path == REWARDS else (status.st_ino, status.st_size, status.st_mtime_ns)


class Rewards:
    """It sees only what is written after it is made."""

    def __init__(self) -> None:
        libc = ctypes.CDLL(None)
        self._watch: int = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        # The kernel merges like events that follow each other, so openings and removals are asked for too.
        libc.inotify_add_watch(self._watch, REWARDS.encode(), _ANY)
        self._stamps = {REWARDS: _stamp(REWARDS)}

    def guard(self, paths: Iterable[str]) -> None:
        self._stamps |= {path: _stamp(path) for path in paths}

    def is_untouched(self, names: Iterable[str]) -> bool:
        events = self._events()
        return all(_stamp(path) in (stamp, None) for path, stamp in self._stamps.items()) and all(
            sum(name == each and bool(mask & kind) for each, mask in events) == 1
            for name in names
            for kind in (_MADE | _MOVED_IN, _WRITTEN | _MOVED_IN)
        )

    def read(self) -> dict[str, bytes]:
        found = {}
        for name in REWARD_FILES:
            try:
                if stat.S_ISREG(os.lstat(path := f"{REWARDS}/{name}").st_mode):
                    found[name] = folders.read_file(path, _REWARD_BYTES)
            except OSError:
                continue
        return found

    def _events(self) -> list[tuple[str, int]]:
        """Each with the name of its file."""
        found: list[tuple[str, int]] = []
        while True:
            try:
                events, at = os.read(self._watch, 1 << 16), 0
            except OSError:
                return found
            while at < len(events):
                _, mask, _, size = _EVENT.unpack_from(events, at)
                at += _EVENT.size + size
                if mask & _OVERFLOW:
                    return []
                found.append((events[at - size : at].rstrip(b"\0").decode(errors="replace"), mask))

    def close(self) -> None:
        if self._watch >= 0:
            os.close(self._watch)
