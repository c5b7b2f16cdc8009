"""A curve's plasticity, with its interval."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, cast

import numpy as np
from numpy.typing import ArrayLike

from plasticity_analysis.curve import Curve, Floats
from plasticity_analysis.errors import AnalysisError, Unfittable
from plasticity_analysis.games import resample_games
from plasticity_analysis.likelihood import PARAMETERS, Binomial
from plasticity_analysis.saturation import (
    POINT_STARTS,
    RESAMPLE_STARTS,
    STATUSES,
    Estimates,
    Status,
    estimate,
    game_variance,
    noise_of,
)
from plasticity_analysis.slowest_rise import least_plasticity

Interval = Literal["parametric", "games"]

MAX_RESAMPLES = 20_000
PERCENTILES = (2.5, 97.5)
_ROUNDING = 1e-6
"""A fitted rise below this is only the error of the search."""
COLUMNS = ("status", "p_sat", "p_to_date", "s0", "a", "c50", "h", "c_star", "p_value", "ci_low", "ci_high")


@dataclass(frozen=True)
class Fit:
    curve: Curve = field(repr=False)
    status: Status
    p_sat: float | None
    """None when the status is to-date, and 0 when it is no-rise."""
    p_to_date: float
    s0: float
    a: float
    c50: float
    h: float
    c_star: float | None
    """None unless the status is saturated or extrapolated."""
    p_value: float
    ci_low: float | None
    ci_high: float | None
    """The 95% interval of `plasticity`. With no rise, it reaches to what the scores cannot rule out."""
    point: Estimates = field(repr=False)
    resampled: Estimates | None = field(repr=False)

    @property
    def plasticity(self) -> float:
        """P_sat, or plasticity to date where saturation cannot be established."""
        return self.p_to_date if self.p_sat is None else self.p_sat

    @property
    def outcomes(self) -> dict[Status, float]:
        """The share of resamples that ended in each status."""
        if self.resampled is None:
            return {}
        return {status: float(np.mean(self.resampled.status == status)) for status in STATUSES}

    def predict(self, cost: ArrayLike) -> Floats:
        """The fitted score at each cost."""
        return self.point.hills.at(np.asarray(cost, dtype=float).ravel()).reshape(np.shape(cost))

    def band(self, cost: ArrayLike) -> tuple[Floats, Floats]:
        """The low and high ends of the fitted score's 95% interval at each cost."""
        if self.resampled is None:
            raise AnalysisError("a band needs a fit with resamples")
        scores = self.resampled.hills.at(np.asarray(cost, dtype=float).ravel())
        low, high = np.percentile(scores, PERCENTILES, axis=0)
        return low, high

    def row(self) -> dict[str, Any]:
        return {"lineage": self.curve.lineage} | {column: getattr(self, column) for column in COLUMNS}


def fit(curve: Curve, *, resamples: int = 1000, seed: int = 0, interval: Interval = "parametric") -> Fit:
    """Raises `Unfittable` if there is too little to fit. With no resamples there is no interval or band."""
    if not 0 <= resamples <= MAX_RESAMPLES:
        raise AnalysisError(f"resamples is {resamples}, outside 0 to {MAX_RESAMPLES:,}")
    if interval not in ("parametric", "games"):
        raise AnalysisError(f"interval is {interval!r}, not parametric or games")
    point = _point(curve)
    resampled = low = high = None
    if resamples:
        random = np.random.default_rng(seed)
        scores = _resample(curve, point, interval, resamples, random)
        if interval == "games" and point.status == "no-rise":  # Games that all end alike resample alike.
            scores = np.concatenate([scores, _resample(curve, point, "parametric", resamples, random)])
        resampled = estimate(curve, scores, RESAMPLE_STARTS, like=point)
        if np.ptp(scores, axis=0).max() > 1e-4 * np.abs(scores).max() or point.status != "no-rise":
            low, high = ends_of(point.plasticity.item(), resampled.plasticity, resampled.untested)
            low = min(low, least_plasticity(curve, point)) if low and curve.bounded else low
    status, hills = cast(Status, point.status.item()), point.hills
    return Fit(
        curve,
        status,
        p_sat=None if status == "to-date" else point.plasticity.item(),
        p_to_date=point.p_to_date.item() if np.ptp(hills.at(curve.cost)) > _ROUNDING else 0.0,
        s0=hills.s0.item(),
        a=hills.a.item(),
        c50=hills.c50.item(),
        h=hills.h.item(),
        c_star=point.c_star.item() if status in ("saturated", "extrapolated") else None,
        p_value=point.p_value.item(),
        ci_low=low,
        ci_high=high,
        point=point,
        resampled=resampled,
    )


def ends_of(found: float, tested: Floats, untested: Floats) -> tuple[float, float]:
    """A rise that fails the test counts as 0 at the low end, and in full at the high end."""
    low, high = np.percentile(tested, PERCENTILES[0]), np.percentile(untested, PERCENTILES[1])
    return min(found, float(low)), max(found, float(high))


def shared_notes(notes: Iterable[tuple[str, str]]) -> list[tuple[str, list[str]]]:
    """From lineages with their notes. One that holds for several is given once, with all their names."""
    alike: dict[str, dict[str, str]] = {}
    for name, note in notes:
        named = rf"(?<=, and ){re.escape(name)}(?= has )|(?<=cost of ){re.escape(name)}(?= is 0)"
        alike.setdefault(re.sub(named, "each", note), {})[name] = note
    return [(said if len(own) > 1 else "".join(own.values()), list(own)) for said, own in alike.items()]


def _point(curve: Curve) -> Estimates:
    # Least squares needs one more, to estimate the noise.
    needed, finished = PARAMETERS + (not curve.bounded), len(curve.checkpoints)
    if finished < needed:
        raise Unfittable(f"A fit needs {needed} finished checkpoints, and {curve.lineage} has {finished}.")
    if not curve.cost.any():
        advice = " Fit it against tokens, or give its model a price." if curve.unit == "usd" else ""
        raise Unfittable(f"The learning cost of {curve.lineage} is 0 throughout.{advice}")
    if (distinct := len(set(curve.cost))) < needed:
        raise Unfittable(
            f"A fit needs {needed} different learning costs, and {curve.lineage} has {distinct}."
        )
    return estimate(curve, curve.score[None], POINT_STARTS)


def _resample(
    curve: Curve, point: Estimates, interval: Interval, count: int, random: np.random.Generator
) -> Floats:
    if curve.parts:
        drawn = [
            weight * _resample(part, _point(part), interval, count, random) for weight, part in curve.parts
        ]
        total: Floats = np.sum(drawn, axis=0)
        return total.clip(0, 100) if curve.bounded else total
    if interval == "games":
        return resample_games(curve, count, random)
    noise, fitted, luck = noise_of(curve), point.hills.at(curve.cost)[0], point.dependence.draw(count, random)
    if isinstance(noise, Binomial):
        return 100 * noise.disturbed(fitted / 100, luck)
    error, variance = noise.scatter(curve.score, fitted), game_variance(curve)
    return np.asarray(fitted + luck * (error if variance is None else np.maximum(error, np.sqrt(variance))))
