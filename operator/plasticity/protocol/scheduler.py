"""Keeps a lineage's slots filled with the work that is due, until it is complete or has to pause."""

import asyncio
import gc
import time
from collections.abc import Coroutine, Iterable, Iterator
from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from decimal import Decimal
from functools import partial
from itertools import chain, islice

from plasticity.api.lineage import LineageSpec
from plasticity.errors import about_model
from plasticity.files import Files
from plasticity.models.ledger import FIELDS
from plasticity.models.prices import unpriced_cache
from plasticity.money.budget import Budget, OutOfBudget
from plasticity.money.room import games_to_open
from plasticity.protocol import lost_tools, tool_check
from plasticity.protocol.attempts import run_episode
from plasticity.protocol.changes import is_in_doubt
from plasticity.protocol.context import Context
from plasticity.protocol.outlook import AHEAD
from plasticity.protocol.plateau import has_saturated
from plasticity.protocol.progress import Ending
from plasticity.protocol.settlements import advice, settle
from plasticity.protocol.work import LEAD, Work, due, forecast, game_costs
from plasticity.shielding import task_to_shield
from plasticity.store.bookings import ledger_of, unpriced_replies
from plasticity.store.records import EpisodeKey, GameResult, ReflectionResult
from plasticity.store.transcript import trials_of

CROWDED_SECONDS = 120.0
"""How long trial games wait for a sandbox before their reflection gives up its own."""


def budget_limit(spec: LineageSpec) -> Decimal | None:
    return Decimal(str(spec.budget.max_usd)) if spec.budget else None


class Scheduler:
    def __init__(self, context: Context, budget: Budget, slots: asyncio.Semaphore | None) -> None:
        self.running: dict[EpisodeKey, asyncio.Task[None]] = {}
        self.unaffordable: Decimal | None = None
        """The worst case of a call that did not fit the budget."""
        self._refused_at = datetime.now(UTC)
        self._context, self._recorder, self._budget = context, context.recorder, budget
        self._spec = context.spec
        self._slots = slots
        self._lent_slot = asyncio.Lock()
        """A reflection's, for one of its trial games at a time."""
        self._unsaturated = -1
        """The last checkpoint at which the lineage was found to be still learning."""
        self._changed = context.changed
        self._started: dict[Work, int] = {}
        """How many of its first episodes need no second look."""
        self._inventories: dict[str, Files] = {}
        self._finishing: set[asyncio.Task[None]] = set()
        self._held: dict[EpisodeKey, GameResult] = {}
        """Games without a valid tool call, which count only once some call has been valid."""
        self._short_of_room = False
        self._probing = is_in_doubt(self._recorder)
        context.channels["actor"].caller.first_answer.add_done_callback(self._end_probe)

    def adjust(self, spec: LineageSpec) -> None:
        if spec.budget != self._spec.budget:
            self.unaffordable = None
            self._budget.set_limit(budget_limit(spec))
        head = self._recorder.head
        self._spec, head.rounds, head.saturated = spec, spec.rounds, False
        self._changed.set()

    def shortfall(self) -> str | None:
        """How the budget holds work back."""
        if self.unaffordable is None:
            fewer = "Fewer games are open than spec.parallelism allows, so that the budget can finish them."
            # A Study's lineage has only a share, which grows when it has to.
            return fewer if self._short_of_room and self.running and not self._spec.study else None
        held = self._recorder.accounts()["unconfirmed"].usd
        budget = "its share of the Study's budget" if self._spec.study else "the budget"
        return (
            (
                f"The next call could cost ${self.unaffordable:,.4f}, and {budget} has "
                f"${self._budget.left:,.4f} left."
            )
            + ("" if self._spec.study else " Raise spec.budget.maxUsd to go on.")
            + (f" {advice(held, self._refused_at, bool(self._spec.study))}" if held else "")
        )

    async def run(self) -> Ending:
        while True:
            self._changed.clear()
            if freed := await settle(self._recorder, self._spec.settlements):
                self.unaffordable = None
                self._budget.release(freed)
            self._reap()
            self._release_held()
            self._stop_if_saturated()
            head = self._recorder.head
            work = due(head.checkpoints, head.experiment, head.rounds, thrifty=self._thrifty())
            work, waiting = self._with_trials(work)
            if not work and not self.running:
                return "complete"
            if self._spec.suspend:
                return "suspended"
            if self.unaffordable is None:
                self._fill(work, waiting)
                if self._held and not self.running:
                    raise tool_check.no_tool_calls(self._held, head.experiment.name)
            elif self.running:
                self._context.outlook.foresee([], [])
            else:
                return "budget"
            if waiting:
                self._unblock_trials(waiting)
            with suppress(TimeoutError):
                async with asyncio.timeout(CROWDED_SECONDS / 8 if waiting else None):
                    await self._changed.wait()

    async def stop(self) -> None:
        """Ends every episode where it stands. Calls in flight land first, since they are paid for."""
        self._context.outlook.foresee([], [])
        for task in self.running.values():
            task.cancel()
        await asyncio.gather(*self.running.values(), return_exceptions=True)
        self.running.clear()
        await asyncio.gather(*(channel.caller.land() for channel in self._context.channels.values()))
        await asyncio.gather(*self._finishing, return_exceptions=True)

    def _reap(self) -> None:
        for key in [key for key, task in self.running.items() if task.done()]:
            try:
                if not (task := self.running.pop(key)).cancelled():
                    task.result()
            except OutOfBudget as refusal:
                self.unaffordable = (
                    refusal.needed if refusal.needed > self._budget.left else self.unaffordable
                )
                self._started.clear()
                self._refused_at = datetime.now(UTC)

    def _with_trials(self, work: list[Work]) -> tuple[list[Work], EpisodeKey | None]:
        """Trial games take the place of the reflection that asked for them. It is returned if it runs."""
        recorder, newest = self._recorder, self._recorder.head.checkpoints[-1]
        trials = Work(newest.index, "trial", range(len(trials_of(recorder.head, recorder.unfinished))))
        attempt = EpisodeKey(newest.index, "reflection", newest.attempts + 1)
        rest = [each for each in work if each.part != "reflection"]
        played = all(trials.key(number) in recorder.finished for number in reversed(trials.numbers))
        if played or (rest == work and attempt not in self.running):
            return work, None
        return [trials, *rest], attempt if attempt in self.running else None

    def _unblock_trials(self, waiting: EpisodeKey) -> None:
        """Ends a reflection whose games get no money or no sandbox. It begins again once they are played."""
        others, now = self.running.keys() - {waiting}, time.monotonic()
        crowded = all(now - self._context.opening.get(key, now) > CROWDED_SECONDS for key in others)
        if (crowded if others else self.unaffordable is not None) and not self.running[waiting].cancelling():
            self.running[waiting].cancel()

    def _end_probe(self, _: object) -> None:
        self._probing = False
        self._changed.set()

    def _is_unproven(self) -> bool:
        return self._context.agent.needs_tools and tool_check.is_unproven(self._recorder, self._spec.rounds)

    def _release_held(self) -> None:
        if self._held and not self._is_unproven():
            for key, result in self._held.items():
                self._begin(key, self._finish(key, result))
            self._held.clear()

    def _stop_if_saturated(self) -> None:
        """Decided between a checkpoint's training games and its reflection."""
        head = self._recorder.head
        newest = head.checkpoints[-1]
        first_attempt = EpisodeKey(newest.index, "reflection", 1)
        begun = newest.attempts or first_attempt in self.running or first_attempt in self._recorder.unfinished
        undecided = self._unsaturated < newest.index < head.rounds and not begun
        if self._spec.stop_when_saturated and undecided and newest.finished("train", head.experiment):
            if has_saturated(head.checkpoints, head.experiment):
                head.rounds, head.saturated = newest.index, True
            else:
                self._unsaturated = newest.index

    def _thrifty(self) -> bool:
        """Whether the money could run out with several checkpoints half played."""
        ahead = forecast(
            self._recorder.head.checkpoints, self._context.experiment, self._recorder.head.rounds
        )
        if ahead is None:
            return False
        return self._budget.left - self._budget.largest_call < min(
            ahead.remaining_usd, (LEAD + 1) * ahead.round_usd
        )

    def _fill(self, work: list[Work], idle: EpisodeKey | None) -> None:
        running = self.running.keys() - {idle}
        slots = 0 if len(self._held) >= tool_check.GAMES else 1 if self._probing else self._spec.parallelism
        waiting = list(
            islice(chain(self._interrupted(work), self._following(work)), max(0, slots - len(running)))
        )
        opened = waiting[: self._affordable(running, waiting)]
        self._short_of_room = opened != waiting
        for key in opened:
            self._begin(key, self._see_through(key))
        ahead = 0 if self._short_of_room else min(AHEAD, slots)
        begun = [key for key in opened if key not in self._recorder.unfinished]
        self._context.outlook.foresee(begun, list(islice(self._following(work), ahead)))

    def _affordable(self, running: Iterable[EpisodeKey], waiting: list[EpisodeKey]) -> int:
        head, budget = self._recorder.head, self._budget
        costs = game_costs(head.checkpoints, head.experiment, budget.largest_call)
        return games_to_open(budget.left, costs, [*map(self._spent, running)], [*map(self._spent, waiting)])

    def _spent(self, key: EpisodeKey) -> Decimal:
        """A reflection counts as a new game: its spend says nothing of what games cost."""
        lines = ledger_of(self._recorder.unfinished.get(key, [])) if key.part != "reflection" else []
        return sum((line.usd for line in lines if line.booking == "confirmed"), Decimal(0))

    def _begin(self, key: EpisodeKey, job: Coroutine[None, None, None]) -> None:
        self.running[key] = asyncio.create_task(job, name=key.id)
        self.running[key].add_done_callback(partial(self._ended, key))

    def _ended(self, key: EpisodeKey, _: object) -> None:
        self._context.outlook.drop(key)
        self._context.episode_ended.set()
        self._changed.set()

    def _following(self, work: list[Work]) -> Iterator[EpisodeKey]:
        """The new episodes that would get the next slots. One that was interrupted may have its sandbox."""
        known = self.running, self._recorder.finished, self._recorder.unfinished
        for each in work:
            for number in each.numbers[self._started.get(each, 0) :]:
                if not any(each.key(number) in keys for keys in known):
                    yield each.key(number)
                elif number == each.numbers[passed := self._started.get(each, 0)]:
                    self._started[each] = passed + 1

    def _interrupted(self, work: list[Work]) -> list[EpisodeKey]:
        """These go first, as they hold paid work and perhaps a live sandbox. The furthest along lead."""
        parts = {(each.checkpoint, each.part) for each in work}
        idle = [key for key in self._recorder.unfinished if key not in self.running and key not in self._held]
        return sorted(
            (key for key in idle if (key.checkpoint, key.part) in parts), key=self._spent, reverse=True
        )

    async def _see_through(self, key: EpisodeKey) -> None:
        borrows = key.part == "trial" and self._slots and self._slots.locked()
        async with self._lent_slot if borrows else self._slots or nullcontext():
            result = await run_episode(self._context, key, await self._inventory(key))
        events = self._recorder.unfinished.get(key, [])
        if late := unpriced_replies(events):  # It landed as the game ended.
            terms = self._context.experiment.terms(self._recorder.head.owner(key.role))
            with about_model(FIELDS[terms.role]):
                raise unpriced_cache(terms.prices, terms.prices.lacks(late[0].reply.usage))
        if lost_tools.is_suspect(self._recorder, key, self._spec, self._context.agent):
            await lost_tools.check_server(self._context.session(key))
        if isinstance(result, GameResult) and self._is_unproven() and tool_check.is_doubtful(result, events):
            self._held[key] = result
        else:
            await self._finish(key, result)

    async def _finish(self, key: EpisodeKey, result: GameResult | ReflectionResult) -> None:
        finishing = task_to_shield(self._recorder.finish(key, result))
        self._finishing.add(finishing)
        finishing.add_done_callback(self._finishing.discard)
        await asyncio.shield(finishing)
        if key.part == "reflection":
            # Ended episodes hang in cycles of few but large objects, which Python is in no hurry to free.
            gc.collect()

    async def _inventory(self, key: EpisodeKey) -> Files:
        digest, _ = self._context.assignment(key)
        if digest not in self._inventories:
            files = await self._recorder.inventory(digest)
            self._inventories = dict([*self._inventories.items()][-LEAD - 1 :]) | {digest: files}
        return self._inventories[digest]
