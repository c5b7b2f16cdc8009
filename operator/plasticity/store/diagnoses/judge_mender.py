"""Makes a damaged diagnosis whole again. A lost label is worked out anew from the judge's stored replies."""

from contextlib import suppress

from plasticity.errors import Damaged
from plasticity.store.diagnoses.judge_recorder import DiagnosisRecorder
from plasticity.store.diagnoses.records import (
    DiagnosisRecord,
    Judge,
    judge_key,
    judge_keys,
    records_folder,
    settlements_key,
)
from plasticity.store.diagnoses.stored import StoredDiagnosis, judge_ids, read_settlements
from plasticity.store.objects import fetch, overwrite, read_object
from plasticity.store.reader import StoredLineage
from plasticity.store.salvage import salvage


def restore_judges(lineage: StoredLineage) -> list[str]:
    store, name, notes = lineage.store, lineage.keys.name, []
    try:
        read_settlements(lineage)
    except Damaged as damage:
        store.delete([settlements_key(name)])
        notes.append(f"{damage.fault}, so it was removed. Settle the judges' calls again.")
    for judge_id in judge_ids(lineage):
        try:
            read_object(store, key := judge_key(name, judge_id), Judge)
        except Damaged as damage:
            for spare in store.keys(judge_keys(name, judge_id).spares):
                with suppress(Damaged):
                    read_object(store, spare, Judge)
                    overwrite(store, key, fetch(store, spare))
                    notes.append(f"{damage.fault}, so it was restored from its spare.")
    return notes


class JudgeMender(DiagnosisRecorder):
    async def mend(self) -> list[str]:
        notes = await self._store.do(self._remove_torn_records)
        await self._fence(lambda: self._store.do(lambda: self._read_as_it_is().journal_end))
        stored = await self._store.do(self._read_as_it_is)
        saved = salvage(stored.journal, stored.is_open)
        notes += saved.notes(stored.journal)
        labelled = stored.latest()
        transcripts = self._lineage.transcripts(self._keys, lambda key: key not in labelled)
        for key, _, events in await self._store.do(lambda: list(transcripts)):
            if key in saved.cut or key not in saved.episodes:
                saved.episodes[key] = events
                notes.append(
                    f"{key.id} has no label of {self._judge.label}. `diagnose` restores it for free."
                )
        if notes:
            await self._rewrite(stored.journal, saved.episodes)
            await self.flush()
        return notes

    def _read_as_it_is(self) -> StoredDiagnosis:
        return StoredDiagnosis.read(self._lineage, self._judge, checked=False)

    def _remove_torn_records(self) -> list[str]:
        store, notes = self._store.store, []
        for key in store.keys(records_folder(self._keys)):
            try:
                read_object(store, key, DiagnosisRecord)
            except Damaged as damage:
                store.delete([key])
                notes.append(f"{damage.fault}, so it was removed.")
        return notes
