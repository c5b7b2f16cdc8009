"""A hard ceiling on spend: a call is sent only once its worst case has been set aside."""

import asyncio
import heapq
import itertools
from decimal import Decimal
from typing import Protocol

from plasticity.models.interface import Usage


class OutOfBudget(Exception):
    """A call does not fit, and no call is in flight whose end could make room."""

    def __init__(self, needed: Decimal) -> None:
        super().__init__(needed)
        self.needed = needed


class Allowance(Protocol):
    """A second ceiling, which somebody else sets and prices: on a cluster, the tenant's."""

    async def reserve(self, input_tokens: int, output_tokens: int) -> Decimal:
        """Waits until the worst case of a call within these bounds is set aside, and returns it."""

    def settle(
        self, worst: Decimal, usage: Usage | None, *, confirmed: bool = True, flex: bool = False
    ) -> None:
        """Unless `confirmed`, `usage` is only the most that may have been billed. None is the worst case."""


class Unlimited:
    async def reserve(self, input_tokens: int, output_tokens: int) -> Decimal:
        return Decimal(0)

    def settle(
        self, worst: Decimal, usage: Usage | None, *, confirmed: bool = True, flex: bool = False
    ) -> None:
        pass


UNLIMITED: Allowance = Unlimited()


class Budget:
    def __init__(self, limit: Decimal | None, committed: Decimal) -> None:
        self._limit = limit
        self.committed = committed
        self.largest_call = Decimal(0)
        self._reserved = Decimal(0)
        self._waiting: list[tuple[int, int, Decimal, asyncio.Future[None]]] = []
        self._arrivals = itertools.count()

    @property
    def left(self) -> Decimal:
        return Decimal("Infinity") if self._limit is None else self._limit - self.committed

    def set_limit(self, limit: Decimal | None) -> None:
        self._limit = limit
        self._admit()

    def release(self, usd: Decimal) -> None:
        """For calls that turn out to have cost less than they were booked at."""
        self.settle(Decimal(0), -usd)

    async def reserve(self, worst: Decimal, rank: int) -> None:
        """Waits for room, which goes to the lowest rank first. Each return must be followed by `settle`."""
        self.largest_call = max(self.largest_call, worst)
        turn = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (rank, next(self._arrivals), worst, turn))
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            admitted = turn.done() and not turn.cancelled() and turn.exception() is None
            self.settle(worst if admitted else Decimal(0), Decimal(0))
            raise

    def settle(self, worst: Decimal, spent: Decimal) -> None:
        self._reserved -= worst
        self.committed += spent
        self._admit()

    def _admit(self) -> None:
        while self._waiting:
            _, _, worst, turn = self._waiting[0]
            if turn.cancelled():
                pass
            elif self._reserved + worst <= self.left:
                self._reserved += worst
                turn.set_result(None)
            elif self._reserved:
                return
            else:
                turn.set_exception(OutOfBudget(worst))
            heapq.heappop(self._waiting)
