"""A program's active time."""

from collections.abc import Iterator
from contextlib import contextmanager

from plasticity.sandbox import awake


class ActiveClock:
    """It runs with the program, but stands while a model call is paid for: only its last try is added."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._since = seconds, awake.seconds()
        self._brakes = 1
        self._settled = seconds

    @property
    def seconds(self) -> float:
        return self._seconds + (0 if self._brakes else awake.seconds() - self._since)

    def reset(self) -> None:
        """While it stands."""
        self._seconds = self._settled = 0

    def add(self, seconds: float) -> None:
        self._seconds += seconds
        self._settled += seconds

    def leave_out(self, waited: float) -> None:
        """At most what it has run since the last time, as a wait while it stood was never counted."""
        self._seconds -= min(waited, self.seconds - self._settled)
        self._settled = self.seconds

    @contextmanager
    def set(self, *, running: bool) -> Iterator[None]:
        self._brake(-1 if running else 1)
        try:
            yield
        finally:
            self._brake(1 if running else -1)

    def _brake(self, change: int) -> None:
        self._seconds, self._since = self.seconds, awake.seconds()
        self._brakes += change
