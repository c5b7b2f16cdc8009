"""What a lineage will cost, before it starts: from a pilot, or else from stated assumptions."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from plasticity.api.lineage import LineageSpec
from plasticity.api.splits import Split
from plasticity.games.interface import Limits, SplitPlan
from plasticity.learning.catalog import method_for
from plasticity.learning.interface import Habit, Method
from plasticity.models.interface import Usage
from plasticity.models.ledger import Phase, Spend
from plasticity.models.prices import PriceList
from plasticity.protocol.experiment import enlarged_splits
from plasticity.protocol.work import HELD_OUT
from plasticity.store.summary import CheckpointSummary, Tally

OPENING_TOKENS = 2_000
CONTEXT_TOKENS = 100_000
STEADY_AFTER = 3


class Range(NamedTuple):
    low: float
    high: float

    def times(self, count: float) -> "Range":
        return Range(self.low * count, self.high * count)


class Estimate(NamedTuple):
    """Of one game, or of one round's reflection."""

    calls: Range
    usd: Range
    basis: str


def _usd(habit: Habit, prices: PriceList) -> float:
    """In a conversation, each call reads all so far from the cache, and writes what is new to it."""
    if habit.fresh_input:
        return habit.calls * float(prices.cost(Usage(cache_write_5m=habit.fresh_input, output=habit.output)))
    added = habit.output + habit.tool_output
    later = (
        Usage(cache_read=min(cached, CONTEXT_TOKENS), cache_write_5m=added, output=habit.output)
        for cached in range(OPENING_TOKENS, OPENING_TOKENS + (habit.calls - 1) * added, added)
    )
    first = Usage(cache_write_5m=OPENING_TOKENS, output=habit.output)
    return float(sum(map(prices.cost, later), prices.cost(first)))


def _described(habit: Habit) -> str:
    read = f"{habit.fresh_input:,} of input" if habit.fresh_input else f"{habit.tool_output:,} from tools"
    return f"{habit.calls} call{'s' * (habit.calls > 1)} of {habit.output:,} output tokens and {read}"


def episodes(
    splits: Mapping[Split, SplitPlan], spec: LineageSpec
) -> dict[Phase | Literal["gate", "trial"], int]:
    """Each round is taken to bring one candidate to the gate, and to use all its trial games."""
    rounds, gate, enlarged = spec.rounds, spec.reflection.gate, enlarged_splits(splits, spec).values()
    added = sum(games - splits[split].games for each in enlarged for split, games in each.items())
    return {
        "train": splits["train"].games * (rounds + 1),
        "evaluation": sum(splits[split].games for split in HELD_OUT) * (rounds + 1) + added,
        "reflection": rounds,
        "gate": 2 * gate.games * rounds if gate else 0,
        "trial": method_for(spec).trial_games * rounds,
    }


def assumed(phase: Phase, limits: Limits, prices: PriceList, method: Method) -> Estimate:
    if phase == "reflection":
        light, heavy = method.habits(limits)
    elif limits.active_seconds:
        most = limits.actor_calls or 700
        light, heavy = Habit(min(50, most), 100, 500), Habit(most, 500, 1_000)
    else:
        most = limits.actor_calls or 1
        light, heavy = Habit(min(4, most), 500, 500), Habit(most, 2_000, 500)
    usd = Range(_usd(light, prices), _usd(heavy, prices))
    return Estimate(
        Range(light.calls, heavy.calls), usd, f"assumed: from {_described(light)}, to {_described(heavy)}"
    )


def piloted(phase: Phase, checkpoints: Sequence[CheckpointSummary]) -> Estimate | None:
    """From the pilot's cheapest checkpoint to its dearest. None if it has had no such episode."""
    splits: Sequence[Split] = HELD_OUT if phase == "evaluation" else ["train"]
    samples = []
    for checkpoint in checkpoints:
        if phase == "reflection":
            count = int(checkpoint is not checkpoints[-1])
        else:
            count = sum(checkpoint.splits.get(split, Tally()).games for split in splits)
        if count:
            spend = checkpoint.accounts.get(phase, Spend())
            samples.append((spend.calls / count, float(spend.usd) / count))
    if not samples:
        return piloted("train", checkpoints) if phase == "evaluation" else None
    calls, usd = zip(*samples, strict=True)
    basis = f"from the cheapest to the dearest of the pilot's {len(samples)} checkpoints"
    if len(samples) < STEADY_AFTER:
        basis = "at least from half to twice the pilot's mean, as it has so few checkpoints"
    return Estimate(_spanning(calls), _spanning(usd), basis)


def _spanning(values: Sequence[float]) -> Range:
    if len(values) < STEADY_AFTER:
        values = [*values, fmean(values) / 2, fmean(values) * 2]
    return Range(min(values), max(values))
