"""Audits a stored lineage: it works every figure out again from the transcripts."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import chain, groupby
from operator import attrgetter, itemgetter

from msgspec.structs import asdict

from plasticity.episodes.catalog import episodes_of
from plasticity.errors import Damaged, Stalled
from plasticity.games.cores import usable_cores
from plasticity.games.interface import OpponentFailed
from plasticity.inventory import contents
from plasticity.protocol.evidence import episodes_shown
from plasticity.protocol.gate import summarise
from plasticity.protocol.presets import preset_of
from plasticity.protocol.settlements import faults, lost_calls
from plasticity.protocol.setups import setup_of
from plasticity.store.bookings import as_priced, record_of
from plasticity.store.decisions import reuse_in
from plasticity.store.events import Event, Replied
from plasticity.store.objects import READERS
from plasticity.store.reader import StoredLineage
from plasticity.store.records import EpisodeKey, EpisodeRecord, GameResult, ReflectionResult, TrialGame
from plasticity.store.shelf import damaged_parts
from plasticity.store.transcript import trials_in


@dataclass
class Audit:
    games: int = 0
    reflections: int = 0
    calls: int = 0
    inventories: int = 0
    problems: list[str] = field(default_factory=list)


async def verify(lineage: StoredLineage) -> Audit:
    audit = Audit()
    try:
        unfinished = lineage.unfinished()
        records = list(lineage.records())
        audit.problems += faults(lineage.head.settlements, lost_calls(records, unfinished))
        auditor = _Auditor(lineage, records, unfinished)
        await auditor.check(audit)
        for key, events in unfinished.items():
            audit.problems += [f"{key.id}: {problem}" for problem in auditor.check_prices(key, events)]
            # A runner clears an episode's scratch when it ends, which it may have done meanwhile.
            damaged = damaged_parts(lineage, key, events, finished=False)
            audit.problems += damaged if damaged and key in lineage.unfinished() else []
    except Damaged as damage:
        audit.problems.append(str(damage))
    except OpponentFailed as failure:
        raise Stalled("OpponentFailed", f"The games could not be replayed: {failure}") from failure
    return audit


class _Auditor:
    def __init__(
        self,
        lineage: StoredLineage,
        records: list[EpisodeRecord],
        unfinished: Mapping[EpisodeKey, Sequence[Event]],
    ) -> None:
        self._lineage, self._head, self._records = lineage, lineage.head, records
        self._experiment = lineage.head.experiment
        self._preset = preset_of(lineage)
        self._episodes = episodes_of(self._preset)
        self._inventory = lru_cache(4)(lineage.inventory)
        self._transcripts = {record.key: record.transcript for record in records}
        self._candidates = {
            record.key: record.result.inventory
            for record in records
            if isinstance(record.result, ReflectionResult) and record.result.inventory
        }
        asked = {
            each.key: each.result.trials for each in records if isinstance(each.result, ReflectionResult)
        }
        asked = {key: trials_in(events) for key, events in unfinished.items()} | asked
        self._trials: dict[EpisodeKey, TrialGame] = {
            EpisodeKey(checkpoint, "trial", number): trial
            for checkpoint, attempts in groupby(
                sorted(asked, key=attrgetter("checkpoint", "number")), attrgetter("checkpoint")
            )
            for number, trial in enumerate(trial for attempt in attempts for trial in asked[attempt])
        }

    async def check(self, audit: Audit) -> None:
        audit.problems += self._check_totals()
        digests = {checkpoint.inventory for checkpoint in self._head.checkpoints}
        digests.update(self._candidates.values(), (trial.inventory for trial in self._trials.values()))
        audit.inventories = len(digests)
        for digest in sorted(digests):
            try:
                self._lineage.inventory(digest)
            except Damaged as damage:
                audit.problems.append(str(damage))
        for record in self._records:
            audit.games += isinstance(record.result, GameResult)
            audit.reflections += isinstance(record.result, ReflectionResult)
            audit.calls += len(record.ledger)
        try:
            audit.problems += await self._check_records()
        finally:
            await self._episodes.environment.close()

    def check_prices(self, key: EpisodeKey, events: Sequence[Event]) -> Iterator[str]:
        served, prices = self._head.known_models(key.role), self._experiment.terms(key.role).prices
        for number, replied in enumerate(
            (each for each in as_priced(events) if isinstance(each, Replied)), 1
        ):
            if replied.usd != (due := replied.cost_at(prices)):
                yield f"reply {number} is booked at ${replied.usd}, but its tokens cost ${due}"
            if not replied.set_aside and served and replied.reply.model not in served:
                yield f"reply {number} came from another model, {replied.reply.model}"

    async def _check_records(self) -> list[str]:
        """A few at a time, to bound memory. A replay may need a process, so each core gets one."""
        waiting, found = enumerate(self._records), list[tuple[int, str]]()
        replays = asyncio.Semaphore(usable_cores(READERS))

        async def work() -> None:
            for place, record in waiting:
                read = partial(self._lineage.events, record.key, record.transcript)
                try:
                    events = await asyncio.get_running_loop().run_in_executor(pool, read)
                except Damaged as damage:
                    problems = [str(damage)]
                else:
                    async with replays:
                        problems = await self._check(record, events)
                found.extend((place, f"{record.key.id}: {problem}") for problem in problems)

        with ThreadPoolExecutor(READERS) as pool:
            await asyncio.gather(*(work() for _ in range(READERS)))
        return [problem for _, problem in sorted(found, key=itemgetter(0))]

    def _check_totals(self) -> Iterator[str]:
        for key, count in Counter(record.key for record in self._records).items():
            if count > 1:
                yield f"{key.id}: it is counted {count} times"
        origin = self._experiment.origin
        first = origin.inventory if origin else contents.digest(contents.empty_inventory())
        if self._head.checkpoints[0].inventory != first:
            yield "checkpoint 0 does not have the inventory that the lineage started from"
        try:
            if (
                summarise(self._head.checkpoints[0].inventory, self._records, self._head.experiment)
                != self._head.checkpoints
            ):
                yield "the checkpoints' scores, costs or inventories are not what the records add up to"
        except IndexError:
            yield "a record belongs to a checkpoint that no reflection led to"

    async def _check(self, record: EpisodeRecord, events: list[Event]) -> list[str]:
        told = asdict(record_of(record.key, events, record.transcript))
        problems = [
            f"its {part} differs from its transcript" for part in told if told[part] != getattr(record, part)
        ]
        problems += self.check_prices(record.key, events)
        problems += damaged_parts(self._lineage, record.key, events, finished=True)
        key, result = record.key, record.result
        began_with = result.inventory if isinstance(result, GameResult) else result.parent
        if began_with != self._inventory_due(key):
            problems.append("it did not have its checkpoint's inventory")
        if isinstance(result, GameResult):
            problems += await self._check_game(key, result, events)
        else:
            problems += self._check_evidence(key, result)
            problems += ["its trial games are not those that it asked for"] * (
                result.trials != trials_in(events)
            )
        return problems

    def _inventory_due(self, key: EpisodeKey) -> str | None:
        if key.part == "trial":
            return self._trials[key].inventory if key in self._trials else None
        if key.part == "gate" and key.number % 2 and (games := 2 * self._experiment.gate_games):
            return self._candidates.get(EpisodeKey(key.checkpoint, "reflection", key.number // games + 1))
        return next((each.inventory for each in self._head.checkpoints if each.index == key.checkpoint), None)

    async def _check_game(self, key: EpisodeKey, result: GameResult, events: Sequence[Event]) -> list[str]:
        setup = result.setup
        if key in self._trials and key.number < self._experiment.trial_games:
            key = EpisodeKey(key.checkpoint, "train", self._trials[key].game)
        planned = key.part == "gate" or key.number < self._experiment.games(key.checkpoint, setup.split)
        if (
            key.part in ("reflection", "trial")
            or not planned
            or setup != setup_of(self._experiment, self._preset, key)
        ):
            return ["it is not the game that the experiment calls for"]
        if problem := await self._episodes.audit(result, events):
            return [problem]
        if self._episodes.records_reuse:
            with suppress(Damaged):  # An inventory is reported once, not for each game.
                if result.reuse != reuse_in(events, result, self._inventory(result.inventory)):
                    return ["its reuse is not what its execution evidence shows"]
        return []

    def _check_evidence(self, key: EpisodeKey, result: ReflectionResult) -> list[str]:
        allowed = chain(*episodes_shown(self._experiment, key))
        if result.evidence != {earlier.id: self._transcripts.get(earlier) for earlier in allowed}:
            return ["its evidence is not exactly its checkpoint's training games and earlier attempts"]
        return []
