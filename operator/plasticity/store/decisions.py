"""An actor's decisions, each with the execution evidence of what it used from the inventory."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

from msgspec import Struct

from plasticity.files import Files
from plasticity.inventory.tracking import read_artifacts
from plasticity.inventory.validate_tracking import relative, split_entrypoint
from plasticity.sandbox.interface import Evidence, Run
from plasticity.store.events import Event, Saved
from plasticity.store.records import GameResult, Reuse
from plasticity.store.transcript import transcript_of

_CODE_SUFFIXES = (".py", ".sh", ".awk", ".sed")


class Decision(Struct, frozen=True):
    """One of the actor's moves, and all that it did since its last."""

    ply: int
    """The index in `GameResult.moves`."""
    move: str
    turn: int
    """The number of the model call that submitted it, from 1."""
    reads: list[str]
    """Paths relative to the inventory."""
    runs: list[Run]
    artifacts: list[str]
    """The ids of the active artifacts with evidence of use: ran, for executables; read, for text."""
    complete: bool = True
    """False if some of the evidence could not be recorded."""


def decisions_of(events: Sequence[Event], result: GameResult, inventory: Files) -> list[Decision]:
    """For a game with a board API."""
    transcript, owners = transcript_of(events), _Owners(inventory)
    # A game may begin from a set position, whose moves are in no event.
    ply = len(result.moves) - sum(len(moved.moves) for moved in transcript.moved[len(transcript.opening) :])
    decisions = []
    earlier: list[Evidence] = []
    for number, turn in enumerate(transcript.turns, 1):
        for submitted, ran in [*((step.moved, step.ran) for step in turn.steps), (turn.moved, None)]:
            for moved in submitted:
                parts, earlier = [*earlier, moved.evidence], []
                decisions.append(owners.decision(ply, moved.moves[0], number, parts))
                ply += len(moved.moves)
            if ran:
                earlier.append(ran.output.evidence)
    if result.setup.task:  # It has no moves, and all its work is one decision.
        decisions.append(owners.decision(0, "", len(transcript.turns), earlier))
    return decisions


def reuse_in(events: Sequence[Event], result: GameResult, inventory: Files) -> Reuse | None:
    """None where a program played, since it runs its tools unwatched."""
    if any(isinstance(event, Saved) for event in events):
        return None
    decisions = decisions_of(events, result, inventory)
    return Reuse(
        len(decisions),
        reused=sum(bool(decision.artifacts) for decision in decisions),
        incomplete=sum(not decision.complete for decision in decisions),
    )


class _Owners:
    """Which active artifacts each file belongs to."""

    def __init__(self, inventory: Files) -> None:
        self._by_file: dict[str, set[str]] = defaultdict(set)
        self._by_entrypoint: dict[tuple[str, str], set[str]] = defaultdict(set)
        by_place: dict[str, set[str]] = defaultdict(set)
        callable_ids = set()
        for artifact in read_artifacts(inventory):
            if artifact.status == "active":
                entrypoints = list(map(split_entrypoint, artifact.entrypoints))
                for place in (*map(relative, artifact.paths), *(file for file, _ in entrypoints)):
                    by_place[place].add(artifact.id)
                for entrypoint in entrypoints:
                    self._by_entrypoint[entrypoint].add(artifact.id)
                    callable_ids.add(artifact.id)
        self._executables: set[str] = set()
        for path, file in inventory.items():
            for place in (path, *map(str, PurePosixPath(path).parents)):
                self._by_file[path] |= by_place[place]
            if path.endswith(_CODE_SUFFIXES) or file.executable or file.data.startswith(b"#!"):
                self._executables |= self._by_file[path] & callable_ids

    def decision(self, ply: int, move: str, turn: int, parts: Sequence[Evidence]) -> Decision:
        reads = list(dict.fromkeys(path for part in parts for path in part.reads))
        runs = list(dict.fromkeys(run for part in parts for run in part.runs))
        complete = all(part.complete for part in parts)
        return Decision(ply, move, turn, reads, runs, self.used(reads, runs), complete)

    def used(self, reads: Sequence[str], runs: Sequence[Run]) -> list[str]:
        """Of artifacts that share a file, those whose entrypoints ran; if no entrypoint did, all of them."""
        entered: dict[str, set[str]] = defaultdict(set)
        for run in runs:
            entered[run.path] |= self._by_entrypoint[run.path, run.function]
        ran = {name for path, names in entered.items() for name in names or self._by_file[path]}
        read = {name for path in reads for name in self._by_file[path]}
        return sorted(ran | (read - self._executables))
