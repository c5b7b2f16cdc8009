"""Settles the calls whose end is unknown at what the provider billed for them, and audits that."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from decimal import Decimal

from plasticity.api.funds import SettlementSpec
from plasticity.errors import BadInput
from plasticity.models.ledger import committed_usd
from plasticity.store.amendments import LostCall, Settlement, in_force
from plasticity.store.bookings import is_in_flight, ledger_of, unpriced_replies
from plasticity.store.diagnoses.records import settlements_key
from plasticity.store.diagnoses.stored import StoredDiagnosis, read_settlements
from plasticity.store.events import CallLost, Event
from plasticity.store.layout import seal
from plasticity.store.objects import overwrite
from plasticity.store.reader import StoredLineage
from plasticity.store.recorder import Recorder
from plasticity.store.records import EpisodeKey, EpisodeRecord

TIME = "%Y-%m-%dT%H:%M:%SZ"


def lost_calls(
    records: Iterable[EpisodeRecord], unfinished: Mapping[EpisodeKey, Sequence[Event]]
) -> dict[LostCall, float]:
    """When each was sent. A call in flight is not lost, nor is a reply that waits for a price."""
    ledgers = {
        key: ledger_of(events)[: -1 if is_in_flight(events) or unpriced_replies(events) else None]
        for key, events in unfinished.items()
    } | {record.key: record.ledger for record in records}
    return {
        LostCall(key.id, number, line.usd): line.at
        for key, lines in ledgers.items()
        for number, line in enumerate(lines, 1)
        if line.booking == "unconfirmed"
    }


def lost_by_judges(diagnoses: Iterable[StoredDiagnosis]) -> dict[LostCall, float]:
    """For one who holds their lease, so that no call is in flight."""
    return {
        LostCall(each.episode(key), number, line.usd): line.at
        for each in diagnoses
        for key, lines in each.ledgers().items()
        for number, line in enumerate(
            lines[: -1 if unpriced_replies(each.unfinished.get(key, [])) else None], 1
        )
        if line.booking == "unconfirmed"
    }


def settle_judges(
    lineage: StoredLineage, diagnoses: Iterable[StoredDiagnosis], asked: Sequence[SettlementSpec] | None
) -> list[Settlement]:
    """Puts what is new on the record, and returns the whole record."""
    entered = read_settlements(lineage)
    if news := unentered(asked, entered):
        try:
            entered = _with_entries(news, entered, lost_by_judges(diagnoses))
        except BadInput as error:
            raise BadInput(error.reason, str(error).replace("spec.", "spec.diagnosis.")) from None
        overwrite(lineage.store, settlements_key(lineage.keys.name), seal([entered])[1])
    return entered


def unentered(asked: Sequence[SettlementSpec] | None, entered: Sequence[Settlement]) -> list[SettlementSpec]:
    """The entries of the manifest that are new or corrected, oldest first."""
    standing = {(each.through, each.billed_usd, each.note) for each in in_force(entered)}
    news = [
        each
        for each in asked or ()
        if (each.through, Decimal(str(each.billed_usd)), each.note) not in standing
    ]
    return sorted(news, key=lambda each: each.through)


def enter(
    asked: SettlementSpec, entered: Sequence[Settlement], lost: Mapping[LostCall, float], now: datetime
) -> Settlement:
    field = f"spec.settlements (through {asked.through})"
    earlier = {each.through: each.calls for each in entered}
    taken = {call for calls in earlier.values() for call in calls}
    calls = earlier.get(asked.through) or [
        call for call, sent in lost.items() if _sent_by(sent, asked.through) and call not in taken
    ]
    settlement = Settlement(
        asked.through, calls, Decimal(str(asked.billed_usd)), asked.note, now.strftime(TIME)
    )
    if not calls:
        raise BadInput(
            "InvalidSettlement",
            f"{field}: no unsettled call without an answer was sent by then. Correct the time, which is in "
            "UTC, or take the entry out.",
        )
    if settlement.billed_usd > settlement.worst_usd:
        raise BadInput(
            "InvalidSettlement",
            f"{field}: billedUsd is more than the ${settlement.worst_usd:,.4f} that those calls can have "
            "cost. Give what was billed for them alone: the bill less the `total` of `plasticity costs`.",
        )
    return settlement


def check_entries(lineage: StoredLineage, asked: Sequence[SettlementSpec] | None) -> None:
    """Refuses what `settle` would, once a new runner has given up the calls that were in flight."""
    entered = lineage.head.settlements
    if news := unentered(asked, entered):
        unfinished = {
            key: [*events, CallLost("interrupted", maybe_billed=True)] if is_in_flight(events) else events
            for key, events in lineage.unfinished().items()
        }
        _with_entries(news, entered, lost_calls(lineage.records(), unfinished))


def _with_entries(
    news: Sequence[SettlementSpec], entered: Sequence[Settlement], lost: Mapping[LostCall, float]
) -> list[Settlement]:
    settlements = list(entered)
    for each in news:
        settlements.append(enter(each, settlements, lost, datetime.now(UTC)))
    return settlements


def advice(unconfirmed_usd: Decimal, now: datetime, in_study: bool) -> str:
    where = "the Study's spec.settlements, under this lineage's name" if in_study else "spec.settlements"
    return (
        f"${unconfirmed_usd:,.4f} is held for calls whose end is unknown. To free it, see what the provider "
        f'billed for them, and add {{through: "{now.strftime(TIME)}", billedUsd: …}} to {where}.'
    )


async def settle(recorder: Recorder, asked: Sequence[SettlementSpec] | None) -> Decimal:
    """Puts what is new on the record, all or nothing, and returns how much of the budget that frees."""
    if not (news := unentered(asked, recorder.head.settlements)):
        return Decimal(0)
    # The open episodes first: one that ends meanwhile is then among the records.
    unfinished = {key: list(events) for key, events in recorder.unfinished.items()}
    await recorder.flush()
    entered = _with_entries(news, recorder.head.settlements, lost_calls(await recorder.records(), unfinished))
    before, recorder.head.settlements = committed_usd(recorder.accounts()), entered
    return before - committed_usd(recorder.accounts())


def faults(entered: Sequence[Settlement], lost: Mapping[LostCall, float]) -> Iterator[str]:
    times = Counter(call for settlement in in_force(entered) for call in settlement.calls)
    for settlement in entered:
        name = f"the settlement through {settlement.through}"
        if not 0 <= settlement.billed_usd <= settlement.worst_usd:
            yield f"{name}: its calls cannot have cost ${settlement.billed_usd}"
        for call in settlement.calls:
            if call not in lost or not _sent_by(lost[call], settlement.through):
                yield f"{name}: call {call.number} of {call.episode} is not one that it can settle"
            elif times[call] > 1:
                yield f"{name}: call {call.number} of {call.episode} is settled twice"


def _sent_by(sent: float, through: str) -> bool:
    return datetime.fromtimestamp(sent, UTC).strftime(TIME) <= through
