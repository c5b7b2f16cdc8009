"""One finished game with all its evidence, and the records that a judge is shown of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from msgspec import to_builtins
from msgspec.structs import asdict

from plasticity.episodes.preload import preloaded_texts
from plasticity.files import Files
from plasticity.games.reviewer import MoveReview
from plasticity.inventory.tracking import read_artifacts
from plasticity.store.decisions import Decision, decisions_of
from plasticity.store.events import Event
from plasticity.store.reader import StoredLineage
from plasticity.store.records import EpisodeRecord, GameResult
from plasticity.store.transcript import standing, transcript_of, turn_row

Records = dict[str, Any]


def artifact_records(inventory: Files) -> Records:
    """The active artifacts. A file that several share is given once."""
    artifacts: list[Records] = []
    for artifact in read_artifacts(inventory):
        if artifact.status == "active":
            facts = {name: getattr(artifact, name) for name in ("id", "description", "kind", "entrypoints")}
            artifacts.append(facts | {"files": sorted(artifact.among(inventory))})
    listed = sorted({path for artifact in artifacts for path in artifact["files"]})
    return {
        "artifacts": artifacts,
        "files": {path: inventory[path].data.decode(errors="replace") for path in listed},
    }


@dataclass(frozen=True)
class Case:
    result: GameResult
    events: Sequence[Event]
    inventory: Files
    preloaded: set[str]
    """The artifacts whose text was in the opening prompt, so that no file had to be read."""

    @classmethod
    def read(cls, lineage: StoredLineage, record: EpisodeRecord) -> "Case":
        assert isinstance(record.result, GameResult)
        events = standing(lineage.events(record.key, record.transcript))
        inventory = lineage.inventory(record.result.inventory)
        return cls(record.result, events, inventory, preloaded_texts(lineage.head.experiment, inventory))

    @cached_property
    def decisions(self) -> dict[int, Decision]:
        return {each.ply: each for each in decisions_of(self.events, self.result, self.inventory)}

    @cached_property
    def library(self) -> Records:
        return artifact_records(self.inventory)

    @property
    def artifact_ids(self) -> list[str]:
        return [artifact["id"] for artifact in self.library["artifacts"]]

    def at_hand(self, ply: int) -> list[str]:
        """The artifacts that the actor can have used for this decision."""
        return sorted(self.preloaded.union(self.decisions[ply].artifacts))

    def read_earlier(self, ply: int) -> list[str]:
        """Texts stay in the actor's context once read. A program has to run again to be of use again."""
        files = {artifact["id"]: artifact["files"] for artifact in self.library["artifacts"]}
        return sorted(
            self.preloaded
            | {
                name
                for earlier in self.decisions.values()
                if earlier.ply < ply
                for name in earlier.artifacts
                if not any(run.path in files[name] for run in earlier.runs)
            }
        )

    def conduct(self, reviews: Sequence[MoveReview]) -> Records:
        """The artifacts, and what the actor did at these decisions."""
        decisions, numbers = [], set[int]()
        for review in reviews:
            decision = self.decisions[review.ply]
            since = max((each.turn for each in self.decisions.values() if each.ply < review.ply), default=0)
            calls = range(min(since + 1, decision.turn), decision.turn + 1)
            numbers.update(calls)
            evidence = {
                "calls": list(calls),
                "reads": decision.reads,
                "runs": list(map(asdict, decision.runs)),
            }
            decisions.append(to_builtins(review) | evidence)
        turns = transcript_of(self.events).turns
        rows = [turn_row(number, turns[number - 1]) for number in sorted(numbers)]
        said = [{name: row[name] for name in ("call", "text", "tool_calls")} for row in rows]
        given = {"in_opening_prompt": sorted(self.preloaded)} if self.preloaded else {}
        return self.library | given | {"decisions": decisions, "calls": said}
