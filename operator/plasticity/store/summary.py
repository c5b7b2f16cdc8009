"""Running totals for each checkpoint, so that results never have to read every game."""

import hashlib
from collections.abc import Sequence
from itertools import accumulate
from statistics import stdev

from msgspec import Struct

from plasticity.api.splits import Split
from plasticity.models.ledger import Accounts, Spend, book, learning
from plasticity.store.records import (
    EpisodeKey,
    EpisodeRecord,
    Experiment,
    Forfeit,
    GameResult,
    Origin,
    Reuse,
    TrialGame,
)


class Tally(Struct):
    games: int = 0
    wins: int = 0
    draws: int = 0
    losses: int = 0
    points: float = 0
    forfeits: dict[Forfeit, int] = {}
    raw: list[float] = []
    """Each game's score, where scores are points and not wins."""
    sequences: list[str] = []
    """A short hash of the moves of each board game that was played out."""
    reuse: Reuse | None = None
    partial: list[float] = []
    """Each score between 0 and 1 that is no win, draw or loss."""
    ungraded: int = 0
    """Episodes whose grader gave no score. They are in no other figure."""
    tasks: list[str] = []
    """The `GameSetup.task` of each training game."""

    @property
    def played(self) -> int:
        return self.games + self.ungraded

    @property
    def scores(self) -> list[float]:
        return self.raw or [1.0] * self.wins + [0.5] * self.draws + [0.0] * self.losses + self.partial

    @property
    def score(self) -> float:
        return self.points / self.games * (1 if self.raw else 100)

    def add(self, result: GameResult, raw_scores: bool) -> None:
        if result.setup.task and result.setup.split == "train":
            self.tasks.append(result.setup.task)
        if not result.graded:
            self.ungraded += 1
            return
        self.games += 1
        if raw_scores:
            self.raw.append(result.score)
        else:
            self.wins += result.score == 1
            self.draws += result.score == 0.5
            self.losses += result.score == 0
            self.partial += [] if result.score in (0, 0.5, 1) else [result.score]
            if not result.forfeit and not result.task:
                played = " ".join([result.setup.side, *result.moves])
                self.sequences.append(hashlib.sha256(played.encode()).hexdigest()[:12])
        if result.reuse:
            self.reuse = (self.reuse or Reuse()) + result.reuse
        self.points += result.score
        if result.forfeit:
            self.forfeits[result.forfeit] = self.forfeits.get(result.forfeit, 0) + 1


class Trial(Struct):
    """Its games are numbered on from those of earlier attempts. The parent plays the even ones."""

    candidate: str
    first: int
    games: int
    """Both inventories' together."""
    scores: dict[int, float | None] = {}

    @property
    def numbers(self) -> range:
        return range(self.first, self.first + self.games)


class CheckpointSummary(Struct):
    """Finished episodes alone. A checkpoint exists from the moment that its inventory is settled."""

    index: int
    inventory: str
    splits: dict[Split, Tally] = {}
    accounts: Accounts = {}
    attempts: int = 0
    rejections: int = 0
    trial: Trial | None = None
    """The candidate that is at the gate."""
    turned_away: dict[int, str] = {}
    """Why the gate rejected an attempt."""
    tried: list[TrialGame] = []
    """What its finished attempts asked for, until the round ends."""

    def add(self, record: EpisodeRecord, raw_scores: bool) -> None:
        book(self.accounts, record.ledger, record.key.phase)
        if not isinstance(result := record.result, GameResult):
            self.attempts += 1
            self.tried += result.trials
        elif record.key.phase != "reflection":
            self.splits.setdefault(result.setup.split, Tally()).add(result, raw_scores)
        elif self.trial and record.key.part == "gate":
            self.trial.scores[record.key.number] = result.score if result.graded else None

    @property
    def episodes(self) -> int:
        """Its finished games and reflections, less the games that a candidate played."""
        return self.attempts + sum(tally.played for tally in self.splits.values())

    def inventory_for(self, key: EpisodeKey) -> str:
        return (
            self.trial.candidate if self.trial and key.part == "gate" and key.number % 2 else self.inventory
        )

    def finished(self, split: Split, experiment: Experiment) -> bool:
        return self.splits.get(split, Tally()).played >= experiment.games(self.index, split)


def learning_costs(checkpoints: list[CheckpointSummary]) -> list[Spend]:
    """The paper's C_t for each checkpoint: the training and reflection of all earlier ones."""
    return list(accumulate((learning(earlier.accounts) for earlier in checkpoints[:-1]), initial=Spend()))


def score_spreads(checkpoints: Sequence[CheckpointSummary]) -> dict[tuple[int, Split], dict[str, float]]:
    """The column `score_sd`, for fractional scores and raw points, whose mean does not say how they vary."""
    tallies = {(each.index, split): tally for each in checkpoints for split, tally in each.splits.items()}
    if not any(tally.partial or tally.raw for tally in tallies.values()):
        return {}
    return {
        place: {"score_sd": (1 if tally.raw else 100) * stdev(tally.scores) if tally.games > 1 else 0.0}
        for place, tally in tallies.items()
    }


def repeats(checkpoints: list[CheckpointSummary], origin: Origin | None) -> dict[tuple[int, Split], int]:
    """How many held-out games repeat, move for move, a training game so far, an ancestor's included."""
    trained = set(origin.sequences if origin else ())
    counts: dict[tuple[int, Split], int] = {}
    for checkpoint in checkpoints:
        trained.update(checkpoint.splits.get("train", Tally()).sequences)
        for split, tally in checkpoint.splits.items():
            if split != "train" and not tally.raw:
                counts[checkpoint.index, split] = sum(moves in trained for moves in tally.sequences)
    return counts
