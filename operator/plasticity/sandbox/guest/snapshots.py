"""Finds what each call did to the writable folders."""

from __future__ import annotations

import os
import stat
import time

from . import limits
from .folders import can_travel, is_executable, read_file, walk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .wire import Frame

    Stamp = tuple[int, int, int, int]
    """Mode, size, inode and change time. A program cannot set the last."""

_FOLDER = (stat.S_IFDIR, 0, 0, 0)
_FILE_CLOCK = 5  # CLOCK_REALTIME_COARSE
_FOLLOWED_BYTES = 4096


class _Allowance:
    def __init__(self, size: int, entries: int) -> None:
        self.size, self.entries = size, entries

    def spend(self, size: int, entries: int = 1) -> bool:
        if size > self.size or entries > self.entries:
            return False
        self.size -= size
        self.entries -= entries
        return True


class Snapshots:
    def __init__(self, roots: tuple[str, ...]) -> None:
        self._roots = roots
        self._left = _Allowance(limits.SNAPSHOT_BYTES_PER_SANDBOX, limits.SNAPSHOT_ENTRIES_PER_SANDBOX)
        self._known: dict[str, Stamp] = {}
        self._latest_change = 0
        self._digests: dict[str, bytes] | None = None
        self.start_afresh()

    def follow(self) -> None:
        """From now on a file that has only grown, as a session's log does, travels as its new end."""
        self._digests = {}
        for path, (mode, size, _, _) in self._known.items():
            if stat.S_ISREG(mode) and size >= _FOLLOWED_BYTES:
                self._digests[path] = _digest(path, size)

    def start_afresh(self) -> None:
        self._known, _ = self._scan(1 << 30)

    def let_clock_tick(self) -> None:
        """Called before a call, so that whatever it writes gets a change time that no known file has."""
        for _ in range(50):
            if time.clock_gettime_ns(_FILE_CLOCK) > self._latest_change:
                return
            time.sleep(0.0005)

    def _scan(self, max_entries: int) -> tuple[dict[str, Stamp], bool]:
        found: dict[str, Stamp] = {}
        whole = True
        for root in self._roots:
            for path, status in walk(root):
                if path.startswith(f"{limits.UNSAVED}/"):
                    continue
                if (max_entries := max_entries - 1) < 0:
                    return found, False
                if status is None:
                    whole = False
                elif stat.S_ISDIR(status.st_mode):
                    found[path] = _FOLDER
                elif stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                    found[path] = (status.st_mode, status.st_size, status.st_ino, status.st_ctime_ns)
                    if status.st_ctime_ns > self._latest_change:
                        self._latest_change = status.st_ctime_ns
        return found, whole

    def take(self) -> Frame:
        """The changes since the last time. What does not fit is left for the next."""
        found, whole = self._scan(len(self._known) + limits.SNAPSHOT_ENTRIES_PER_SANDBOX)
        if found == self._known:
            return {"complete": whole}, b""
        size = min(self._left.size, limits.SNAPSHOT_BYTES_PER_CALL)
        entries = min(self._left.entries, limits.SNAPSHOT_ENTRIES_PER_CALL)
        allowance = _Allowance(size, entries)
        removed, all_removed = self._take_removals(found, whole, allowance)
        message, data = self._take_additions(found if all_removed else {}, allowance)
        self._left.spend(size - allowance.size, entries - allowance.entries)
        return {**message, "removed": removed, "complete": whole and found == self._known}, data

    def _take_removals(
        self, found: dict[str, Stamp], whole: bool, allowance: _Allowance
    ) -> tuple[list[str], bool]:
        removed: list[str] = []
        gone: set[str] = set()
        for path in sorted(self._known):
            if os.path.dirname(path) not in gone:
                if path in found:
                    if stat.S_IFMT(found[path][0]) == stat.S_IFMT(self._known[path][0]):
                        continue
                elif not whole and not _is_missing(path):
                    continue
                if not allowance.spend(limits.name_cost(path)):
                    return removed, False
                removed.append(path)
            gone.add(path)
            del self._known[path]
        return removed, True

    def _take_additions(self, found: dict[str, Stamp], allowance: _Allowance) -> Frame:
        folders, links, files, contents, grown = [], {}, [], [], []
        changed = [path for path, stamp in found.items() if self._known.get(path) != stamp]
        # The inventory is the work that was paid for, so no scratch file may crowd it out.
        changed.sort(key=lambda path: (not path.startswith(limits.INVENTORY), found[path][1], path))
        for path in changed:
            mode, size, _, _ = found[path]
            size -= (start := self._unchanged_bytes(path, found[path]))
            try:
                if stat.S_ISLNK(mode):
                    target = os.readlink(path)
                    if not can_travel(target) or not allowance.spend(limits.name_cost(path + target)):
                        continue
                    links[path] = target
                elif not allowance.spend(limits.name_cost(path) + size):
                    continue
                elif stat.S_ISDIR(mode):
                    folders.append(path)
                else:
                    contents.append(read_file(path, size, start))
                    files.append((path, len(contents[-1]), is_executable(mode)))
                    grown += [path] * bool(start)
                    if self._digests is not None and start + size >= _FOLLOWED_BYTES:
                        self._digests[path] = _digest(path, start, contents[-1])
            except OSError:
                allowance.spend(-limits.name_cost(path) - size, -1)
                continue
            self._known[path] = found[path]
        return {"folders": folders, "links": links, "files": files, "grown": grown}, b"".join(contents)

    def _unchanged_bytes(self, path: str, stamp: Stamp) -> int:
        """The file's known size if it still begins with what is known of it, else 0."""
        mode, size, _, _ = self._known.get(path, _FOLDER)
        if not self._digests or mode != stamp[0] or not _FOLLOWED_BYTES <= size <= stamp[1]:
            return 0
        digest = _digest(path, size)
        return size if digest and digest == self._digests.get(path) else 0


def _digest(path: str, size: int, end: bytes = b"") -> bytes:
    """Of the file's first `size` bytes and then `end`. Empty if it cannot be read."""
    import hashlib

    digest = hashlib.sha256()
    try:
        for start in range(0, size, 1 << 20):
            digest.update(read_file(path, min(1 << 20, size - start), start))
    except OSError:
        return b""
    digest.update(end)
    return digest.digest()


def _is_missing(path: str) -> bool:
    try:
        os.lstat(path)
    except OSError as error:
        return not isinstance(error, PermissionError)
    return False
