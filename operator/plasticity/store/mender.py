"""Makes a damaged lineage whole again from what is left of it. It deletes no transcript."""

from contextlib import suppress

from msgspec import json

from plasticity.errors import Damaged, Stalled
from plasticity.models.ledger import merge
from plasticity.store.bookings import record_of
from plasticity.store.events import Discarded, Event
from plasticity.store.interface import Store
from plasticity.store.layout import FORMAT, Head, Keys
from plasticity.store.objects import overwrite, read_object
from plasticity.store.reader import StoredLineage
from plasticity.store.recorder import Recorder
from plasticity.store.records import EpisodeKey, EpisodeRecord, GameResult
from plasticity.store.salvage import salvage, set_aside
from plasticity.store.summary import CheckpointSummary
from plasticity.store.transcript import attributed


class Mender(Recorder):
    async def mend(self) -> list[str]:
        """Returns what it did, which is nothing if the head, the records and the journal are whole."""
        async with self._lease:
            notes = await self._store.do(lambda: _restore_head(self._store.store, self._keys))
            await self._shut_out()
            stored = self._stored()
            journal = await self._store.do(stored.journal)
            if journal.index.start > self.head.journal_start and not notes:
                notes.append(f"{self._keys.head} was an old copy, and was brought up to date.")
            records = await self._store.do(lambda: self._all_records(stored, notes))
            self._add_up(records)
            saved = salvage(journal, lambda key, _: key not in records)
            notes += saved.notes(journal)
            await self._store.do(lambda: self._reopen(stored, records, saved.episodes, notes))
            if notes:
                self._add_up(records, checked=False)
                self.head.format, self.head.repairs = FORMAT, self.head.repairs + notes
                # The head first, since the new journal leaves out whatever has a record.
                await self._save_head(lambda: journal.start)
                await self._rewrite(journal, saved.episodes)
                await self.save()
            return notes

    def _all_records(self, stored: StoredLineage, notes: list[str]) -> dict[EpisodeKey, EpisodeRecord]:
        """A record follows from its transcript."""
        records = {record.key: record for record in stored.head.recent}
        for digest in stored.head.batches:
            try:
                records |= {record.key: record for record in stored.batch(digest)}
            except Damaged as damage:
                notes.append(f"{damage.fault}, so its records were made again from their transcripts.")
        for key, digest, events in stored.transcripts(self._keys, lambda key: key not in records):
            records[key] = record_of(key, attributed(events, self.head.payer(key)), digest)
            self._note_served(key, events)
        return records

    def _add_up(self, records: dict[EpisodeKey, EpisodeRecord], *, checked: bool = True) -> None:
        head, games = self.head, 2 * self.head.experiment.gate_games

        def in_order(key: EpisodeKey) -> tuple[int, float, str]:
            step = (
                key.number // games + 1.5 if key.part == "gate" else key.number * (key.part == "reflection")
            )
            return key.checkpoint, step, key.id

        before, head.checkpoints = head.checkpoints, [CheckpointSummary(0, head.checkpoints[0].inventory)]
        head.batches, head.recent = [], [records[key] for key in sorted(records, key=in_order)]
        for record in head.recent:
            if record.key.checkpoint >= len(head.checkpoints):
                raise _beyond_repair(self._keys)
            self._add_record(head.checkpoints, record, head.experiment)
        if checked and _calls(head.checkpoints) < _calls(before):
            raise _beyond_repair(self._keys)

    def _reopen(
        self,
        stored: StoredLineage,
        records: dict[EpisodeKey, EpisodeRecord],
        episodes: dict[EpisodeKey, list[Event]],
        notes: list[str],
    ) -> None:
        """A training game that the next reflection must read, and cannot, is played again."""
        newest = self.head.checkpoints[-1].index
        for key in [key for key in records if key.is_read and key.checkpoint == newest < self.head.rounds]:
            try:
                stored.events(key, records[key].transcript)
            except Damaged as damage:
                notes.append(
                    f"{damage.fault}, so that game, which had scored {_score(records[key])}, is played again."
                )
                episodes[key] = set_aside(records.pop(key).ledger)
                for reflection in (each for each in episodes if each.part == "reflection"):
                    episodes[reflection].append(Discarded("one of its training games was lost"))


def _score(record: EpisodeRecord) -> str:
    return f"{record.result.score:g}" if isinstance(record.result, GameResult) else "nothing"


def _calls(checkpoints: list[CheckpointSummary]) -> int:
    return sum(spend.calls for spend in merge(each.accounts for each in checkpoints).values())


def _beyond_repair(keys: Keys) -> Stalled:
    return Stalled(
        "StoreDamaged",
        f"Some episodes of {keys.name} have lost both their record and their transcript. Restore records/ "
        "or transcripts/ from a copy of the store, or go on under another name with spec.startFrom.",
    )


def _restore_head(store: Store, keys: Keys) -> list[str]:
    try:
        StoredLineage.open(store, keys.name)
    except Damaged as damage:
        for spare in reversed(store.keys(keys.spares)):
            with suppress(Damaged):
                overwrite(store, keys.head, json.encode(read_object(store, spare, Head)))
                return [f"{damage.fault}, so it was made again from its spare and the transcripts."]
        raise Stalled(
            "StoreDamaged",
            f"{damage.fault}, and it has no spare. Restore it from a copy of the store, however old, and "
            "repair again.",
        ) from None
    return []
