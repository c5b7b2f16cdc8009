"""Ends a pod whose agent takes more memory than it was given, before the kernel does.

The kernel's kill looks the same whether the pod or its node ran out, and may take the guest with it. So the
pod has some room above the agent's share, and the guest's exit status is the evidence. No agent can forge it.
"""

import os
import threading
import time
from collections.abc import Callable

from .memory import CGROUP_FOLDERS, HELD, KILL_COUNTERS, OutOfMemory, Watchdog, counted

OVER_SHARE_STATUS = 86
KILLED_STATUS = 137

_LEAST_HEADROOM_BYTES = 128 << 20
_FASTEST_BYTES_A_SECOND = 8 << 30
_WATCHDOG_SECONDS = 0.05


def headroom(share: int) -> int:
    return max(share // 8, _LEAST_HEADROOM_BYTES)


class MemoryGuard:
    def __init__(
        self, share: int, folders: dict[int, str] = CGROUP_FOLDERS, relieve: Callable[[], None] | None = None
    ) -> None:
        """`relieve` frees memory, in place of ending the pod."""
        self._share, self._relieve = share, relieve
        self._cgroup = next(
            (path for path in folders.values() if os.path.exists(f"{path}/memory.stat")), None
        )
        self._watchdog = Watchdog(share, ("/dev/shm",))  # gVisor shows no cgroup.

    def start(self) -> None:
        threading.Thread(target=self._watch, daemon=True).start()

    def check(self) -> float:
        """Returns how soon it must look again, for the agent not to get through the headroom unseen."""
        if self._cgroup is None:
            try:
                self._watchdog.check()
            except OutOfMemory:
                self._give_way()
            return _WATCHDOG_SECONDS
        room = self._share - counted(f"{self._cgroup}/memory.stat", HELD)
        if room < 0:
            self._give_way()
            return 0
        # Where the kernel kills a single process, the agent would otherwise go on from a crash.
        kills = (counted(f"{self._cgroup}/{name}", {b"oom_kill"}) for name in KILL_COUNTERS.values())
        if not self._relieve and any(kills):
            os._exit(KILLED_STATUS)
        return (room + headroom(self._share) / 4) / _FASTEST_BYTES_A_SECOND

    def _give_way(self) -> None:
        if self._relieve:
            self._relieve()
        else:
            os._exit(OVER_SHARE_STATUS)

    def _watch(self) -> None:
        while True:
            time.sleep(self.check())
