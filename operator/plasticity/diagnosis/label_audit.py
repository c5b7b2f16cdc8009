"""Audits a lineage's diagnoses: their ledgers and their labels are worked out again from the replies."""

from collections.abc import AsyncIterator

from plasticity.diagnosis.bench import journalled
from plasticity.diagnosis.cases import Case
from plasticity.diagnosis.stages import Labelling
from plasticity.errors import Damaged
from plasticity.models.interface import ContextOverflow, Reply, Request
from plasticity.protocol.settlements import faults, lost_by_judges
from plasticity.store.bookings import as_priced, ledger_of
from plasticity.store.diagnoses.records import DiagnosisRecord
from plasticity.store.diagnoses.stored import StoredDiagnosis, read_diagnoses, read_settlements
from plasticity.store.events import Replied
from plasticity.store.reader import StoredLineage
from plasticity.store.records import EpisodeRecord
from plasticity.store.transcript import attributed


async def diagnosis_problems(lineage: StoredLineage) -> list[str]:
    problems: list[str] = []
    try:
        diagnoses = read_diagnoses(lineage)
        games = {record.key: record for record in lineage.records()} if diagnoses else {}
        problems += faults(read_settlements(lineage), lost_by_judges(diagnoses))
        for diagnosis in diagnoses:
            for record in diagnosis.records:
                where = f"diagnosis {diagnosis.judge.id} of {record.key.id}"
                found = _check(lineage, diagnosis, record, games.get(record.key))
                problems += [f"{where}: {problem}" async for problem in found]
    except Damaged as damage:
        problems.append(str(damage))
    return problems


async def _check(
    lineage: StoredLineage, diagnosis: StoredDiagnosis, record: DiagnosisRecord, game: EpisodeRecord | None
) -> AsyncIterator[str]:
    judge = diagnosis.judge
    events = attributed(lineage.events_in(diagnosis.keys, record.key, record.transcript), judge.payer)
    if ledger_of(events) != record.ledger:
        yield "its ledger differs from its transcript"
    if any(each.usd != each.cost_at(judge.prices) for each in as_priced(events) if isinstance(each, Replied)):
        yield "a reply is not booked at what its tokens cost"
    reviews, replies = journalled(events)

    async def ask(name: str, _: Request) -> Reply:
        if name not in replies:
            raise ContextOverflow  # The only way in which a call of a finished game has no reply.
        return replies[name]

    if game is None:
        yield "the lineage has no such game"
    elif record.verdict.problem is None:
        verdict = await Labelling(judge, "", Case.read(lineage, game), reviews or [], ask).verdict()
        if verdict.decisions != record.verdict.decisions:
            yield "its labels are not those that the judge's replies and the evidence lead to"
