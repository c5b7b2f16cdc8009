"""The writer of one log for all unfinished episodes of a lineage, or of a judge, in numbered segments.

A segment is created only if its number is free, so of two runners only one can write the next.
"""

import asyncio
import secrets
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from msgspec import json

from plasticity.models.ledger import Payer
from plasticity.shielding import task_to_shield
from plasticity.store.bookings import is_in_flight, ledger_of
from plasticity.store.events import CallLost, Event
from plasticity.store.interface import Conflict
from plasticity.store.layout import Index, Keys, OpenEpisode, Segment, seal
from plasticity.store.lease import TakenOver
from plasticity.store.objects import overwrite
from plasticity.store.patient_store import PatientStore
from plasticity.store.records import EpisodeKey
from plasticity.store.stored_journal import StoredJournal, read_index, segment_numbers
from plasticity.store.transcript import attributed

PAUSE_SECONDS_PER_EPISODE, LONGEST_PAUSE_SECONDS = 0.002, 0.03
"""Between two writes, so that more episodes share the second. A write costs half as much CPU as a call."""
ENOUGH_COMPANY = 2 / 3
"""The pause ends once this share of the open episodes has something to write."""


class Journal:
    def __init__(self, store: PatientStore, keys: Keys, payer: Callable[[EpisodeKey], Payer]) -> None:
        self.unfinished: dict[EpisodeKey, list[Event]] = {}
        self._store, self._keys, self._payer = store, keys, payer
        self._writer = secrets.token_hex(8)
        self._next_number = 0
        self._first_segment: dict[EpisodeKey, int] = {}
        self._clearable: list[int] = []
        """Segments with entries. Fences stay for ever, or the runner that one stopped could write again."""
        self._unwritten: list[tuple[EpisodeKey, Event]] = []
        self._appended = self._durable = 0
        self._writing: asyncio.Task[None] | None = None
        self._has_company, self._last_write = asyncio.Event(), 0.0
        self._written: Counter[EpisodeKey] = Counter()
        self._index, self._indexing = Index(), asyncio.Lock()
        self._indexed: dict[EpisodeKey, OpenEpisode] = {}
        self._index_version: str | None = None

    def note(self, key: EpisodeKey, event: Event) -> None:
        [event] = attributed([event], self._payer(key))
        self._first_segment.setdefault(key, self._next_number)
        self.unfinished.setdefault(key, []).append(event)
        self._unwritten.append((key, event))
        self._appended += 1

    async def flush(self) -> None:
        """Returns once all that was noted is durable. Callers that wait together share one write."""
        target = self._appended
        while self._durable < target:
            if len(dict(self._unwritten)) >= ENOUGH_COMPANY * len(self.unfinished):
                self._has_company.set()
            self._writing = self._writing or task_to_shield(self._commit())
            await asyncio.shield(self._writing)

    @property
    def _first_needed(self) -> int:
        return min(self._first_segment.values(), default=self._next_number)

    async def _fence(self, cleared: Callable[[], Awaitable[int]]) -> None:
        """Takes the number that an earlier runner would write next. `cleared` says how far it has deleted."""
        while True:
            numbers = await self._store.do(lambda: segment_numbers(self._store.store, self._keys))
            index = await self._store.do(lambda: read_index(self._store.store, self._keys))
            self._next_number = max(await cleared(), index.end, max(numbers, default=-1) + 1)
            with suppress(Conflict):
                await self._write([])
                if await cleared() < self._next_number:  # Or else the fence fell in a gap.
                    return

    def _adopt(self, journal: StoredJournal, unfinished: dict[EpisodeKey, list[Event]]) -> None:
        """Goes on from what an earlier runner left."""
        self._clearable = [number for number, segment in journal.segments.items() if segment.entries]
        self.unfinished, self._first_segment = unfinished, dict.fromkeys(unfinished, journal.start)
        self._written = Counter({key: len(events) for key, events in unfinished.items()})
        for key, events in unfinished.items():
            if is_in_flight(events):
                self.note(key, CallLost("interrupted", maybe_billed=True))

    async def _rewrite(self, journal: StoredJournal, unfinished: dict[EpisodeKey, list[Event]]) -> None:
        """Puts these episodes in the place of a damaged journal, in one write."""
        start = self._next_number
        unfinished = {key: attributed(events, self._payer(key)) for key, events in unfinished.items()}
        entries = [(key, event) for key, events in unfinished.items() for event in events]
        try:
            await self._write(entries, whole=True)
        except Conflict:
            raise TakenOver from None
        self._adopt(replace(journal, start=start), unfinished)
        self._clearable += [*journal.holes, start]

    async def _put_transcript(self, key: EpisodeKey) -> str:
        digest, data = await asyncio.to_thread(seal, self.unfinished.get(key, []))
        await self._put_over(self._keys.transcript(key, digest), data)
        return digest

    def _forget(self, key: EpisodeKey) -> None:
        self.unfinished.pop(key, None)
        self._first_segment.pop(key, None)
        self._indexed.pop(key, None)
        del self._written[key]

    async def _clear_before(self, number: int) -> None:
        """The index is written first, so that no reader takes what was cleared for lost."""
        async with self._indexing:
            episodes = [self._open_episode(key) for key in self.unfinished if self._written[key]]
            if (index := Index(max(number, self._index.start), self._next_number, episodes)) != self._index:
                await self._store.do(partial(self._put_index, index))
                self._index, self._indexed = index, {each.key: each for each in episodes}
        old = [self._keys.segment(earlier) for earlier in self._clearable if earlier < number]
        self._clearable = [later for later in self._clearable if later >= number]
        if old:
            await self._store.do(lambda: self._store.store.delete(old))

    def _open_episode(self, key: EpisodeKey) -> OpenEpisode:
        if (known := self._indexed.get(key)) and known.events == self._written[key]:
            return known
        events = self.unfinished[key][: self._written[key]]
        return OpenEpisode(
            key, self._first_segment[key], len(events), ledger_of(events), is_in_flight(events)
        )

    def _put_index(self, index: Index) -> None:
        store, data = self._store.store, seal([index])[1]
        while True:
            try:
                self._index_version = store.put(self._keys.index, data, expected=self._index_version)
                return
            except Conflict:
                self._index_version = stored.version if (stored := store.get(self._keys.index)) else None
            if read_index(store, self._keys).end > index.end:
                raise TakenOver

    async def _put_once(self, key: str, data: bytes) -> None:
        with suppress(Conflict):  # An earlier writer got there first, with the same facts.
            await self._store.put(key, data, expected=None)

    async def _put_over(self, key: str, data: bytes) -> None:
        """Where a key names its content, other bytes there are torn, or packed by another release."""
        try:
            await self._store.put(key, data, expected=None)
        except Conflict:
            with suppress(Conflict):
                await self._store.do(lambda: overwrite(self._store.store, key, data))

    async def _wait_for_company(self) -> None:
        pause = min(PAUSE_SECONDS_PER_EPISODE * len(self.unfinished), LONGEST_PAUSE_SECONDS)
        if (left := self._last_write + pause - time.monotonic()) > 0:
            timer = asyncio.get_running_loop().call_later(left, self._has_company.set)
            await self._has_company.wait()
            timer.cancel()
        self._has_company.clear()
        self._last_write = time.monotonic()

    async def _commit(self) -> None:
        await self._wait_for_company()
        entries, self._unwritten = self._unwritten, []
        try:
            await self._write(entries)
        except Conflict:
            # The failed task stays in place, so every later flush fails too.
            raise TakenOver from None
        self._clearable.append(self._next_number - 1)
        self._durable += len(entries)
        self._written.update(key for key, _ in entries)
        self._writing = None

    async def _write(self, entries: list[tuple[EpisodeKey, Event]], *, whole: bool = False) -> None:
        data = json.encode(Segment(self._writer, entries, whole))
        await self._store.put(self._keys.segment(self._next_number), data, expected=None)
        self._next_number += 1
