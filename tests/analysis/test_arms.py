"""Arms compared by mean gain."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from plasticity_analysis import AnalysisError, compare_arms, contrasts, power
from plasticity_analysis.looks import Planned, level, student_quantile


def lineage(arm, replicate, scores, step=10, games=400, **more):
    return [
        {"lineage": f"{arm}-{replicate}", "arm": arm, "replicate": replicate, "checkpoint": at}
        | {"learning_cost_usd": at * step, "games": games, "score": score, **more}
        for at, score in enumerate(scores)
    ]


def study(old, new, **more):
    """Each lineage jumps by its number in the first of two rounds, so its mean gain is 3/4 of that."""
    return [
        row
        for arm, jumps in (("old", old), ("new", new))
        for replicate, jump in enumerate(jumps, 1)
        for row in lineage(arm, replicate, [10, 10 + jump, 10 + jump], **more)
    ]


OLD, NEW = [4, 20, 40, 60], [12, 32, 48, 72]


def test_an_interval_stays_within_what_the_scale_allows():
    [row] = compare_arms(study([0, 80], [80, 0]))
    assert (row["ci_low"], row["ci_high"]) == (-200, 200)
    [raw] = compare_arms(study([0, 8000], [8000, 0], score_scale="points"))
    assert raw["ci_high"] > 200


def test_mean_gain_runs_to_the_most_that_both_spent():
    rows = lineage("old", 1, [10, 30, 50], step=10) + lineage("new", 1, [20, 60, 100], step=40)
    [row] = compare_arms(rows)
    assert list(row.items()) == [
        ("arm", "new"),
        ("against", "old"),
        ("environment", None),
        ("replicates", 1),
        ("spend_usd", 20),
        ("mean_gain", 10),
        ("against_mean_gain", 20),
        ("difference", -10),
        ("ci_low", None),
        ("ci_high", None),
        ("verdict", "undecided"),
    ]


def test_pairing_decides_what_the_arms_apart_cannot():
    rows = study(OLD, NEW)
    [paired] = contrasts(pd.DataFrame(rows))
    expected = stats.ttest_rel(0.75 * np.array(NEW), 0.75 * np.array(OLD)).confidence_interval(0.96)
    assert paired.interval == pytest.approx(tuple(expected))
    assert paired.sentence == (
        "new learns more than old: over the first $20.00 of learning it gains 30.8 points on average "
        "against 23.2, a difference of +7.5 (95% interval +4.5 to +10.5, from 4 replicates)."
    )
    by_seed = [row | {"replicate": None, "seed": 7.0 * row["replicate"]} for row in reversed(rows)]
    assert contrasts(by_seed, arms=["old"])[0].interval == pytest.approx(paired.interval)
    assert compare_arms(by_seed)[0]["verdict"] == "worse"
    [apart] = contrasts([row | {"replicate": None, "seed": 0} for row in rows])
    assert apart.verdict == "undecided"
    assert "not paired" in apart.notes[0]


def test_more_comparisons_and_more_looks_widen_the_interval():
    rows = study(OLD, NEW)
    [alone] = contrasts(rows)
    both = contrasts([row | {"environment": game} for game in ("hex", "go") for row in rows])
    assert [each.environment for each in both] == ["hex", "go"]
    assert both[0].reach == contrasts(rows, environments=2)[0].reach > alone.reach
    assert both[0].reach == contrasts(rows, arms=["old", "new", "not-begun"])[0].reach
    assert contrasts(rows, planned=(4, 24))[0].reach > alone.reach
    # Two replicates were planned at first, and four once they had been seen.
    raised = [
        row | dict.fromkeys(["min_replicates", "max_replicates"], 2 if row["replicate"] <= 2 else 4)
        for row in reversed(rows)
    ]
    assert contrasts(raised)[0].reach == contrasts(rows, planned=(2, 2))[0].reach > alone.reach


@pytest.mark.parametrize("planned", [(2, 2), (4, 4), (2, 8), (4, 24), (10, 60)])
def test_looking_after_every_replicate_errs_at_most_one_time_in_twenty(planned):
    drawn = np.random.default_rng(0).standard_normal((20_000, 80))
    counts = np.arange(2, 81)
    mean = drawn.cumsum(axis=1)[:, 1:] / counts
    variance = ((drawn**2).cumsum(axis=1)[:, 1:] - counts * mean**2) / (counts - 1)
    limits = [student_quantile(count - 1, level(count, Planned(*planned))) for count in counts.tolist()]
    assert 0.03 < np.mean((abs(mean) > limits * np.sqrt(variance / counts)).any(axis=1)) <= 0.05


def test_identical_replicates_keep_a_width():
    [flat] = compare_arms(study([0] * 4, [0] * 4, games=20))
    assert flat["ci_low"] < -2 < 2 < flat["ci_high"]
    assert compare_arms(study([0] * 2, [5] * 2, games=20))[0]["verdict"] == "undecided"
    assert compare_arms(study([0] * 2, [80] * 2, games=20))[0]["verdict"] == "better"
    [raw] = compare_arms(study([0] * 4, [900] * 4, score_scale="points"))
    assert (raw["difference"], raw["ci_low"], raw["verdict"]) == (675, None, "undecided")


@pytest.mark.parametrize("said", [{}, {"complete": False}])
def test_an_unfinished_lineage_is_left_out_with_its_partner(said):
    extra = lineage("old", 5, [10, 50, 50]) + lineage("new", 5, [10, 10], step=3, **said)
    [found] = contrasts(study(OLD, NEW) + extra)
    assert found.row() == compare_arms(study(OLD, NEW))[0]
    assert "new-5" in found.notes[0]
    assert "old-5" in found.notes[1]


def test_a_finished_lineage_that_spent_little_counts_and_shortens_no_other():
    extra = lineage("old", 5, [10, 50, 50]) + lineage("new", 5, [10, 0, 0], step=1, forfeits=400)
    [found] = contrasts(study(OLD, NEW) + extra)
    assert (found.replicates, found.spend) == (5, 20)
    assert found.gains["new-5"] == pytest.approx(-9.75)
    assert "new forfeited 20%" in found.notes[1]


def test_what_cannot_be_compared_is_undecided_or_refused():
    [free] = contrasts(study(OLD, NEW, step=0))
    assert free.sentence.endswith("one of them has no learning cost.")
    assert compare_arms([], arms=["old", "new"])[0]["replicates"] == 0
    with pytest.raises(AnalysisError, match="needs two arms"):
        compare_arms(study(OLD, []))
    with pytest.raises(AnalysisError, match="row 25: arm is 'New' here"):
        compare_arms(study(OLD, NEW) + lineage("New", 5, [1, 2]))


def test_the_operator_can_compare_without_numpy():
    program = (
        "import sys; sys.modules.update(numpy=None, scipy=None); import plasticity_analysis as library; "
        f"assert library.compare_arms({study(OLD, NEW)})[0]['verdict'] == 'better'"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_difference_that_a_plan_calls_detectable_is_decided_four_times_in_five():
    difference = power.detectable(10, 6, Planned(6, 6), comparisons=2)
    drawn = np.random.default_rng(0).normal(difference, 10, (5000, 6))
    assert np.mean(stats.ttest_1samp(drawn, 0, axis=1).pvalue < 0.02) == pytest.approx(0.8, abs=0.02)
    assert [power.replicates_for(each, 10, 2, 200) for each in (difference, difference - 0.1, 1)] == [
        6,
        7,
        None,
    ]


@pytest.mark.parametrize("slip", ["Café", "café.", "cafe\u0301"])
def test_a_slip_in_an_arms_name_makes_no_new_arm(slip):
    row = {"replicate": 1, "checkpoint": 0, "games": 4, "score": 0, "learning_cost_usd": 0}
    with pytest.raises(AnalysisError, match=r"arm is .* here, and .* earlier"):
        compare_arms([row | {"arm": arm} for arm in ("café", slip)])
