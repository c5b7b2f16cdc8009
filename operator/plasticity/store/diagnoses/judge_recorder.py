"""The one writer of a judge's records. It needs no head, as a record is written once."""

from plasticity.models.ledger import Accounts, book, merge
from plasticity.store.bookings import landed_calls, ledger_of
from plasticity.store.diagnoses.records import (
    DiagnosisRecord,
    Judge,
    Verdict,
    judge_key,
    judge_keys,
    record_key,
)
from plasticity.store.diagnoses.stored import StoredDiagnosis
from plasticity.store.journal import Journal
from plasticity.store.layout import seal
from plasticity.store.patient_store import PatientStore
from plasticity.store.reader import StoredLineage
from plasticity.store.records import EpisodeKey
from plasticity.store.transcript import models_served


class DiagnosisRecorder(Journal):
    def __init__(
        self, store: PatientStore, lineage: StoredLineage, judge: Judge, max_output_tokens: int
    ) -> None:
        super().__init__(store, judge_keys(lineage.keys.name, judge.id), lambda _: judge.payer)
        self.prices, self.max_output_tokens = judge.prices, max_output_tokens
        self.served_model: str | None = None
        self.latest: dict[EpisodeKey, DiagnosisRecord] = {}
        self._lineage, self._judge = lineage, judge
        self._recorded: Accounts = {}

    async def take_over(self, *, repriced: bool) -> None:
        """Shuts any earlier writer out of the journal, and loads what it left.

        `repriced` says that the judge has gained a price that it began without.
        """
        # The judge first, so that no call can be paid for that a reader would not find.
        put = self._put_over if repriced else self._put_once
        for name in (judge_key(self._lineage.keys.name, self._judge.id), f"{self._keys.spares}judge.json.gz"):
            await put(name, seal([self._judge])[1])
        await self._fence(lambda: self._store.do(lambda: self._read().journal_end))
        stored = await self._store.do(self._read)
        self.latest = stored.latest()
        self._adopt(stored.journal, stored.unfinished)
        book(self._recorded, (line for record in stored.records for line in record.ledger), "diagnosis")
        served = [record.served_model for record in stored.records]
        served += [model for events in self.unfinished.values() for model in models_served(events)]
        self.served_model = next(filter(None, served), None)
        self._store.holds_paid_work = True

    async def flush(self) -> None:
        await super().flush()
        await self._clear_before(self._first_needed)

    async def finish(self, key: EpisodeKey, verdict: Verdict) -> None:
        await self.flush()
        ledger, end = ledger_of(self.unfinished.get(key, [])), self._next_number
        number = self.latest[key].number + 1 if key in self.latest else 1
        digest = await self._put_transcript(key)
        record = DiagnosisRecord(key, number, verdict, ledger, self.served_model, digest, end)
        await self._put_once(record_key(self._keys, key, number), seal([record])[1])
        book(self._recorded, ledger, "diagnosis")
        self.latest[key] = record
        self._forget(key)
        await self._clear_before(self._first_needed)

    def accounts(self) -> Accounts:
        """All that this judge has cost, less the calls in flight."""
        accounts = merge([self._recorded])
        for events in self.unfinished.values():
            book(accounts, landed_calls(events), "diagnosis")
        return accounts

    def _read(self) -> StoredDiagnosis:
        return StoredDiagnosis.read(self._lineage, self._judge)
