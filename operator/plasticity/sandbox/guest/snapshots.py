"""Finds what each call did to the writable folders."""

from __future__ import annotations

import os
import stat
import time

from . import limits
from .batches import Batch
from .folders import FILE_CLOCK, can_travel, is_executable, open_file, read_file, walk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from hashlib import _Hash

    from .wire import Frame, Message

    Stamp = tuple[int, int, int, int]
    """Mode, size, inode and change time. A program cannot set the last."""

_FOLDER = (stat.S_IFDIR, 0, 0, 0)
_FOLLOWED_BYTES = 4096


class Snapshots:
    def __init__(self, roots: tuple[str, ...]) -> None:
        self._roots = roots
        self._inline_left = limits.INLINE_BYTES_PER_SANDBOX
        self._holes_left = 0
        self._known: dict[str, Stamp] = {}
        self._latest_change = 0
        self._digests: dict[str, bytes] | None = None
        self.start_afresh()

    def follow(self) -> None:
        """From now on a file that has only grown, as a session's log does, travels as its new end."""
        self._digests = {}
        for path, (mode, size, _, _) in self._known.items():
            if stat.S_ISREG(mode) and size >= _FOLLOWED_BYTES:
                self._digests[path] = _hash(path, size).digest()

    def start_afresh(self) -> None:
        self._known, _ = self._scan()

    def let_clock_tick(self) -> None:
        """Called before a call, so that whatever it writes gets a change time that no known file has."""
        for _ in range(50):
            if time.clock_gettime_ns(FILE_CLOCK) > self._latest_change:
                return
            time.sleep(0.0005)

    def _scan(self) -> tuple[dict[str, Stamp], bool]:
        found: dict[str, Stamp] = {}
        whole = True
        for root in self._roots:
            for path, status in walk(root):
                if path.startswith(f"{limits.UNSAVED}/"):
                    continue
                if status is None:
                    whole = False
                elif stat.S_ISDIR(status.st_mode):
                    found[path] = _FOLDER
                elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                    found[path] = (status.st_mode, status.st_size, status.st_ino, status.st_ctime_ns)
                    if status.st_ctime_ns > self._latest_change:
                        self._latest_change = status.st_ctime_ns
        return found, whole

    def take(self, send: Callable[[Message, bytes], None]) -> Frame:
        """The changes since the last time. Any that are too much for the answer go to `send` before it."""
        found, whole = self._scan()
        if found == self._known:
            return {"complete": whole}, b""
        batch, self._holes_left = Batch(send), limits.HOLE_BYTES_PER_SNAPSHOT
        self._take_removals(found, whole, batch)
        changed = [path for path, stamp in found.items() if self._known.get(path) != stamp]
        # Files that shrank go first, so that a rebuilt sandbox has their room for those that grew.
        for path in sorted(
            changed, key=lambda path: (found[path][1] - self._known.get(path, _FOLDER)[1], path)
        ):
            if self._take(path, found[path], batch):
                self._known[path] = found[path]
        if batch.size > min(self._inline_left, limits.INLINE_BYTES_PER_SNAPSHOT):
            batch.send()
        self._inline_left -= batch.size
        changes, data = batch.frame()
        return {**changes, "complete": whole and found == self._known}, data

    def _take_removals(self, found: dict[str, Stamp], whole: bool, batch: Batch) -> None:
        gone: set[str] = set()
        for path in sorted(self._known):
            if os.path.dirname(path) not in gone:
                if path in found:
                    if stat.S_IFMT(found[path][0]) == stat.S_IFMT(self._known[path][0]):
                        continue
                elif not whole and not _is_missing(path):
                    continue
                batch.remove(path)
            gone.add(path)
            del self._known[path]

    def _take(self, path: str, stamp: Stamp, batch: Batch) -> bool:
        """False if it is left out."""
        try:
            if stat.S_ISREG(stamp[0]):
                return self._take_file(path, stamp, batch)
            if stat.S_ISDIR(stamp[0]):
                batch.add_folder(path)
            elif can_travel(target := os.readlink(path)):
                batch.add_link(path, target)
            else:
                return False
        except OSError:
            return False
        return True

    def _take_file(self, path: str, stamp: Stamp, batch: Batch) -> bool:
        mode, size, _, _ = stamp
        with open_file(path) as file:
            status = os.fstat(file.fileno())
            holes = max(0, size - 512 * status.st_blocks)
            # Each name of a file comes back as a copy, and large copies might not fit.
            if holes > self._holes_left or (status.st_nlink > 1 and size > limits.PART_BYTES):
                return False
            self._holes_left -= holes
            start, running = self._known_start(path, stamp)
            file.seek(start)
            for offset in range(start, max(size, start + 1), limits.PART_BYTES):
                piece = file.read(min(limits.PART_BYTES, size - offset))
                batch.add_piece(path, piece, is_executable(mode), first=offset == 0)
                if running:
                    running.update(piece)
                if len(piece) < limits.PART_BYTES:  # A program that is still running may have cut it short.
                    break
        if running and self._digests is not None:
            self._digests[path] = running.digest()
        return True

    def _known_start(self, path: str, stamp: Stamp) -> tuple[int, _Hash | None]:
        """How many of a followed file's first bytes are known already, and their hash."""
        if self._digests is None or stamp[1] < _FOLLOWED_BYTES:
            return 0, None
        mode, size, _, _ = self._known.get(path, _FOLDER)
        if mode == stamp[0] and _FOLLOWED_BYTES <= size <= stamp[1]:
            running = _hash(path, size)
            if running.digest() == self._digests.get(path):
                return size, running
        return 0, _hash(path, 0)


def _hash(path: str, size: int) -> _Hash:
    """Of as many of the file's first `size` bytes as can be read."""
    import hashlib

    running = hashlib.sha256()
    try:
        for start in range(0, size, limits.PART_BYTES):
            running.update(read_file(path, min(limits.PART_BYTES, size - start), start))
    except OSError:
        return running
    return running


def _is_missing(path: str) -> bool:
    try:
        os.lstat(path)
    except OSError as error:
        return not isinstance(error, PermissionError)
    return False
