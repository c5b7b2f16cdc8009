"""The one writer of a lineage: it journals events, and turns ended episodes into records."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from msgspec import json
from msgspec.structs import replace

from plasticity.files import Files
from plasticity.inventory import contents
from plasticity.models.ledger import Accounts, Role
from plasticity.store.bookings import accounts_so_far, ledger_of, record_of
from plasticity.store.events import Ended, Event
from plasticity.store.interface import Conflict
from plasticity.store.journal import Journal
from plasticity.store.layout import FORMAT, Head, Keys, seal
from plasticity.store.lease import Lease, TakenOver
from plasticity.store.patient_store import PatientStore
from plasticity.store.reader import StoredLineage, decode_head, refuse_if_headless
from plasticity.store.records import EpisodeKey, EpisodeRecord, Experiment, GameResult, ReflectionResult
from plasticity.store.summary import CheckpointSummary
from plasticity.store.transcript import models_served

BATCH_RECORDS = 32
RECENT_BYTES = 1 << 19

Settle = Callable[[Head | None], Awaitable[tuple[Experiment, Files]]]
"""Gives the experiment and, for a new lineage, its first inventory."""

AddRecord = Callable[[list[CheckpointSummary], EpisodeRecord, Experiment], None]
"""Counts a finished episode, and begins the next checkpoint when that is due."""


class Recorder(Journal):
    head: Head

    def __init__(self, store: PatientStore, name: str, seat: str | None, add_record: AddRecord) -> None:
        super().__init__(store, Keys(name), lambda key: self.head.payer(key))
        self.finished: dict[EpisodeKey, str] = {}
        """The hash of each finished episode's transcript."""
        self._add_record = add_record
        self._lease = Lease(store, self._keys.lease, seat)
        self._head_version: str | None = None
        self._saved = b""

    async def take_over(self, settle: Settle, rounds: int) -> None:
        """Becomes the lineage's writer. `settle` is given the lineage so far, if any money is at stake."""
        await self._read_head()  # A store that cannot be read is refused before anything is written to it.
        await self._lease.acquire()
        try:
            await self._shut_out()
            if await self._load():
                await self._tidy()
                self.head.experiment, _ = await settle(self.head)
            else:
                await self._begin(*await settle(None), rounds)
            self.head.format, self.head.state, self.head.rounds = FORMAT, "running", rounds
            await self.save()
            spare = f"{self._keys.spares}{self._next_number:012d}.json.gz"
            await self._put_once(spare, seal([self.head])[1])
        except Exception:
            await self._lease.release()
            raise
        self._store.holds_paid_work = True

    async def finish(self, key: EpisodeKey, result: GameResult | ReflectionResult) -> None:
        self.note(key, Ended(result))
        await self.flush()
        self._archive(key, await self._put_transcript(key))

    async def put_inventory(self, files: Files) -> str:
        digest = contents.digest(files)
        await self._put_over(self._keys.inventory(digest), contents.pack(files))
        return digest

    async def inventory(self, digest: str) -> Files:
        return await self._store.do(lambda: self._stored().inventory(digest))

    async def finished_events(self, key: EpisodeKey) -> list[Event]:
        return await self._store.do(lambda: self._stored().events(key, self.finished[key]))

    async def records(self) -> list[EpisodeRecord]:
        stored = self._stored()
        return await self._store.do(lambda: list(stored.records()))

    def accounts(self) -> Accounts:
        return accounts_so_far(self.head, self.unfinished)

    async def save(self) -> None:
        """Brings the store up to date. Only one call may be under way."""
        await self.flush()
        await self._lease.renew()
        await self._save_head(lambda: self._first_needed)
        await self._clear_before(self.head.journal_start)

    async def _save_head(self, journal_start: Callable[[], int]) -> None:
        head = self.head
        while len(head.recent) >= BATCH_RECORDS or len(json.encode(head.recent)) > RECENT_BYTES:
            batch = head.recent[:BATCH_RECORDS]
            digest, data = seal(batch)
            await self._put_over(self._keys.batch(digest), data)
            head.batches.append(digest)
            del head.recent[: len(batch)]
        head.journal_start = journal_start()
        try:
            await self._write_head(head)
        except Conflict:
            raise TakenOver from None

    async def release(self) -> None:
        await self._lease.release()

    async def _shut_out(self) -> None:
        """Shuts any earlier runner out of the journal, then out of the head."""
        while True:
            await self._fence(self._read_head)
            if not self._saved:
                return None
            self.head.writer = self._writer
            with suppress(Conflict):
                # Nothing else of it changes yet: a refused manifest leaves it to the release that wrote it.
                return await self._write_head(json.decode(self._saved) | {"writer": self._writer})

    async def _load(self) -> bool:
        """Returns whether anything has been paid for."""
        if not self._saved:
            return False
        self.finished = {record.key: record.transcript for record in await self.records()}
        journal = await self._store.do(self._stored().whole_journal)
        self._adopt(journal, journal.episodes(lambda key, _: key not in self.finished, self.head.payer))
        return bool(self.finished) or any(map(ledger_of, self.unfinished.values()))

    async def _begin(self, experiment: Experiment, inventory: Files, rounds: int) -> None:
        first = CheckpointSummary(0, await self.put_inventory(inventory))
        self.head = Head(FORMAT, self._writer, experiment, [first], rounds)
        for key in list(self.unfinished):
            self._forget(key)

    async def _tidy(self) -> None:
        """Completes what a runner that died left half done."""
        ended = [key for key, events in self.unfinished.items() if isinstance(events[-1], Ended)]
        # A reflection may have been shown one under its hash, which another release's encoding would change.
        found = partial(self._stored().transcripts, self._keys, ended.__contains__)
        sealed = await self._store.do(lambda: {key: digest for key, digest, _ in found()}) if ended else {}
        for key, events in self.unfinished.items():
            self._note_served(key, events)
        for key in ended:
            self._archive(key, sealed.get(key) or await self._put_transcript(key))

    def _note_served(self, key: EpisodeKey, events: list[Event]) -> None:
        for model in models_served(events):
            self.head.served_models.setdefault(self.head.owner(key.role), model)

    def _archive(self, key: EpisodeKey, digest: str) -> None:
        record = record_of(key, self.unfinished[key], digest)
        self._add_record(self.head.checkpoints, record, self.head.experiment)
        self.head.recent.append(record)
        self.finished[key] = digest
        self._forget(key)

    async def _read_head(self) -> int:
        """Returns where its journal starts."""
        stored = await self._store.do(lambda: self._store.store.get(self._keys.head))
        self._saved, self._head_version = stored or (b"", None)
        if not stored:
            await self._store.do(lambda: refuse_if_headless(self._store.store, self._keys))
            return 0
        self.head = decode_head(self._keys.head, stored.data)
        return self.head.journal_start

    async def _write_head(self, head: object) -> None:
        if (data := json.encode(head)) != self._saved:
            self._head_version = await self._store.put(self._keys.head, data, expected=self._head_version)
            self._saved = data

    def _stored(self) -> StoredLineage:
        head = replace(self.head, batches=list(self.head.batches), recent=list(self.head.recent))
        return StoredLineage(self._store.store, self._keys, head)


class RoleBooks:
    """The books of a `Caller`, for a role that has a model of its own."""

    def __init__(self, recorder: Recorder, role: Role) -> None:
        self._head, self._role = recorder.head, role
        self.note, self.flush = recorder.note, recorder.flush
        terms = recorder.head.experiment.terms(role)
        self.prices, self.max_output_tokens = terms.prices, terms.max_output_tokens

    @property
    def served_model(self) -> str | None:
        return self._head.served_models.get(self._role)

    @served_model.setter
    def served_model(self, model: str | None) -> None:
        self._head.served_models |= {self._role: model} if model else {}
