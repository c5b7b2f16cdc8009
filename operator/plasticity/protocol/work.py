"""Which work is due next, and what the rest will cost."""

from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from plasticity.api.splits import SPLITS, Split
from plasticity.models.ledger import Phase, Spend
from plasticity.money.room import GameCosts
from plasticity.store.records import EpisodeKey, Experiment, Part
from plasticity.store.summary import CheckpointSummary

LEAD = 2
"""How many checkpoints training and reflection may run ahead of held-out games."""
LONG_GAME_CALLS = 64
LONG_CONTEXT_TOKENS = 50_000
"""What a game is feared to take, until some have ended."""
HELD_OUT: tuple[Split, ...] = ("id", "ood")


class Work(NamedTuple):
    """A split with games left to play, or a reflection attempt."""

    checkpoint: int
    part: Part
    numbers: range

    def key(self, number: int) -> EpisodeKey:
        return EpisodeKey(self.checkpoint, self.part, number)


def due(
    checkpoints: Sequence[CheckpointSummary], experiment: Experiment, rounds: int, *, thrifty: bool
) -> list[Work]:
    """Most urgent first; empty once the lineage is complete. `thrifty` finishes one checkpoint at a time."""
    checkpoints = checkpoints[: rounds + 1]

    def games(splits: Sequence[Split]) -> list[Work]:
        return [
            Work(checkpoint.index, split, range(experiment.games(checkpoint.index, split)))
            for checkpoint in checkpoints
            for split in splits
            if not checkpoint.finished(split, experiment)
        ]

    newest, held_out, learning = checkpoints[-1], games(HELD_OUT), games(["train"])
    if newest.trial and newest.index < rounds:
        learning = [Work(newest.index, "gate", newest.trial.numbers)]
    elif not learning and newest.index < rounds:
        learning = [Work(newest.index, "reflection", range(newest.attempts + 1, newest.attempts + 2))]
    if not held_out:
        return learning
    oldest = held_out[0].checkpoint
    if thrifty:
        return [work for work in held_out + learning if work.checkpoint == oldest and work.part in SPLITS]
    return [work for work in learning if work.checkpoint <= oldest + LEAD] + held_out


def game_costs(
    checkpoints: Sequence[CheckpointSummary], experiment: Experiment, largest_call: Decimal
) -> GameCosts:
    """The usual cost is the higher mean of the last two checkpoints that have finished any game."""
    games = [sum(tally.games for tally in checkpoint.splits.values()) for checkpoint in checkpoints]
    means = [
        sum(checkpoint.accounts.get(phase, Spend()).usd for phase in ("train", "evaluation")) / Decimal(count)
        for checkpoint, count in zip(checkpoints, games, strict=True)
        if count
    ]
    feared = experiment.prices.worst_case(LONG_CONTEXT_TOKENS, experiment.max_output_tokens)
    calls = min(experiment.limits.actor_calls or LONG_GAME_CALLS, LONG_GAME_CALLS)
    return GameCosts(
        largest_call or feared,
        calls * max(feared, largest_call),
        max(means[-2:], default=Decimal(0)),
        sum(games),
    )


class Forecast(NamedTuple):
    round_usd: Decimal
    remaining_usd: Decimal
    """Of every episode that has no record yet."""


def forecast(
    checkpoints: Sequence[CheckpointSummary], experiment: Experiment, rounds: int
) -> Forecast | None:
    """Each kind of episode is taken to cost what it did at the latest checkpoint that has had one."""
    each_round: dict[Phase, int] = {
        "train": experiment.splits["train"].games,
        "evaluation": sum(experiment.splits[split].games for split in HELD_OUT),
        "reflection": 1,
    }
    left = {phase: count * (rounds + (phase != "reflection")) for phase, count in each_round.items()}
    for index, splits in experiment.more_games.items():
        added = sum(games - experiment.splits[split].games for split, games in splits.items())
        left["evaluation"] += added if index <= rounds else 0
    price: dict[Phase, Decimal] = {}
    for checkpoint in checkpoints[: rounds + 1]:
        played = Counter({split: each.played for split, each in checkpoint.splits.items()})
        done: dict[Phase, int] = {
            "train": played["train"],
            "evaluation": sum(played[split] for split in HELD_OUT),
            "reflection": int(checkpoint.index < min(rounds, len(checkpoints) - 1)),
        }
        for phase, count in done.items():
            left[phase] -= count
            if count:
                price[phase] = checkpoint.accounts.get(phase, Spend()).usd / count
    if not price:
        return None
    prices = {phase: price.get(phase, max(price.values())) for phase in each_round}
    if "reflection" not in price:
        prices["reflection"] += (2 * experiment.gate_games + experiment.trial_games) * prices["train"]
    return Forecast(
        sum((prices[phase] * each_round[phase] for phase in prices), Decimal(0)),
        sum((prices[phase] * left[phase] for phase in prices), Decimal(0)),
    )
