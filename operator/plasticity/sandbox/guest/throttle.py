"""Stands in for a cgroup's CPU quota, by pausing the agent's processes while they are ahead of it."""

import os
import resource
import time

from .bare import signal
from .processes import others, send_signal, status_fields

_BURST_SECONDS = 0.2
"""How long a share may be saved up. It also covers the rounding in the kernel's figures."""
_TIME_FIELDS = slice(11, 15)  # utime, stime, cutime and cstime


class Throttle:
    def __init__(self, cores: float) -> None:
        self._cores = cores
        self._credit = cores * _BURST_SECONDS
        self._last: tuple[float, float] | None = None
        self._paused: set[int] = set()

    def check(self) -> None:
        """The first look only sets the mark, so that a short call pays for none."""
        processes = {pid: fields for pid in others() if (fields := status_fields(pid))}
        now, used = time.monotonic(), _cpu_seconds(list(processes.values()))
        then, used_before = self._last or (now, used)
        self._last = now, used
        earned = self._cores * (now - then) - (used - used_before)
        self._credit = min(self._credit + earned, self._cores * _BURST_SECONDS)
        if self._credit >= 0:
            self.release()
            return
        for pid, fields in processes.items():
            if fields[0] != b"T":  # One that was stopped already, as the idle interpreter is, stays so.
                send_signal(pid, signal.SIGSTOP)
                self._paused.add(pid)

    @property
    def holds_any(self) -> bool:
        return bool(self._paused)

    def release(self) -> None:
        while self._paused:
            send_signal(self._paused.pop(), signal.SIGCONT)


def _cpu_seconds(processes: list[list[bytes]]) -> float:
    """A process that has ended counts with the parent that reaped it."""
    reaped = resource.getrusage(resource.RUSAGE_CHILDREN)
    ticks = sum(int(field) for fields in processes for field in fields[_TIME_FIELDS])
    return reaped.ru_utime + reaped.ru_stime + ticks / os.sysconf("SC_CLK_TCK")
