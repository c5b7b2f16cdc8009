"""What the viewer lists of a lineage: its checkpoints, and each one's games and reflections."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from plasticity.excerpts import shortened
from plasticity.models.ledger import LedgerLine
from plasticity.results.report.rows import REASON_CHARACTERS, rejection_of
from plasticity.results.tables import Row, in_order
from plasticity.store.bookings import landed_calls
from plasticity.store.events import Event
from plasticity.store.layout import Head
from plasticity.store.recorder import BATCH_RECORDS
from plasticity.store.records import EpisodeKey, EpisodeRecord, GameResult, ReflectionResult
from plasticity.store.transcript import result_in

Unfinished = Mapping[EpisodeKey, Sequence[Event]]

_OUTCOMES = {1.0: "won", 0.5: "drawn", 0.0: "lost"}


def lineage_entry(head: Head, unfinished: Unfinished) -> Row:
    """For each checkpoint, a `progress` that changes whenever its rows do."""
    progress = Counter({each.index: each.episodes for each in head.checkpoints})
    # The games of a candidate are in no total.
    progress[head.checkpoints[-1].index] += len(head.batches) * BATCH_RECORDS + len(head.recent)
    events = Counter[int]()
    for key, own in unfinished.items():
        events[key.checkpoint] += len(own)
    last = max([*progress, *events])
    return {"last": last, "progress": [f"{progress[at]} {events[at]}" for at in range(last + 1)]}


def episode_rows(head: Head, records: Iterable[EpisodeRecord], unfinished: Unfinished) -> list[Row]:
    rows = {record.key: _row(head, record.key, record.result, record.ledger) for record in records}
    rows |= {key: episode_row(head, key, events) for key, events in unfinished.items()}
    return [rows[key] for key in sorted(rows, key=lambda key: (key not in unfinished, in_order(key)))]


def episode_row(head: Head, key: EpisodeKey, events: Sequence[Event]) -> Row:
    return _row(head, key, result_in(events), landed_calls(events))


def _row(
    head: Head, key: EpisodeKey, result: GameResult | ReflectionResult | None, ledger: Sequence[LedgerLine]
) -> Row:
    calls = [line for line in ledger if line.booking == "confirmed"]
    row: Row = {"id": key.id, "checkpoint": key.checkpoint, "split": key.part, "number": key.number}
    row |= {"calls": len(calls), "usd": sum(line.usd for line in calls), "result": "unfinished"}
    if isinstance(result, ReflectionResult):
        reason = shortened(rejection_of(head, key, result) or "", REASON_CHARACTERS)
        return row | {"result": "rejected" if reason else "accepted", "ending": reason}
    if result is None:
        return row
    by_score = None if head.experiment.raw_scores else _OUTCOMES.get(result.score)
    return row | {
        "result": (by_score or "scored") if result.graded else "ungraded",
        "score": result.score if result.graded and (result.task or not by_score) else None,
        "against": result.task or f"{result.setup.side}, level {result.setup.level}",
        "forfeit": result.forfeit,
        "ending": result.ending,
        "moves": len(result.moves),
    }
