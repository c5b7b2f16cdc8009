"""Holds a task to its room on the disk. Most engines have no quota for a container, so the guest looks."""

from __future__ import annotations

import os
import stat
import time
from _thread import allocate_lock, start_new_thread

from .bare import signal
from .folders import FILE_CLOCK, walk
from .processes import send_signal

_LOOK_SECONDS = 0.2
_NOT_ON_DISK = ("proc", "sys", "dev", ".plasticity", ".plasticity-guest")


def _free_bytes() -> int:
    disk = os.statvfs("/")
    return disk.f_bfree * disk.f_frsize


def _written_since(start: int) -> int:
    """A file of the image that is changed in any way is copied whole, so it counts whole."""
    tops = [entry for entry in os.scandir("/") if entry.name not in _NOT_ON_DISK]
    written = 0
    for top in tops:
        try:
            found = walk(top.path) if top.is_dir(follow_symlinks=False) else [("", os.lstat(top))]
        except OSError:
            continue
        for _, status in found:
            if status and status.st_ctime_ns >= start:
                names = 1 if stat.S_ISDIR(status.st_mode) else max(1, status.st_nlink)
                written += status.st_blocks * 512 // names
    return written


class Disk:
    """When what has been written passes the limit, every process is ended."""

    def __init__(self, limit: int) -> None:
        self.limit, self.overruns = limit, 0
        self._measuring = allocate_lock()
        self.start_afresh()
        start_new_thread(self._watch, ())

    def start_afresh(self) -> None:
        with self._measuring:
            self._start, self._most, self._full = time.clock_gettime_ns(FILE_CLOCK), 0, False

    def is_full(self) -> bool:
        if self._full:
            self._measure()
        return self._full

    def _watch(self) -> None:
        """Walking is slow, so it waits until the whole disk has lost as much as this task has left."""
        free = _free_bytes()
        while True:
            time.sleep(_LOOK_SECONDS)
            before, free = free, _free_bytes()
            self._most += max(0, before - free)
            if self._most > self.limit and not self._full:
                self._measure()

    def _measure(self) -> None:
        with self._measuring:
            self._most = _written_since(self._start)
            was_full, self._full = self._full, self._most > self.limit
            if self._full and not was_full:
                self.overruns += 1
                send_signal(-1, signal.SIGKILL)
