"""Reads an episode's events as turns."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from msgspec.structs import replace

from plasticity.files import FileChanges
from plasticity.models.interface import Reply, ToolCall
from plasticity.models.ledger import LedgerLine, Payer
from plasticity.store.events import (
    Annotated,
    CallSent,
    Discarded,
    Ended,
    Event,
    Exited,
    Graded,
    Moved,
    Redone,
    Replied,
    Saved,
    ToolRan,
    Tried,
)
from plasticity.store.layout import Head
from plasticity.store.records import EpisodeKey, GameResult, ReflectionResult, TrialGame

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
