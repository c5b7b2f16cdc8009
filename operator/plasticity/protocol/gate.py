"""Which inventory the next checkpoint gets. At the gate, a candidate and its parent play the same games."""

from collections.abc import Iterable
from math import comb
from statistics import fmean

from plasticity.store.records import EpisodeRecord, Experiment, ReflectionResult
from plasticity.store.summary import CheckpointSummary, Trial

SIGNIFICANCE = 0.05


def add_record(checkpoints: list[CheckpointSummary], record: EpisodeRecord, experiment: Experiment) -> None:
    checkpoint, result = checkpoints[record.key.checkpoint], record.result
    checkpoint.add(record, experiment.raw_scores)
    if isinstance(result, ReflectionResult):
        accepted, games = result.inventory, 2 * experiment.gate_games
        if games and accepted and accepted != result.parent:
            checkpoint.trial = Trial(accepted, (result.attempt - 1) * games, games)
            return
    elif (trial := checkpoint.trial) and len(trial.scores) == trial.games:
        checkpoint.trial, accepted = None, trial.candidate
        if reason := objection(trial):
            checkpoint.turned_away[checkpoint.attempts], accepted = reason, None
    else:
        return
    checkpoint.rejections += accepted is None
    if accepted or checkpoint.attempts == experiment.limits.reflection_attempts:
        checkpoint.tried = []
        checkpoints.append(CheckpointSummary(checkpoint.index + 1, accepted or checkpoint.inventory))


def summarise(
    start: str, records: Iterable[EpisodeRecord], experiment: Experiment
) -> list[CheckpointSummary]:
    """`start` is the inventory of checkpoint 0."""
    checkpoints = [CheckpointSummary(0, start)]
    for record in records:
        add_record(checkpoints, record, experiment)
    return checkpoints


def objection(trial: Trial) -> str | None:
    """By a one-sided sign test on the games whose results differ."""
    both = ((trial.scores[number], trial.scores[number + 1]) for number in trial.numbers[::2])
    pairs = [(old, new) for old, new in both if old is not None and new is not None]
    worse, better = sum(new < old for old, new in pairs), sum(new > old for old, new in pairs)
    chance = sum(comb(worse + better, count) for count in range(better + 1)) / 2 ** (worse + better)
    if chance >= SIGNIFICANCE:
        return None
    parent, candidate = map(fmean, zip(*pairs, strict=True))
    return (
        f"The inventory played clearly worse than its parent. In {len(pairs)} fresh training games it "
        f"did worse in {worse} and better in {better}, with a mean score of {candidate:.2f} "
        f"against {parent:.2f}."
    )
