"""A game's model calls as the viewer shows them, each with the moves that it spans."""

import json
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import accumulate

from plasticity.excerpts import fair_length, shortened, thinned
from plasticity.results.tables import Row
from plasticity.store.events import CallLost, Caveat, Discarded, Event
from plasticity.store.transcript import Step, Transcript, Turn, printed_in

LEAST_CALL_CHARACTERS = 500
"""With less room than this for each, fewer calls are shown."""
MOST_TOOL_CALLS = 20
"""Shown of one reply."""


def call_rows(transcript: Transcript, plies: int, marked_plies: Collection[int], room: int) -> list[Row]:
    """A call begins with `start` moves played, and ends with `end`. Those with marks are kept first."""
    ends = _plies_after_calls(transcript, plies)
    wanted = {bisect_right(ends, ply) - 1 for ply in marked_plies if ends[0] <= ply < ends[-1]}
    kept = thinned(len(transcript.turns), max(2, room // LEAST_CALL_CHARACTERS), wanted)
    parts = {index: _parts(transcript.turns[index]) for index in kept}
    length = fair_length([len(text) for texts in parts.values() for _, _, text in texts], room)
    return [
        {
            "number": index + 1,
            "start": ends[index],
            "end": ends[index + 1],
            "parts": [(kind, title, shortened(text, length)) for kind, title, text in texts],
        }
        for index, texts in parts.items()
    ]


def outputs(events: Sequence[Event], length: int) -> dict[str, str]:
    """What the agent's own program and the grader printed, each on its last run."""
    return {who.title(): shortened(text, length) for who, text in printed_in(events) if text}


def mishaps(events: Sequence[Event]) -> list[str]:
    """What went wrong around the agent, and is in no call."""
    said: Counter[str] = Counter()
    for event in events:
        match event:
            case CallLost(cause):
                said[f"A model call got no answer ({shortened(cause, LEAST_CALL_CHARACTERS)})"] += 1
            case Discarded(cause):
                said[f"It began again ({shortened(cause, LEAST_CALL_CHARACTERS)})"] += 1
            case Caveat():
                said["It was resumed inexactly"] += 1
    return [f"{text}, {count} times." if count > 1 else f"{text}." for text, count in said.most_common(5)]


def _plies_after_calls(transcript: Transcript, plies: int) -> list[int]:
    """Starts with the count before any call. A fixed opening is among the game's moves, but in no event."""
    lengths = [len(moved.moves) for moved in transcript.moved]
    fixed, *counts = accumulate(lengths, initial=plies - sum(lengths))
    after = dict(zip(map(id, transcript.moved), counts, strict=True))
    made = (
        [moved for each in (turn.moved, *(step.moved for step in turn.steps)) for moved in each]
        for turn in transcript.turns
    )
    ends = (max((after[id(moved)] for moved in each), default=fixed) for each in [transcript.opening, *made])
    return list(accumulate(ends, max))


def _parts(turn: Turn) -> list[tuple[str, str, str]]:
    parts = [
        ("prompt", "Prompt", turn.prompt),
        ("reasoning", "Reasoning", turn.reply.reasoning),
        ("message", "Message", turn.reply.text),
    ]
    parts = [part for part in parts if part[2]]
    for step in turn.steps[:MOST_TOOL_CALLS]:
        parts.append(("tool", step.call.name[:60], arguments_of(step)))
        parts.append(("output", "Output", step.ran.output.text) if step.ran else ("gap", "Cut off", ""))
    if (more := len(turn.steps) - MOST_TOOL_CALLS) > 0:
        parts.append(("gap", f"{more:,} more tool calls left out", ""))
    return parts


def arguments_of(step: Step) -> str:
    match list((step.call.arguments or {}).values()):
        case []:
            return ""
        case [str(only)]:
            return only
    return json.dumps(step.call.arguments, ensure_ascii=False)
