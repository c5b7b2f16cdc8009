"""A clock that stands while its process is stopped. Guest and engine each hold one."""

import time

LONGEST_STEP_SECONDS = 0.5


class SteppedClock:
    """Its owner looks several times a second, so a longer gap between two looks was a stop."""

    def __init__(self) -> None:
        self._last = (time.monotonic(), 0.0)
        """The last look, and the stops before it. They are one value, so threads need no lock."""

    @property
    def stopped_seconds(self) -> float:
        return self._last[1]

    def seconds(self) -> float:
        (looked, stopped), now = self._last, time.monotonic()
        if now - looked > LONGEST_STEP_SECONDS:
            stopped += now - looked - LONGEST_STEP_SECONDS
        self._last = (now, stopped)
        return now - stopped
