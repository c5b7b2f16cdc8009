import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import stats

from plasticity_analysis import (
    AnalysisError,
    Unfittable,
    average_plasticity,
    combine,
    curves,
    early_to_late_gain,
    fit,
    simulate,
    with_games,
)
from tests.support.scipy_fit import curve_of, hill, loss, noisy_curve, scipy_loss

COST = np.arange(21) * 25.0


@pytest.mark.parametrize(
    ("truth", "status", "c_star", "p_sat"),
    [
        ((10, 60, 80, 2), "saturated", 250, 1000 * 60 * (250**2 / (250**2 + 80**2)) / 250),
        ((10, 60, 300, 2), "extrapolated", 900, 1000 * 54 / 900),
        ((10, 60, 490, 2), "extrapolated", 1470, 1000 * 54 / 1470),
        ((10, 60, 510, 2), "to-date", None, None),
        ((10, 11.2, 300, 2), "extrapolated", 900, 11.2),
        ((10, 11, 300, 2), "no-rise", None, 0),
        ((0, 100, 20, 1), "saturated", 200, 1000 * 100 * (200 / 220) / 200),
    ],
)
def test_known_curves_give_their_known_plasticity(truth, status, c_star, p_sat):
    found = fit(curve_of(COST, hill(COST, *truth), 10_000), resamples=0)
    assert found.status == status
    assert found.c_star == (c_star and pytest.approx(c_star, rel=1e-3))
    assert found.p_sat == (p_sat and pytest.approx(p_sat, rel=1e-3))
    assert (found.s0, found.a, found.c50, found.h) == pytest.approx(truth, rel=1e-3, abs=1e-3)
    assert found.p_to_date == pytest.approx(2 * (hill(500, *truth) - truth[0]), rel=1e-3)
    assert found.ci_low is found.ci_high is None


@pytest.mark.parametrize("scale", ["percent", "nethack", "points"])
@pytest.mark.parametrize("score", [np.zeros(21), np.full(21, 50), np.full(21, 100), np.linspace(90, 10, 21)])
def test_flat_and_falling_curves_have_no_rise(score, scale):
    found = fit(curve_of(COST, score, scale=scale), resamples=20)
    assert (found.status, found.p_sat, found.p_value) == ("no-rise", 0, pytest.approx(1, abs=0.01))
    assert found.p_to_date == 0


def test_a_large_rise_needs_enough_games():
    few, many = (fit(curve_of(COST, hill(COST, 30, 20, 80, 2), games), resamples=0) for games in (4, 40))
    assert (few.status, many.status) == ("no-rise", "saturated")
    gain = loss(few.curve, np.full(21, few.curve.score.mean())) - loss(few.curve, few.predict(COST))
    assert few.p_value == pytest.approx(stats.chi2.sf(2 * gain, 2))


def test_the_papers_nethack_case():
    # The paper gives the rise, and the gain and cost at checkpoint 11. S0, h and the other costs are made up.
    cost = np.append(np.arange(11) * 90.0, 1072.73 + np.arange(30) * 90)
    points = hill(cost, 28, 68.95, 1072.73 * (68.95 / 66.25 - 1) ** (1 / 8), 8)
    rows = [
        {"lineage": "opus", "checkpoint": t, "learning_cost_usd": cost[t], "games": 10, "score": raw}
        for t, raw in enumerate(213.6 + points / 100 * (6526.98 - 213.6))
    ]
    found = fit(curves(rows, scale="nethack")[0], resamples=0)
    assert (found.status, found.c_star) == ("saturated", pytest.approx(1072.73))
    assert (found.a, found.predict(1072.73) - found.s0) == pytest.approx((68.95, 66.25), abs=0.001)
    # The gain is printed to 0.005, and the result to 0.005 more.
    assert found.p_sat == pytest.approx(61.75, abs=0.01)


def test_nethack_is_unbounded_and_has_an_f_test():
    score = hill(COST, -3, 250, 150, 3) + np.random.default_rng(0).normal(0, 40, 21)
    found = fit(curve_of(COST, score, scale="nethack"), resamples=200)
    residual, total = np.sum((score - found.predict(COST)) ** 2), 21 * score.var()
    assert found.p_value == pytest.approx(stats.f.sf((total - residual) / 3 / (residual / 17), 3, 17))
    assert found.a > 200
    assert 0 < found.ci_low < found.plasticity < found.ci_high


@pytest.mark.parametrize("size", [1e-6, 0.01, 1e9])
def test_an_environments_own_points_give_the_same_fit_at_any_size(size):
    score = hill(COST, 30, 60, 150, 3) + np.random.default_rng(0).normal(0, 5, 21)
    usual = fit(curve_of(COST, score, scale="nethack"), resamples=50)
    found = fit(curve_of(COST, score * size, scale="points"), resamples=50)
    assert (found.status, found.c_star) == (usual.status, pytest.approx(usual.c_star))
    for name in ("s0", "a", "plasticity", "ci_low", "ci_high"):
        assert getattr(found, name) == pytest.approx(getattr(usual, name) * size, rel=1e-3)


@pytest.mark.parametrize(("last", "message"), [("elo", "row 2: .* not percent"), ("nethack", "but points")])
def test_a_lineage_has_one_known_scale(last, message):
    with pytest.raises(AnalysisError, match=message):
        curves([{"lineage": "a", "score_scale": scale} for scale in ("Points", last)])


@pytest.mark.parametrize("seed", range(12))
def test_the_likelihood_is_as_good_as_scipys(seed):
    curve = noisy_curve(seed)
    assert loss(curve, fit(curve, resamples=0).predict(curve.cost)) < scipy_loss(curve, 12) + 0.02


@settings(derandomize=True, max_examples=20, deadline=None)
@given(
    st.lists(st.tuples(st.floats(1e-6, 1e9), st.integers(0, 24)), min_size=4, max_size=12),
    st.sampled_from(["percent", "nethack", "points"]),
)
@example([(1, 24), (1, 24), (2, 24), (2, 24)], "percent")  # Its fit is 100 and a rounding error.
def test_any_curve_is_fitted_within_the_bounds(steps, scale):
    cost, halves = np.transpose([(0, 3), *steps])
    cost = cost.cumsum()
    found = fit(curve_of(cost, halves / 0.24, scale=scale), resamples=10)
    assert found.a >= 0
    assert scale != "percent" or 0 <= found.s0 <= found.s0 + found.a <= 100 + 1e-9
    assert 0.25 <= found.h <= 10
    assert cost[1] / 10.001 <= found.c50 <= cost[-1] * 100.001
    assert 0 <= found.p_value <= 1 + 1e-9
    assert (scale != "percent" and found.ci_high is None) or 0 <= found.ci_low <= found.ci_high < np.inf


@pytest.mark.parametrize("score", [10, 50])
def test_few_flat_curves_show_a_rise(score):
    assert simulate(curve_of(COST, np.full(21, score)), trials=400).detected <= 0.05


def test_intervals_are_seeded_and_narrow_with_games():
    few, many = (curve_of(COST, hill(COST, 20, 30, 80, 2), games) for games in (12, 400))
    wide, again, other = (fit(few, resamples=200, seed=seed) for seed in (1, 1, 2))
    narrow = fit(many, resamples=200)
    assert wide.row() == again.row() != other.row()
    assert 0 == wide.ci_low < narrow.ci_low < narrow.p_sat < narrow.ci_high < wide.ci_high
    assert wide.outcomes["no-rise"] > 0.025 > narrow.outcomes["no-rise"]
    low, high = narrow.band(COST)
    assert np.all((low < many.score) & (many.score < high) & (high - low < 12))


def game_rows(scores):
    return [
        {"checkpoint": checkpoint, "game": game, "score": score}
        for (game, checkpoint), score in np.ndenumerate(scores)
    ]


def test_a_game_that_recurs_is_resampled_with_its_history():
    # Six games are always won, three never, and three from checkpoint 5. There are eight of each.
    scores = np.array([np.ones(21)] * 6 + [np.zeros(21)] * 3 + [np.arange(21) >= 5] * 3, float).repeat(8, 0)
    curve = curve_of(COST, 100 * scores.mean(axis=0), len(scores))
    paired = fit(with_games(curve, game_rows(scores)), resamples=300, interval="games")
    fresh = [row | {"game": (row["game"], row["checkpoint"])} for row in game_rows(scores)]
    apart = fit(with_games(curve, fresh), resamples=300, interval="games")
    plateau = [np.subtract(*found.band([400])[::-1]).item() for found in (paired, apart)]
    assert plateau[0] > 2 * plateau[1]
    with pytest.raises(AnalysisError, match=r"checkpoint 20 .* 95 rows"):
        with_games(curve, game_rows(scores)[:-1])


def test_the_combined_curve_weighs_games_equally():
    hard, easy, go, hexagons = (
        curve_of(COST[:length] * price, hill(COST[:length], 10, rise, 80, 2), games)
        for price, rise, games, length in [(1, 30, 12, 21), (2, 60, 16, 21), (3, 20, 20, 21), (4, 70, 40, 20)]
    )
    combined = combine("model", [[hard, easy], [go], [hexagons]])
    assert combined.cost == pytest.approx(COST[:20] * (1.5 + 3 + 4) / 3)
    assert combined.games == pytest.approx(1 / ((1 / 12 + 1 / 16) / 36 + (1 / 20 + 1 / 40) / 9))
    found = fit(combined, resamples=100)
    assert found.a == pytest.approx((45 + 20 + 70) / 3, rel=1e-3)
    assert 0 < found.ci_low < found.p_sat < found.ci_high
    with pytest.raises(AnalysisError, match="cannot be combined"):
        combine("model", [[go], [curve_of(COST, COST, scale="nethack")]])


def test_average_plasticity_and_gains_need_no_fit():
    curve = curve_of(COST[:8], [40, 30, 50, 50, 60, 60, 70, 60])
    assert [average_plasticity(curve, at) for at in (0, 1, 4, None)] == [None, -400, 200, 20_000 / 175]
    assert (early_to_late_gain(curve), early_to_late_gain(curve, [1, 2], [6, 7])) == (20, 25)
    assert early_to_late_gain(curve_of(COST[:8], curve.score + np.eye(8)[1] * 3, scale="nethack")) == 19
    assert early_to_late_gain(curve_of(COST[:5], curve.score[:5])) is None
    with pytest.raises(AnalysisError, match="no finished checkpoint 8"):
        average_plasticity(curve, 8)


@pytest.mark.parametrize(
    ("cost", "message"),
    [([0, 1, 2], "needs 4 finished"), ([0, 0, 0, 0], "against tokens"), ([0, 1, 1, 2], "4 different")],
)
def test_too_little_to_fit_says_why(cost, message):
    with pytest.raises(Unfittable, match=message):
        fit(curve_of(cost, np.full(len(cost), 50)))
