"""What can be kept of the unfinished episodes of a journal with holes. Nothing here does I/O.

An episode goes back to its last event before the hole, as after a kill. Each later call stays in its ledger.
"""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from msgspec.structs import replace

from plasticity.models.interface import Reply
from plasticity.models.ledger import LedgerLine
from plasticity.store.bookings import is_in_flight, ledger_of
from plasticity.store.events import CallLost, CallSent, Event, Priced, Replied
from plasticity.store.layout import OpenEpisode
from plasticity.store.records import EpisodeKey
from plasticity.store.stored_journal import StoredJournal

_LOST = CallLost("journal-damaged", maybe_billed=True)


@dataclass
class Salvage:
    episodes: dict[EpisodeKey, list[Event]]
    cut: list[EpisodeKey]
    exact: bool
    """False if a hole lies where the index cannot say which calls it held."""

    def notes(self, journal: StoredJournal) -> list[str]:
        if not (faults := [damage.fault for damage in journal.holes.values()]):
            return []
        lost = faults[0] + (f", like {len(faults) - 1} more" if faults[1:] else "")
        cut = ", ".join(sorted(key.id for key in self.cut))
        outcome = f"These went back to before it, with their later calls as discarded or unconfirmed: {cut}."
        unknown = "" if self.exact else " The ledger may lack calls of that time: compare it with the bill."
        return [f"{lost}. {outcome if cut else 'No unfinished episode was affected.'}{unknown}"]


def salvage(journal: StoredJournal, is_open: Callable[[EpisodeKey, int], bool]) -> Salvage:
    index = journal.index
    indexed = {
        each.key: each for each in index.open if journal.start < index.end and is_open(each.key, each.first)
    }
    found: dict[EpisodeKey, list[tuple[int, Event]]] = {key: [] for key in indexed}
    for number, segment in journal.segments.items():
        for key, event in segment.entries if number >= journal.start else ():
            if is_open(key, number):
                found.setdefault(key, []).append((number, event))
    result = Salvage({}, [], exact=all(hole < index.end for hole in journal.holes))
    for key, numbered in found.items():
        known, covered = indexed.get(key), sum(number < index.end for number, _ in numbered)
        suspect = index.end if covered == (known.events if known else 0) else known.first if known else 0
        events = [event for _, event in numbered]
        if holes := [hole for hole in journal.holes if hole >= suspect]:
            kept = [event for number, event in numbered if number < holes[0]]
            if known and holes[0] < index.end:
                events = _with_calls_set_aside(
                    _with_ledger(kept, known), numbered[covered:], index.end, holes
                )
            else:
                events = _with_calls_set_aside(kept, numbered[len(kept) :], holes[0], holes)
            result.cut.append(key)
        if events:
            result.episodes[key] = events
    return result


def set_aside(lines: Iterable[LedgerLine]) -> list[Event]:
    """Events that book these calls and play no part in the episode."""
    return [
        event
        for line in lines
        for event in (
            CallSent(line.at, line.usd, line.role, line.model),
            _LOST if line.booking == "unconfirmed" else Replied("", Reply("", line.usage), line.usd, True),
        )
    ]


def _with_ledger(kept: list[Event], known: OpenEpisode) -> list[Event]:
    """Each line keeps its place, by which a settlement names it."""
    if is_in_flight(kept):
        del kept[max(at for at, event in enumerate(kept) if isinstance(event, CallSent))]
    later = set_aside(known.ledger[len(ledger_of(kept)) :])
    return kept + later[: -1 if known.in_flight else None]


def _with_calls_set_aside(
    events: list[Event], later: list[tuple[int, Event]], since: int, holes: list[int]
) -> list[Event]:
    for number, event in later:
        if is_in_flight(events) and any(since <= hole < number for hole in holes):
            events.append(_LOST)  # What follows the hole may be the answer to another call.
        if isinstance(event, Replied):
            events += [] if is_in_flight(events) else [CallSent(round(time.time(), 3), event.usd)]
            events.append(replace(event, set_aside=True))
        elif isinstance(event, CallSent | Priced) or (isinstance(event, CallLost) and is_in_flight(events)):
            events.append(event)
        since = number
    return events
