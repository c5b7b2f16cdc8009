"""Tells a set-up in which no tool call gets through from a model that forfeits now and then.

Until some call is valid, a game that had none stays in the journal, unscored.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import dropwhile

from plasticity.api.splits import SPLITS
from plasticity.errors import BadInput, Stalled
from plasticity.store.events import Discarded, Event, Moved, Replied, ToolRan
from plasticity.store.recorder import Recorder
from plasticity.store.records import EpisodeKey, Experiment, GameResult
from plasticity.store.transcript import standing, transcript_of

GAMES = 8


def has_valid_call(events: Sequence[Event]) -> bool:
    after_reply = dropwhile(lambda event: not isinstance(event, Replied), standing(events))
    return any(
        isinstance(each, Moved) or (isinstance(each, ToolRan) and not each.malformed) for each in after_reply
    )


def _is_long_enough(experiment: Experiment, rounds: int) -> bool:
    return sum(experiment.games(index, split) for index in range(rounds + 1) for split in SPLITS) >= GAMES


def is_unproven(recorder: Recorder, rounds: int) -> bool:
    """A lineage of fewer games in all can never tell, and scores its forfeits."""
    return (
        not recorder.finished
        and _is_long_enough(recorder.head.experiment, rounds)
        and not any(map(has_valid_call, recorder.unfinished.values()))
    )


def is_proven(recorder: Recorder, rounds: int) -> bool:
    return _is_long_enough(recorder.head.experiment, rounds) and not is_unproven(recorder, rounds)


def is_doubtful(result: GameResult, events: Sequence[Event]) -> bool:
    """A call that wrecks its sandbox leaves no result, but it did get through."""
    wrecked = result.forfeit in ("sandbox-wrecked", "grader-wrecked", "out-of-memory")
    idle = result.forfeit or result.task or not result.score  # A grader may reward doing nothing.
    return not wrecked and bool(idle) and bool(transcript_of(events).turns)


def no_tool_calls(held: Mapping[EpisodeKey, GameResult], name: str) -> Stalled:
    endings = Counter(result.forfeit or result.ending for result in held.values())
    return Stalled(
        "NoToolCalls",
        f"The model made no valid tool call in its first {len(held)} games "
        f"({', '.join(f'{count} {ending}' for ending, count in endings.items())}), so none is "
        f"scored. See its replies with `plasticity transcript {name} {next(iter(held)).id}`. "
        "Give the server a template with tool calls, or set spec.model.textToolCalls. The next run "
        "plays these games again.",
    )


def has_calls_to_run(recorder: Recorder) -> bool:
    """Such a call may be valid, so its game stands."""
    return any(map(_is_amid_a_call, recorder.unfinished.values()))


def _is_amid_a_call(events: Sequence[Event]) -> bool:
    return not all(step.ran for step in transcript_of(events).steps())


def start_over(recorder: Recorder) -> None:
    """Gives up the games of an unproven lineage's earlier run, as the set-up may have been mended since."""
    for key, events in list(recorder.unfinished.items()):
        if transcript_of(events).turns and not _is_amid_a_call(events):
            recorder.note(key, Discarded("the model made no valid tool call"))


async def check_extension(recorder: Recorder, experiment: Experiment, rounds: int) -> None:
    """A short trial that was scored without one valid call must not become the start of a curve."""
    head = recorder.head
    if (
        not recorder.finished
        or _is_long_enough(head.experiment, head.rounds)
        or not _is_long_enough(experiment, rounds)
    ):
        return
    for key in recorder.finished:
        if has_valid_call(await recorder.finished_events(key)):
            return
    raise BadInput(
        "NoToolCalls",
        f"Lineage {experiment.name} was scored without one valid tool call, which may be a fault of its "
        "set-up, so it cannot be extended. Start a lineage under another name.",
    )
