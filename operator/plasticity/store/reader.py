"""Reads a lineage from its store, checking each object against the hash that names it."""

import hashlib
import re
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from msgspec import Struct, ValidationError, json
from msgspec.structs import replace

from plasticity.errors import BadInput, Damaged
from plasticity.files import Files
from plasticity.inventory import contents
from plasticity.store.events import Event
from plasticity.store.interface import Store, Stored
from plasticity.store.layout import FORMAT, HEAD, Head, Keys, Segment
from plasticity.store.objects import READERS, decoding, fetch, unpacked, unsealed
from plasticity.store.records import EpisodeKey, EpisodeRecord
from plasticity.store.stored_journal import StoredJournal
from plasticity.store.transcript import attributed

NAME = r"[a-z0-9][-a-z0-9.]*"
TOMBSTONE = b'{"format":2,"deleted":true}'
"""Stands in the head's place while a lineage is deleted."""
_EVENTS: json.Decoder[Event] = json.Decoder(Event)
_RECORDS = json.Decoder(EpisodeRecord)


class _Versioned(Struct):
    format: int
    served_model: str | None = None
    """Format 1 had one for all roles."""


def decode_head(key: str, data: bytes) -> Head:
    if data == TOMBSTONE:
        name = key.partition("/")[0]
        raise BadInput("HalfDeleted", f"{name} is half deleted. Run `plasticity delete` again to finish.")
    with decoding(key):
        if (found := json.decode(data, type=_Versioned)).format > FORMAT:
            raise BadInput("NewerStore", f"{key} has format {found.format}, which needs a newer Plasticity")
        head = json.decode(data, type=Head)
    return replace(head, served_models={"actor": found.served_model}) if found.served_model else head


def find_head(store: Store, name: str) -> Head | None:
    key = Keys(name).head
    return decode_head(key, stored.data) if (stored := store.get(key)) else None


def refuse_if_headless(store: Store, keys: Keys) -> None:
    """A lineage that has lost its head is not a name that is free."""
    segments = StoredJournal.read(store, keys, lambda: None).segments.values()
    if any(each.entries for each in segments) or store.keys(keys.spares) or store.keys(keys.transcripts):
        fetch(store, keys.head)


def transcript_names(store: Store, keys: Keys) -> Iterator[tuple[EpisodeKey, str]]:
    for name in store.keys(keys.transcripts):
        with suppress(ValueError, ValidationError):  # Someone else's file.
            yield EpisodeKey.of(name.removeprefix(keys.transcripts).partition(".")[0]), name


def _stored_head(store: Store, name: str) -> Stored | None:
    return store.get(Keys(name).head) if re.fullmatch(NAME, name) else None


def unknown_lineage(store: Store, name: str) -> BadInput:
    """What to tell someone who has named the wrong lineage, or the wrong store."""
    if store.get(HEAD):
        hint = "It is one lineage's own folder: the store is the folder above it."
    elif name.endswith((".yaml", ".yml")):
        hint = "Give the manifest's metadata.name, and not its file."
    elif held := ", ".join(islice((each for each in store.folders()[:100] if _stored_head(store, each)), 20)):
        hint = f"No Study of that name has begun either. It has: {held}"
    else:
        hint = "Nothing has run there. Go to the folder in which you ran it, or give --store or -n."
    return BadInput("UnknownLineage", f"{store.location} has no lineage {name!r}. {hint}")


@dataclass
class StoredLineage:
    store: Store
    keys: Keys
    head: Head

    @classmethod
    def open(cls, store: Store, name: str) -> "StoredLineage":
        keys = Keys(name)
        stored = _stored_head(store, name)
        if stored is None:
            if re.fullmatch(NAME, name):
                refuse_if_headless(store, keys)
            raise unknown_lineage(store, name)
        return cls(store, keys, decode_head(keys.head, stored.data))

    def reload(self) -> Head:
        self.head = decode_head(self.keys.head, fetch(self.store, self.keys.head))
        return self.head

    def records(self) -> Iterator[EpisodeRecord]:
        """Every finished episode, in the order that they ended."""
        with ThreadPoolExecutor(READERS) as pool:
            for batch in pool.map(self.batch, self.head.batches):
                yield from batch
        yield from self.recent()

    def recent(self) -> list[EpisodeRecord]:
        return list(map(self._attributed, self.head.recent))

    def batch(self, digest: str) -> list[EpisodeRecord]:
        lines = unsealed(self.store, self.keys.batch(digest), digest)
        return list(map(self._attributed, _RECORDS.decode_lines(lines)))

    def events(self, key: EpisodeKey, digest: str) -> list[Event]:
        return attributed(self.events_in(self.keys, key, digest), self.head.payer(key))

    def events_in(self, keys: Keys, key: EpisodeKey, digest: str) -> list[Event]:
        return _EVENTS.decode_lines(unsealed(self.store, keys.transcript(key, digest), digest))

    def transcripts(
        self, keys: Keys, wanted: Callable[[EpisodeKey], bool]
    ) -> Iterator[tuple[EpisodeKey, str, list[Event]]]:
        """Those that are whole, with their hashes, whether or not a record names them."""
        for key, name in transcript_names(self.store, keys):
            if wanted(key):
                with suppress(Damaged):
                    digest = hashlib.sha256(lines := unpacked(self.store, name)).hexdigest()
                    if name == keys.transcript(key, digest):
                        yield key, digest, _EVENTS.decode_lines(lines)

    def inventory(self, digest: str) -> Files:
        key = self.keys.inventory(digest)
        with decoding(key):
            files = contents.unpack(fetch(self.store, key))
        if contents.digest(files) != digest:
            raise Damaged(key, "does not match its hash")
        return files

    def inventory_at(self, checkpoint: int | None) -> Files:
        """None stands for the latest."""
        checkpoints = self.head.checkpoints
        if checkpoint is not None and not 0 <= checkpoint < len(checkpoints):
            message = f"{self.keys.name} has checkpoints 0 to {len(checkpoints) - 1}, not {checkpoint}"
            raise BadInput("UnknownCheckpoint", message)
        return self.inventory(checkpoints[-1 if checkpoint is None else checkpoint].inventory)

    def journal(self, known: Mapping[int, Segment] = {}) -> StoredJournal:
        """It renews `head` after the segments are read, so no episode is missed or seen twice."""
        return StoredJournal.read(self.store, self.keys, lambda: self.reload().journal_start, known)

    def whole_journal(self, known: Mapping[int, Segment] = {}) -> StoredJournal:
        journal = self.journal(known)
        if journal.index.start > self.head.journal_start:
            raise Damaged(self.keys.head, "is older than its journal")
        journal.check()
        return journal

    def unfinished(self) -> dict[EpisodeKey, list[Event]]:
        """Episodes that are in the journal alone."""
        journal = self.whole_journal()
        if not any(segment.entries for segment in journal.segments.values()):
            return {}
        finished = {record.key for record in self.records()}
        return journal.episodes(lambda key, _: key not in finished, self.head.payer)

    def _attributed(self, record: EpisodeRecord) -> EpisodeRecord:
        if all(line.model for line in record.ledger):
            return record
        return replace(record, ledger=attributed(record.ledger, self.head.payer(record.key)))
