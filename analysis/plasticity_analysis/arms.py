"""Which arm of a study learns more for the money. The operator calls this, so it needs no NumPy."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean, variance
from typing import Any

from plasticity_analysis.errors import AnalysisError
from plasticity_analysis.looks import Planned, level, student_quantile
from plasticity_analysis.mean_gain import common_spend, mean_gain, rounding_variance
from plasticity_analysis.members import Member, members_of
from plasticity_analysis.series import Series, Unit
from plasticity_analysis.tables import Table
from plasticity_analysis.verdicts import Contrast, spend_in_words

MANY_FORFEITS = 0.1
WIDEST = 200
"""Points between two mean gains: one arm may rise by 100 while the other falls by 100."""
UNPLANNED = (
    "The interval takes the number of replicates as chosen before any result was seen. "
    "If it was not, give what was first planned as min_replicates and max_replicates."
)


def compare_arms(table: Table, **options: Any) -> list[dict[str, Any]]:
    """A row for each environment and each arm but the control. It takes the options of `contrasts`."""
    return [each.row() for each in contrasts(table, **options)]


def contrasts(
    table: Table,
    *,
    arms: Sequence[str] = (),
    environments: int = 1,
    planned: tuple[int, int] | None = None,
    split: str | None = None,
    unit: Unit = "usd",
) -> list[Contrast]:
    """Rows are those of a curve, with `arm`. They may have `environment`, `replicate` (or else `seed`),
    `complete`, `min_replicates` and `max_replicates`.

    `arms` begins with the control, which is otherwise the table's first. It and `environments` also count
    what has no rows yet. `planned` is the least and most replicates first asked for, in place of the columns.
    """
    members = members_of(table, split, unit)
    names = list(dict.fromkeys([*arms, *(each.arm for each in members)]))
    if len(names) < 2:
        raise AnalysisError(f"a comparison needs two arms, and there is {''.join(names) or 'none'}")
    if planned and not 1 <= planned[0] <= planned[1] <= 10_000:
        raise AnalysisError(f"the planned replicates cannot be from {planned[0]} to {planned[1]}")
    places = list(dict.fromkeys(each.environment for each in members))
    comparisons = (len(names) - 1) * max(environments, len(places))
    plan = Planned(*planned) if planned else _first_plan(members)
    return [
        _contrast(
            Contrast(arm, names[0], place or None, 0, unit=unit),
            [each for each in members if each.environment == place and each.arm in (arm, names[0])],
            plan,
            comparisons,
        )
        for place in places or [""]
        for arm in names[1:]
    ]


def _first_plan(members: Sequence[Member]) -> Planned | None:
    """That of the first replicate, which began before anything was known."""
    stated = [each for each in members if each.planned]
    return min(stated, key=lambda each: each.replicate.zfill(20)).planned if stated else None


def _contrast(blank: Contrast, members: Sequence[Member], plan: Planned | None, comparisons: int) -> Contrast:
    if len({each.series.scale for each in members}) > 1:
        raise AnalysisError(f"{blank.arm} and {blank.against} differ in their score_scale")
    sides = [[each for each in members if each.arm == arm] for arm in (blank.arm, blank.against)]
    paired = _can_pair(*sides)
    sides = [[each for each in side if each.finished] for side in sides]
    if paired:
        shared = set.intersection(*({each.replicate for each in side} for side in sides))
        by_replicate = [{each.replicate: each for each in side} for side in sides]
        sides = [[side[replicate] for replicate in sorted(shared)] for side in by_replicate]
    ours, theirs = ([each.series for each in side] for side in sides)
    count, notes = min(len(ours), len(theirs)), list(_left_out(members, sides))
    if not count or not (spend := common_spend(ours, theirs)):
        return replace(blank, replicates=count, notes=tuple(notes))

    gains = [[mean_gain(each, spend) for each in side] for side in (ours, theirs)]
    notes += _doubts(blank, ours, theirs, spend)
    spread = reach = None
    if count > 1:
        floor = sum(fmean(rounding_variance(each, spend) for each in side) for side in (ours, theirs))
        if (spread := _spread(gains[0], gains[1], paired, floor)) is None:
            notes.append(
                "Every replicate gives the same points, so they say nothing of how others would differ."
            )
        else:
            tails = level(count, plan or Planned(count, count), comparisons)
            reach = student_quantile(count - 1, tails) * spread / math.sqrt(count)
            notes += _widenings(count, plan, paired)
    return replace(
        blank,
        replicates=count,
        spend=spend,
        mean_gain=fmean(gains[0]),
        against_mean_gain=fmean(gains[1]),
        reach=reach,
        spread=spread,
        limit=WIDEST if ours[0].scale == "percent" else math.inf,
        gains={each.lineage: gain for each, gain in zip(ours + theirs, gains[0] + gains[1], strict=True)},
        notes=tuple(notes),
    )


def _can_pair(ours: Sequence[Member], theirs: Sequence[Member]) -> bool:
    """Each lineage needs a replicate of its own, and most of the smaller arm a partner."""
    first, second = ({each.replicate for each in side} - {""} for side in (ours, theirs))
    distinct = (len(first), len(second)) == (len(ours), len(theirs))
    return distinct and 2 * len(first & second) > min(len(first), len(second))


def _spread(ours: list[float], theirs: list[float], paired: bool, floor: float) -> float | None:
    """Unpaired arms get Welch's error on the smaller arm's degrees of freedom, which errs wide."""
    if paired:
        found = variance([one - other for one, other in zip(ours, theirs, strict=True)])
    else:
        found = min(len(ours), len(theirs)) * sum(variance(side) / len(side) for side in (ours, theirs))
    spread = math.sqrt(max(found, floor))
    return spread if spread > 1e-9 * max(map(abs, ours + theirs)) else None


def _left_out(members: Sequence[Member], sides: Sequence[Sequence[Member]]) -> Iterator[str]:
    kept = {id(each) for side in sides for each in side}
    for finished, why in ((False, "unfinished"), (True, "the other arm has not finished that replicate")):
        if names := [
            each.series.lineage for each in members if id(each) not in kept and each.finished == finished
        ]:
            yield f"Left out, as {why}: {', '.join(names):.300}."


def _doubts(blank: Contrast, ours: list[Series], theirs: list[Series], spend: float) -> Iterator[str]:
    limit = spend_in_words(spend, blank.unit)
    if short := [each.lineage for each in ours + theirs if each.cost[-1] < spend]:
        yield f"Counted at their last score up to {limit}, as they spent far less: {', '.join(short):.300}."
    for arm, side in ((blank.arm, ours), (blank.against, theirs)):
        if all(len(each.cost) > 2 and each.cost[1] > spend for each in side):
            yield f"One round of {arm} costs more than {limit}, so its gain is only read off a straight line."
        if (share := fmean(each.forfeit_share or 0 for each in side)) >= MANY_FORFEITS:
            yield f"{arm} forfeited {share:.0%} of its games, so its score may measure a limit."


def _widenings(count: int, plan: Planned | None, paired: bool) -> Iterator[str]:
    if not paired:
        yield "The arms are not paired, as their lineages do not share replicates or seeds one to one."
    if not plan:
        yield UNPLANNED
    elif count < plan.least:
        yield f"The interval is far wider until the {plan.least} planned replicates are in."
    elif count > plan.most:
        yield f"The interval is wider, as replicates were added to the {plan.most} that were first planned."
