"""Pods that are started ahead of their episodes. A spare is sealed, knows of no game, and is taken once."""

import asyncio
import logging
import secrets
from collections import Counter
from collections.abc import Callable, Coroutine, Sequence
from typing import NamedTuple

from plasticity.errors import Stalled
from plasticity.kube.engine.grants import Grants
from plasticity.kube.link import Want
from plasticity.sandbox.client import GuestSandbox
from plasticity.sandbox.interface import SandboxLost, SandboxWrecked

logger = logging.getLogger(__name__)

REPLACEMENT_SECONDS = 5

Start = Callable[[str, Want], Coroutine[None, None, GuestSandbox]]


class Spare(NamedTuple):
    name: str
    want: Want
    starting: asyncio.Task[GuestSandbox]


class Spares:
    def __init__(self, grants: Grants, start: Start) -> None:
        self._grants, self._start = grants, start
        self._expected: Counter[Want] = Counter()
        self._crowded = False
        self._watches: dict[Spare, asyncio.Task[None]] = {}
        self._resting: asyncio.TimerHandle | None = None

    def expect(self, wants: Sequence[Want]) -> None:
        self._expected = Counter(wants)
        # Not at once: an episode stops being expected just before it takes its spare.
        asyncio.get_running_loop().call_soon(self._balance)

    def hear(self, *, crowded: bool) -> None:
        if crowded != self._crowded:
            self._crowded = crowded
            self._balance()

    def take(self, want: Want) -> Spare | None:
        """From now on its pod is asked for in earnest, if it has none yet."""
        spare = next((spare for spare in self._readiest_first() if spare.want == want), None)
        if spare:
            self._watches.pop(spare).cancel()
            self._grants.promote(spare.name)
        return spare

    def _readiest_first(self) -> list[Spare]:
        held = self._grants.held
        return sorted(self._watches, key=lambda spare: (spare.name not in held, not spare.starting.done()))

    def _balance(self) -> None:
        lacking: Counter[Want] = Counter() if self._crowded else self._expected.copy()
        for spare in self._readiest_first():
            lacking[spare.want] -= 1
            if lacking[spare.want] < 0:
                self._discard(spare)
        for want in () if self._resting else lacking.elements():
            name = secrets.token_hex(8)
            self._grants.spares.add(name)
            spare = Spare(name, want, asyncio.create_task(self._start(name, want)))
            self._watches[spare] = asyncio.create_task(self._watch(spare))

    async def _watch(self, spare: Spare) -> None:
        """A fault that is no accident also meets the next sandbox that is opened, which reports it."""
        try:
            await asyncio.shield(spare.starting)
            why = (await self._grants.ending(spare.name)).message
        except (SandboxLost, SandboxWrecked, Stalled) as error:
            why = str(error)
        logger.debug("Lost the spare sandbox %s. %s", spare.name, why)
        self._discard(spare)
        self._resting = self._resting or asyncio.get_running_loop().call_later(
            REPLACEMENT_SECONDS, self._resume
        )

    def _resume(self) -> None:
        self._resting = None
        self._balance()

    def _discard(self, spare: Spare) -> None:
        self._watches.pop(spare).cancel()
        if not spare.starting.cancel() and not spare.starting.exception():
            spare.starting.result().detach()
        self._grants.release(spare.name)
