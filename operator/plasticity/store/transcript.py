"""Reads an episode's events as turns, as ledger lines and as a record."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from msgspec.structs import replace

from plasticity.files import FileChanges
from plasticity.models.interface import Reply, ToolCall, Usage
from plasticity.models.ledger import Accounts, LedgerLine, Payer, book, merge
from plasticity.store.amendments import settled
from plasticity.store.events import (
    Annotated,
    CallLost,
    CallSent,
    Caveat,
    Discarded,
    Ended,
    Event,
    Exited,
    Graded,
    Moved,
    Priced,
    Redone,
    Replied,
    SandboxOpened,
    Saved,
    ToolRan,
    Tried,
)
from plasticity.store.layout import Head
from plasticity.store.records import EpisodeKey, EpisodeRecord, GameResult, ReflectionResult, TrialGame

T = TypeVar("T")


@dataclass
class Step:
    """A tool call. One that was cut off has moves but has not `ran`."""

    call: ToolCall
    moved: list[Moved] = field(default_factory=list)
    ran: ToolRan | None = None


@dataclass
class Turn:
    prompt: str
    reply: Reply
    steps: list[Step]
    fresh: bool
    seconds: float
    moved: list[Moved] = field(default_factory=list)
    """Outside its steps, as by a reply whose text was the move."""

    @classmethod
    def of(cls, replied: Replied) -> "Turn":
        steps = [Step(call) for call in replied.reply.calls]
        return cls(replied.prompt, replied.reply, steps, replied.fresh, replied.seconds)


@dataclass
class Transcript:
    opening: list[Moved]
    turns: list[Turn]
    moved: list[Moved]
    """All of them, the opening too."""
    saved: list[Saved] = field(default_factory=list)

    def steps(self) -> Iterator[Step]:
        return (step for turn in self.turns for step in turn.steps)

    def changes(self) -> list[FileChanges]:
        """Every snapshot of the sandbox's files, in order."""
        ran = [step.ran.output.changes for step in self.steps() if step.ran and step.ran.sandbox_step]
        return ran + [saved.changes for saved in self.saved]


def standing(events: Sequence[Event]) -> Sequence[Event]:
    """The events since the episode last began."""
    start = max((at + 1 for at, event in enumerate(events) if isinstance(event, Discarded)), default=0)
    return events[start:]


def transcript_of(events: Sequence[Event]) -> Transcript:
    transcript = Transcript([], [], [])
    waiting: deque[Step] = deque()
    by_call: dict[str, Step] = {}
    for event in standing(events):
        if isinstance(event, Replied) and not event.set_aside:
            transcript.turns.append(Turn.of(event))
            waiting = deque(transcript.turns[-1].steps)
            by_call |= {step.call.id: step for step in waiting}
        elif isinstance(event, Moved):
            transcript.moved.append(event)
            if waiting:
                waiting[0].moved.append(event)
            else:
                (transcript.turns[-1].moved if transcript.turns else transcript.opening).append(event)
        elif isinstance(event, ToolRan):
            (by_call[event.call] if event.call else waiting.popleft()).ran = event
        elif isinstance(event, Saved):
            if event.afresh:
                transcript.saved.clear()
            transcript.saved.append(event)
        elif isinstance(event, Redone):
            transcript.turns.pop(-1 - event.before_last)
            waiting.clear()
    return transcript


def printed_in(events: Sequence[Event]) -> list[tuple[str, str]]:
    """What the user's `program` and the `grader` printed, each time that they ran."""
    return [
        ("grader" if isinstance(event, Graded) else "program", event.output)
        for event in standing(events)
        if isinstance(event, Exited | Graded)
    ]


def annotations_in(events: Sequence[Event]) -> list[dict[str, Any]] | None:
    return next((event.rows for event in reversed(events) if isinstance(event, Annotated)), None)


def result_in(events: Sequence[Event]) -> GameResult | ReflectionResult | None:
    return next((event.result for event in reversed(events) if isinstance(event, Ended)), None)


def turn_row(number: int, turn: Turn) -> dict[str, Any]:
    calls = [
        {
            "tool": step.call.name,
            "arguments": step.call.arguments,
            "output": step.ran.output.text if step.ran else None,
            "moves": [move for moved in step.moved for move in moved.moves],
        }
        for step in turn.steps
    ]
    return {"call": number, "prompt": turn.prompt, "text": turn.reply.text, "tool_calls": calls}


def trials_in(events: Sequence[Event]) -> list[TrialGame]:
    """They stand even if the attempt began again."""
    return [game for event in events if isinstance(event, Tried) for game in event.games]


def has_spent(events: Sequence[Event]) -> bool:
    return any(isinstance(event, Replied | Tried) for event in events)


def trials_of(head: Head, unfinished: Mapping[EpisodeKey, Sequence[Event]]) -> list[TrialGame]:
    """Of the round that is under way, by number."""
    newest = head.checkpoints[-1]
    attempt = EpisodeKey(newest.index, "reflection", newest.attempts + 1)
    return newest.tried + trials_in(unfinished.get(attempt, ()))


def attributed(items: Sequence[T], payer: Payer) -> list[T]:
    """Gives a role and a model to the calls or ledger lines that have none, as in format 1."""
    return [
        replace(item, role=payer[0], model=payer[1])
        if isinstance(item, CallSent | LedgerLine) and not item.model
        else item
        for item in items
    ]


def models_served(events: Sequence[Event]) -> list[str]:
    return [event.reply.model for event in events if isinstance(event, Replied) and not event.set_aside]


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
