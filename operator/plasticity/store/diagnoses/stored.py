"""Reads what each judge has made of a lineage."""

import re
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from msgspec.structs import replace

from plasticity.errors import BadInput, Damaged
from plasticity.models.ledger import Accounts, LedgerLine, book, merge
from plasticity.store.amendments import Settlement, settled
from plasticity.store.bookings import ledger_of
from plasticity.store.diagnoses.records import (
    DiagnosisRecord,
    Judge,
    diagnosis_keys,
    judge_key,
    judge_keys,
    record_key,
    records_folder,
    settlements_key,
)
from plasticity.store.events import Event
from plasticity.store.interface import Store
from plasticity.store.layout import Keys
from plasticity.store.objects import READERS, read_object
from plasticity.store.reader import StoredLineage, transcript_names
from plasticity.store.records import EpisodeKey
from plasticity.store.stored_journal import StoredJournal
from plasticity.store.transcript import attributed

T = TypeVar("T")


@dataclass
class StoredDiagnosis:
    judge: Judge
    keys: Keys
    records: list[DiagnosisRecord]
    journal: StoredJournal
    forked: bool
    """The lineage started from an inventory."""

    @classmethod
    def read(cls, lineage: StoredLineage, judge: Judge, *, checked: bool = True) -> "StoredDiagnosis":
        store, keys = lineage.store, judge_keys(lineage.keys.name, judge.id)
        # In this order: a game has its transcript before its record, and that before its segments go.
        sealed = list(transcript_names(store, keys))
        journal = StoredJournal.read(store, keys, lambda: None)
        found = sorted(
            _read_all(store, store.keys(records_folder(keys)), DiagnosisRecord), key=lambda each: each.number
        )
        records = [replace(record, ledger=attributed(record.ledger, judge.payer)) for record in found]
        stored = cls(judge, keys, records, journal, lineage.head.experiment.origin is not None)
        if checked:
            journal.check()
            for key, _ in sealed:
                if key not in stored._ends and key not in stored.unfinished:
                    raise Damaged(record_key(keys, key, 1), "is missing")
        return stored

    @cached_property
    def unfinished(self) -> dict[EpisodeKey, list[Event]]:
        return self.journal.episodes(self.is_open, lambda _: self.judge.payer)

    @cached_property
    def _ends(self) -> dict[EpisodeKey, int]:
        return {record.key: record.journal_end for record in self.records}

    def is_open(self, key: EpisodeKey, segment: int) -> bool:
        return segment >= self._ends.get(key, 0)

    @property
    def journal_end(self) -> int:
        return max((record.journal_end for record in self.records), default=0)

    def latest(self) -> dict[EpisodeKey, DiagnosisRecord]:
        return {record.key: record for record in self.records}

    def labelled(self) -> int:
        return sum(record.verdict.problem is None for record in self.records)

    def ledgers(self) -> dict[EpisodeKey, list[LedgerLine]]:
        """Each game's tries together, so that a call keeps its number."""
        ledgers: defaultdict[EpisodeKey, list[LedgerLine]] = defaultdict(list)
        for record in self.records:
            ledgers[record.key] += record.ledger
        for key, events in self.unfinished.items():
            ledgers[key] += ledger_of(events)
        return ledgers

    def episode(self, key: EpisodeKey) -> str:
        return f"{self.judge.id}/{key.id}"

    def accounts(self) -> Accounts:
        accounts: Accounts = {}
        for lines in self.ledgers().values():
            book(accounts, lines, "diagnosis")
        return accounts


def judge_ids(lineage: StoredLineage) -> list[str]:
    """Of each judge that has left anything."""
    folder = f"{diagnosis_keys(lineage.keys.name).name}/"
    found = (
        re.match(r"(judges/)?([0-9a-f]{10})(/|\.json\.gz$)", key[len(folder) :])
        for key in lineage.store.keys(folder)
    )
    return sorted({match[2] for match in found if match})


def read_judges(lineage: StoredLineage) -> list[Judge]:
    return _read_all(
        lineage.store, [judge_key(lineage.keys.name, each) for each in judge_ids(lineage)], Judge
    )


def read_diagnoses(lineage: StoredLineage) -> list[StoredDiagnosis]:
    return [StoredDiagnosis.read(lineage, judge) for judge in read_judges(lineage)]


def read_settlements(lineage: StoredLineage) -> list[Settlement]:
    key = settlements_key(lineage.keys.name)
    return read_object(lineage.store, key, list[Settlement]) if lineage.store.get(key) else []


def judges_accounts(lineage: StoredLineage) -> Accounts:
    return settled(merge(each.accounts() for each in read_diagnoses(lineage)), read_settlements(lineage))


def chosen_diagnosis(lineage: StoredLineage, choices: Sequence[str] = ()) -> StoredDiagnosis | None:
    """The one judge that has any results. `choices` are ids or models' names, for where there are several."""
    found = [diagnosis for diagnosis in read_diagnoses(lineage) if diagnosis.records]
    chosen = [
        each for each in found if not choices or {each.judge.id, each.judge.model["name"]} & set(choices)
    ]
    if found and len(chosen) != 1:
        offer = "; ".join(f"{each.judge.label} labelled {each.labelled():,} games" for each in found)
        raise BadInput(
            "WhichJudge",
            f"Labels of different judges are never mixed. Choose one for {lineage.keys.name} "
            f"with --judge ID: {offer}.",
        )
    return chosen[0] if chosen else None


def _read_all(store: Store, keys: list[str], kind: type[T]) -> list[T]:
    with ThreadPoolExecutor(READERS) as pool:
        return list(pool.map(lambda key: read_object(store, key, kind), keys))
