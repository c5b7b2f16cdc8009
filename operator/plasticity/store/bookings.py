"""Reads an episode's events as ledger lines and as a record, and adds up a lineage's."""

from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from plasticity.models.interface import Usage
from plasticity.models.ledger import Accounts, LedgerLine, book, merge
from plasticity.store.amendments import settled
from plasticity.store.events import (
    CallLost,
    CallSent,
    Caveat,
    Discarded,
    Ended,
    Event,
    Priced,
    Redone,
    Replied,
    SandboxOpened,
    Saved,
    ToolRan,
)
from plasticity.store.layout import Head
from plasticity.store.records import EpisodeKey, EpisodeRecord
from plasticity.store.transcript import standing


def as_priced(events: Sequence[Event]) -> Sequence[Event]:
    """With the replies that came before their price charged at it."""
    for at in reversed(range(len(events))):
        if isinstance(priced := events[at], Priced):
            earlier = [
                replace(event, usd=event.cost_at(priced.prices), unpriced=False)
                if isinstance(event, Replied) and event.unpriced
                else event
                for event in events[:at]
            ]
            return [*earlier, *events[at:]]
    return events


def unpriced_replies(events: Sequence[Event]) -> list[Replied]:
    return [event for event in as_priced(events) if isinstance(event, Replied) and event.unpriced]


def ledger_of(events: Sequence[Event]) -> list[LedgerLine]:
    """A call stays unconfirmed, at its worst case, until a later event says otherwise."""
    lines: list[LedgerLine] = []
    for event in as_priced(events):
        if isinstance(event, CallSent):
            lines.append(
                LedgerLine(event.at, "unconfirmed", Usage(), event.worst_usd, event.role, event.model)
            )
        elif isinstance(event, Replied) and not event.unpriced:
            booking = "discarded" if event.set_aside else "confirmed"
            lines[-1] = replace(
                lines[-1], booking=booking, usage=event.reply.usage, usd=event.usd, flex=event.reply.flex
            )
        elif isinstance(event, CallLost) and not event.maybe_billed:
            lines.pop()
        elif isinstance(event, CallLost) and event.at_most_usd is not None:
            lines[-1] = replace(lines[-1], usd=event.at_most_usd)
        elif isinstance(event, Redone):
            confirmed = [number for number, line in enumerate(lines) if line.booking == "confirmed"]
            lost = confirmed[-1 - event.before_last]
            lines[lost] = replace(lines[lost], booking="discarded")
        elif isinstance(event, Discarded):
            lines = [
                replace(old, booking="discarded") if old.booking == "confirmed" else old for old in lines
            ]
    return lines


def is_in_flight(events: Sequence[Event]) -> bool:
    """A coding agent's moves and snapshots go on while its call is under way."""
    of_calls = (event for event in reversed(events) if isinstance(event, CallSent | CallLost | Replied))
    return isinstance(next(of_calls, None), CallSent)


def landed_calls(events: Sequence[Event]) -> list[LedgerLine]:
    return ledger_of(events)[: -1 if is_in_flight(events) else None]


def recorded_accounts(head: Head) -> Accounts:
    """Of finished episodes, with every settlement."""
    return settled(merge(checkpoint.accounts for checkpoint in head.checkpoints), head.settlements)


def accounts_so_far(
    head: Head,
    unfinished: Mapping[EpisodeKey, Sequence[Event]],
    calls_of: Callable[[Sequence[Event]], list[LedgerLine]] = landed_calls,
) -> Accounts:
    """All spend of a lineage, by default less the calls in flight."""
    accounts = recorded_accounts(head)
    for key, events in unfinished.items():
        book(accounts, calls_of(events), key.phase)
    return accounts


def record_of(key: EpisodeKey, events: Sequence[Event], transcript_hash: str) -> EpisodeRecord:
    ended = events[-1]
    if not isinstance(ended, Ended):
        raise ValueError(f"{key.id} has not ended")
    runs = [event for event in standing(events) if isinstance(event, ToolRan)]
    saved = [event for event in standing(events) if isinstance(event, Saved)]
    cpu_seconds = sum(ran.output.cpu_seconds for ran in runs) + sum(each.cpu_seconds for each in saved)
    images = (event.image for event in reversed(events) if isinstance(event, SandboxOpened))
    return EpisodeRecord(
        key,
        ended.result,
        ledger_of(events),
        cpu_seconds=round(cpu_seconds, 3),
        tool_seconds=round(sum(ran.seconds for ran in runs), 3),
        inexact_resumes=sum(isinstance(event, Caveat) for event in standing(events)),
        transcript=transcript_hash,
        image=next(filter(None, images), None),
    )
