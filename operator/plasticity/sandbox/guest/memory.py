"""Notices when the agent has run its sandbox out of memory."""

import os

from .processes import others, read_proc

KILL_COUNTERS = {1: "/sys/fs/cgroup/memory/memory.oom_control", 2: "/sys/fs/cgroup/memory.events"}
"""By cgroup version."""
_INODE_BYTES = 1024


class OutOfMemory(Exception):
    pass


def oom_kills(counters: bytes) -> int:
    return sum(int(line.split()[1]) for line in counters.splitlines() if line.startswith(b"oom_kill "))


class KernelLimit:
    """The kernel may kill just the largest process of a cgroup, which would pass for a plain crash."""

    def __init__(self) -> None:
        self._counters = [os.open(p, os.O_RDONLY) for p in KILL_COUNTERS.values() if os.path.exists(p)]
        self._before = self._kills()

    def _kills(self) -> int:
        return sum(oom_kills(os.pread(counters, 4096, 0)) for counters in self._counters)

    def check(self) -> None:
        if self._kills() > self._before:
            raise OutOfMemory


class Watchdog:
    """Stands in for a cgroup, by adding up processes and the folders that are held in memory."""

    def __init__(self, max_bytes: int, folders: tuple[str, ...]) -> None:
        self._max_bytes = max_bytes
        self._folders = folders

    def check(self) -> None:
        room = self._max_bytes - sum(map(_folder_bytes, self._folders))
        pids = others()
        # Resident sizes are cheap to read but count shared pages twice, so they only raise the question.
        if sum(map(_resident_bytes, pids)) > room and sum(map(_proportional_bytes, pids)) > room:
            raise OutOfMemory


def _folder_bytes(folder: str) -> int:
    usage = os.statvfs(folder)
    return (usage.f_blocks - usage.f_bfree) * usage.f_frsize + (usage.f_files - usage.f_ffree) * _INODE_BYTES


def _resident_bytes(pid: int) -> int:
    fields = read_proc(f"{pid}/statm").split()
    return int(fields[1]) * os.sysconf("SC_PAGE_SIZE") if fields else 0


def _proportional_bytes(pid: int) -> int:
    fields = read_proc(f"{pid}/smaps_rollup").split()
    return int(fields[fields.index(b"Pss:") + 1]) << 10 if b"Pss:" in fields else _resident_bytes(pid)
