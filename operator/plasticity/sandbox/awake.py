"""Time less that during which this process was stopped, as by Ctrl-Z or with a frozen machine.

It takes the place of `time.monotonic` and `asyncio.timeout` wherever time can cost a game or a paid call.
"""

import asyncio
import os
import threading
import time
from functools import cache
from typing import Any, Self

from plasticity.sandbox.guest.steps import LONGEST_STEP_SECONDS, SteppedClock


class _WatchedClock(SteppedClock):
    def __init__(self) -> None:
        super().__init__()
        threading.Thread(target=self._watch, name="awake", daemon=True).start()

    def _watch(self) -> None:
        while True:
            time.sleep(LONGEST_STEP_SECONDS / 4)
            self.seconds()


_clock = cache(_WatchedClock)
os.register_at_fork(after_in_child=_clock.cache_clear)


def seconds() -> float:
    return _clock().seconds()


def stopped_seconds() -> float:
    """All that `seconds` has left out."""
    seconds()
    return _clock().stopped_seconds


class timeout:
    def __init__(self, limit: float) -> None:
        self._limit, self._scope = limit, asyncio.Timeout(None)

    async def __aenter__(self) -> Self:
        await self._scope.__aenter__()
        self._deadline = seconds() + self._limit
        self._check_in(self._limit)
        return self

    async def __aexit__(self, *raised: Any) -> None:
        self._timer.cancel()
        await self._scope.__aexit__(*raised)

    def renew(self, limit: float) -> None:
        """From now. A later deadline needs no new timer, so a stream can renew it for each of its pieces."""
        self._deadline = seconds() + limit
        if self._deadline < self._next_check:
            self._timer.cancel()
            self._check_in(limit)

    def _check_in(self, wait: float) -> None:
        self._next_check = self._deadline
        self._timer = asyncio.get_running_loop().call_later(wait, self._check)

    def _check(self) -> None:
        if (left := self._deadline - seconds()) > 0:
            self._check_in(left)
        elif not self._scope.expired():
            self._scope.reschedule(0)
