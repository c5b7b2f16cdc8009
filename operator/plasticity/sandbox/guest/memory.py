"""Notices when the agent has run its sandbox out of memory."""

import os

from .processes import others, read_kernel_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Protocol

    class MemoryLimit(Protocol):
        def check(self) -> object: ...


CGROUP_FOLDERS = {1: "/sys/fs/cgroup/memory", 2: "/sys/fs/cgroup"}
"""Where a container sees its own memory cgroup, by version."""
KILL_COUNTERS = {1: "memory.oom_control", 2: "memory.events"}
# Of cgroup v1 and v2. Cached files are left out: the kernel can drop them.
HELD = {b"rss", b"anon", b"shmem", b"sock", b"kernel_stack", b"pagetables", b"slab_unreclaimable"}
_INODE_BYTES = 1024


class OutOfMemory(Exception):
    pass


class MachineOutOfMemory(Exception):
    """The kernel killed a process of a sandbox that is not known to have been at its own limit."""


def counted(file: str, names: set[bytes]) -> int:
    lines = map(bytes.split, read_kernel_file(file).splitlines())
    return sum(int(words[1]) for words in lines if len(words) == 2 and words[0] in names)


class KernelLimit:
    """The kernel may kill just the largest process of a cgroup, which would pass for a plain crash.

    Peak usage says nothing of whose fault that was, since cached files fill a cgroup too. Version 2 counts
    the times that the cgroup's own limit left no way out. Version 1 counts only each time that it was
    reached, so there it must have been reached since the agent was last seen to have room.
    """

    def __init__(self, folders: dict[int, str] = CGROUP_FOLDERS) -> None:
        self._folders = folders
        self._harmless_hits = self._hits()

    def check(self) -> None:
        hits = self._hits()  # These come first, or the kill itself could have made the room.
        had_room = hits > self._harmless_hits and self._has_room()
        for version, folder in self._folders.items():
            if counted(counters := f"{folder}/{KILL_COUNTERS[version]}", {b"oom_kill"}):
                if counted(counters, {b"oom"}) or self._hits() > self._harmless_hits:
                    raise OutOfMemory
                raise MachineOutOfMemory(
                    "The kernel ended a process for lack of memory, perhaps the machine's."
                )
        if had_room:
            self._harmless_hits = hits

    def _hits(self) -> int:
        return self._number("memory.failcnt") + self._number("memory.memsw.failcnt")

    def _has_room(self) -> bool:
        limit = self._number("memory.limit_in_bytes")
        return bool(limit) and counted(f"{self._folders[1]}/memory.stat", HELD) < 0.9 * limit

    def _number(self, name: str) -> int:
        """From a file of version 1."""
        return int(read_kernel_file(f"{self._folders[1]}/{name}") or 0) if 1 in self._folders else 0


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
    fields = read_kernel_file(f"/proc/{pid}/statm").split()
    return int(fields[1]) * os.sysconf("SC_PAGE_SIZE") if fields else 0


def _proportional_bytes(pid: int) -> int:
    fields = read_kernel_file(f"/proc/{pid}/smaps_rollup").split()
    return int(fields[fields.index(b"Pss:") + 1]) << 10 if b"Pss:" in fields else _resident_bytes(pid)
