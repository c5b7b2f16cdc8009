"""Reads an episode's events as turns, as ledger lines and as a record."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from plasticity.models.interface import Reply, ToolCall, Usage
from plasticity.models.ledger import LedgerLine
from plasticity.store.events import CallLost, CallSent, Discarded, Ended, Event, Moved, Replied, ToolRan
from plasticity.store.records import EpisodeKey, EpisodeRecord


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

    def steps(self) -> Iterator[Step]:
        return (step for turn in self.turns for step in turn.steps)


def standing(events: Sequence[Event]) -> Sequence[Event]:
    """The events since the episode last began."""
    start = max((at + 1 for at, event in enumerate(events) if isinstance(event, Discarded)), default=0)
    return events[start:]


def transcript_of(events: Sequence[Event]) -> Transcript:
    transcript = Transcript([], [], [])
    waiting: deque[Step] = deque()
    for event in standing(events):
        if isinstance(event, Replied) and not event.set_aside:
            transcript.turns.append(Turn.of(event))
            waiting = deque(transcript.turns[-1].steps)
        elif isinstance(event, Moved):
            transcript.moved.append(event)
            if waiting:
                waiting[0].moved.append(event)
            elif not transcript.turns:
                transcript.opening.append(event)
        elif isinstance(event, ToolRan):
            waiting.popleft().ran = event
    return transcript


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


def ledger_of(events: Sequence[Event]) -> list[LedgerLine]:
    """A call stays unconfirmed, at its worst case, until a later event says otherwise."""
    lines: list[LedgerLine] = []
    for event in events:
        if isinstance(event, CallSent):
            lines.append(LedgerLine(event.at, "unconfirmed", Usage(), event.worst_usd))
        elif isinstance(event, Replied):
            at = lines[-1].at
            lines[-1] = LedgerLine(
                at, "discarded" if event.set_aside else "confirmed", event.reply.usage, event.usd
            )
        elif isinstance(event, CallLost) and not event.maybe_billed:
            lines.pop()
        elif isinstance(event, Discarded):
            lines = [
                replace(old, booking="discarded") if old.booking == "confirmed" else old for old in lines
            ]
    return lines


def record_of(key: EpisodeKey, events: Sequence[Event], transcript_hash: str) -> EpisodeRecord:
    ended = events[-1]
    if not isinstance(ended, Ended):
        raise ValueError(f"{key.id} has not ended")
    runs = [event for event in standing(events) if isinstance(event, ToolRan)]
    return EpisodeRecord(
        key,
        ended.result,
        ledger_of(events),
        cpu_seconds=round(sum(ran.output.cpu_seconds for ran in runs), 3),
        tool_seconds=round(sum(ran.seconds for ran in runs), 3),
        transcript=transcript_hash,
    )
