"""Equation 5 and its four outcomes, for many curves at once."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from plasticity_analysis.curve import Curve, Floats
from plasticity_analysis.hill import Hills, fit_hills
from plasticity_analysis.likelihood import Binomial, Noise, Normal

Status = Literal["saturated", "extrapolated", "to-date", "no-rise"]
STATUSES: tuple[Status, ...] = ("saturated", "extrapolated", "to-date", "no-rise")

SATURATED_SHARE = 0.9
MIN_RISE = 10
MAX_EXTRAPOLATION = 3
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Estimates:
    """One value for each curve."""

    hills: Hills
    loss: Floats
    p_value: Floats
    status: NDArray[np.str_]
    c_star: Floats
    """Meaningful only where the status is saturated or extrapolated."""
    p_to_date: Floats
    plasticity: Floats
    """What a paper would print: P_sat, or plasticity to date, or 0 for no rise."""


def noise_of(curve: Curve) -> Noise:
    return Binomial(curve.games) if curve.bounded else Normal(curve.games)


def _span(curve: Curve) -> float:
    """What stands for 100 points in the search, whose tolerances would not suit points of any size."""
    if curve.scale != "points":
        return 100
    # The floor keeps rounding errors from passing for a rise.
    return float(max(np.ptp(curve.score), 1e-6 * np.abs(curve.score).max())) or 1


def estimate(curve: Curve, scores: Floats, starts: int) -> Estimates:
    """Treats each row of `scores` as if it had been the curve's own."""
    cost, noise, span = curve.cost, noise_of(curve), _span(curve)
    observed, stretch = scores / span, 100 / span
    hills = fit_hills(cost, scores * stretch, noise, starts)
    hills = replace(hills, s0=hills.s0 / stretch, a=hills.a / stretch)
    loss = noise.loss(observed, hills.at(cost) / span)
    flat = np.average(observed, axis=1, weights=curve.games)[:, None]
    p_value = noise.p_value(noise.loss(observed, flat), loss)

    risen = hills.risen(cost)
    reached = risen >= SATURATED_SHARE - 1e-9
    saturated, first = reached.any(axis=1), reached.argmax(axis=1)
    c90 = hills.c50 * (SATURATED_SHARE / (1 - SATURATED_SHARE)) ** (1 / hills.h)
    c_star = np.where(saturated, cost[first], c90)
    gain = hills.a * np.where(saturated, risen[np.arange(len(risen)), first], SATURATED_SHARE)
    p_to_date = curve.per * hills.a * risen[:, -1] / cost[-1]

    # Ten of an environment's own points could be anything, so there the test alone decides.
    least = 0 if curve.scale == "points" else MIN_RISE
    no_rise = (p_value >= SIGNIFICANCE) | (SATURATED_SHARE * hills.a < least)
    too_far = c_star > MAX_EXTRAPOLATION * cost[-1]
    status = np.select([no_rise, too_far, saturated], ["no-rise", "to-date", "saturated"], "extrapolated")
    plasticity = np.select([no_rise, too_far], [0, p_to_date], curve.per * gain / c_star)
    return Estimates(hills, loss, p_value, status, c_star, p_to_date, plasticity)
