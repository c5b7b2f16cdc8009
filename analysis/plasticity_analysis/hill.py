"""Fits equation 4 to many curves at once.

The likelihood has several peaks in C50 and h. So a grid over those two is screened by least squares, which is
one matrix product, and the best points of several zones are polished by damped Gauss-Newton steps.

A point of the search is (S0, rise, log C50, log h). Where scores are bounded, the rise is a share of the room
above S0, which turns 0 <= A <= 100 - S0 into a box.
"""

from dataclasses import dataclass

import numpy as np

from plasticity_analysis.curve import Floats
from plasticity_analysis.likelihood import PARAMETERS, Noise

MIN_H, MAX_H = 0.25, 10.0
C50_BELOW_FIRST, C50_ABOVE_LAST = 10, 100

_STEEPNESS_ZONES = ((0.25, 0.5, 1.0), (1.7, 2.8), (4.5, 6.5), (10.0,))
_MIN_COST_ZONES, _COSTS_INSIDE, _COSTS_OUTSIDE = 8, 60, 10
_TOLERANCE = 1e-7
_STEPS = 100
_CELLS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Hills:
    """One value for each curve. Scores are in points."""

    s0: Floats
    a: Floats
    c50: Floats
    h: Floats

    def risen(self, cost: Floats) -> Floats:
        """The share of its rise that each curve has made at each cost."""
        return _risen(_log(cost), np.log(self.c50), self.h)

    def at(self, cost: Floats) -> Floats:
        return self.s0[:, None] + self.a[:, None] * self.risen(cost)


def fit_hills(cost: Floats, scores: Floats, noise: Noise, starts: int) -> Hills:
    """Each row of `scores` is a curve, in points, and is polished from its best `starts` zones."""
    search = _Search(cost, noise, max(_MIN_COST_ZONES, starts // len(_STEEPNESS_ZONES)))
    batch = max(1, _CELLS_AT_ONCE // (len(cost) * starts))
    points = np.concatenate(
        [search.best(scores[first : first + batch] / 100, starts) for first in range(0, len(scores), batch)]
    )
    s0, rise, log_c50, log_h = points.T
    return Hills(100 * s0, 100 * rise * search.room(s0), np.exp(log_c50), np.exp(log_h).clip(MIN_H, MAX_H))


def _log(cost: Floats) -> Floats:
    # So far below any cost that even the gentlest curve has not begun to rise.
    return np.asarray(np.log(cost.clip(1e-300)))


def _risen(log_cost: Floats, log_c50: Floats, h: Floats) -> Floats:
    odds_against: Floats = np.exp((h[:, None] * (log_c50[:, None] - log_cost)).clip(-80, 80))
    return 1 / (1 + odds_against)


class _Search:
    def __init__(self, cost: Floats, noise: Noise, cost_zones: int) -> None:
        self.noise, self.log_cost = noise, _log(cost)
        first, last = self.log_cost[cost > 0][[0, -1]]
        floor, ceiling = (0, 1) if noise.bounded else (-np.inf, np.inf)
        self.low = np.array([floor, 0, first - np.log(C50_BELOW_FIRST), np.log(MIN_H)])
        self.high = np.array([ceiling, ceiling, last + np.log(C50_ABOVE_LAST), np.log(MAX_H)])
        inside = np.linspace(first - 0.5, last + 0.5, _COSTS_INSIDE)
        below = np.linspace(self.low[2], inside[0], _COSTS_OUTSIDE, endpoint=False)
        above = np.linspace(self.high[2], inside[-1], _COSTS_OUTSIDE, endpoint=False)
        self.zones = [
            np.array([(log_c50, h) for log_c50 in band for h in steepness]).T
            for band in np.array_split(np.concatenate([below, inside, above]), cost_zones)
            for steepness in _STEEPNESS_ZONES
        ]

    def room(self, s0: Floats) -> Floats:
        return 1 - s0 if self.noise.bounded else np.ones_like(s0)

    def best(self, observed: Floats, starts: int) -> Floats:
        screened = np.stack([self._screen(observed, *zone) for zone in self.zones], axis=1)
        losses = np.stack([self._loss(observed, points) for points in screened.swapaxes(0, 1)], axis=1)
        rows, chosen = np.arange(len(observed)), losses.argsort(axis=1)[:, :starts]
        points, losses = self._polish(
            observed.repeat(chosen.shape[1], axis=0), screened[rows[:, None], chosen].reshape(-1, PARAMETERS)
        )
        best: Floats = points.reshape(*chosen.shape, -1)[rows, losses.reshape(chosen.shape).argmin(axis=1)]
        return best

    def _screen(self, observed: Floats, log_c50: Floats, h: Floats) -> Floats:
        """Each curve's best shape in one zone, with the S0 and rise that least squares gives it."""
        weights = self.noise.games / self.noise.games.sum()
        risen = _risen(self.log_cost, log_c50, h)
        mean_risen, mean = risen @ weights, (observed @ weights)[:, None]
        centred = risen - mean_risen[:, None]
        spread, covariance = centred**2 @ weights + 1e-9, observed @ (centred * weights).T
        a = (covariance / spread).clip(1e-3)
        if self.noise.bounded:
            a = np.minimum(a, np.minimum(mean / (mean_risen + 1e-9), (1 - mean) / (1 - mean_risen + 1e-9)))
        shape = (a * (2 * covariance - a * spread)).argmax(axis=1)
        a = a[np.arange(len(a)), shape]
        s0 = mean[:, 0] - a * mean_risen[shape]
        if self.noise.bounded:
            # On the very edge, one game that went the other way would be infinitely unlikely.
            s0 = s0.clip(0.005, 0.995)
            a = (a / (1 - s0)).clip(1e-3, 0.995)
        return np.stack([s0, a, log_c50[shape], np.log(h[shape])], axis=1)

    def _loss(self, observed: Floats, points: Floats) -> Floats:
        s0, rise, log_c50, log_h = points.T
        risen = _risen(self.log_cost, log_c50, np.exp(log_h))
        return self.noise.loss(observed, s0[:, None] + (rise * self.room(s0))[:, None] * risen)

    def _polish(self, observed: Floats, points: Floats) -> tuple[Floats, Floats]:
        losses, damping = self._loss(observed, points), np.full(len(points), 1e-2)
        moving, (gradient, curvature) = np.arange(len(points)), self._slopes(observed, points)
        for _ in range(_STEPS):
            trial = self._step(points[moving], gradient[moving], curvature[moving], damping[moving])
            gain = losses[moving] - self._loss(observed[moving], trial)
            better = gain > 0
            points[moving[better]] = trial[better]
            losses[moving[better]] -= gain[better]
            settled = (np.abs(gain) < _TOLERANCE) & (damping[moving] < 1) | (damping[moving] > 1e6)
            damping[moving] = (damping[moving] * np.where(better, 0.3, 6)).clip(1e-9)
            moved = moving[better & ~settled]
            if not len(moving := moving[~settled]):
                break
            gradient[moved], curvature[moved] = self._slopes(observed[moved], points[moved])
        return points, losses

    def _step(self, points: Floats, gradient: Floats, curvature: Floats, damping: Floats) -> Floats:
        """It adds the damping to `curvature` itself."""
        diagonal = np.einsum("nii->ni", curvature)
        diagonal += damping[:, None] * (diagonal + 1e-3)
        held = (points <= self.low) & (gradient > 0) | (points >= self.high) & (gradient < 0)
        aim = points + _newton_step(gradient, curvature, held)
        # A parameter that would cross its bound stops there, and the others are solved for again.
        inside = aim.clip(self.low, self.high)
        if len(again := np.flatnonzero((inside != aim).any(axis=1))):
            stopped, start, curvature = inside[again] != aim[again], points[again], curvature[again]
            forced = np.where(stopped, inside[again] - start, 0)
            gradient = gradient[again] + (curvature @ forced[:, :, None])[:, :, 0]
            step = _newton_step(gradient, curvature, held[again] | stopped)
            inside[again] = np.where(stopped, inside[again], start + step).clip(self.low, self.high)
        return inside

    def _slopes(self, observed: Floats, points: Floats) -> tuple[Floats, Floats]:
        s0, rise, log_c50, log_h = points.T[:, :, None]
        h, room = np.exp(log_h), self.room(s0)
        risen = _risen(self.log_cost, log_c50[:, 0], h[:, 0])
        slope = (rise * room * h) * risen * (1 - risen)
        by_s0 = 1 - (rise * self.noise.bounded) * risen
        jacobian = np.stack([by_s0, room * risen, -slope, slope * (self.log_cost - log_c50)], axis=1)
        first, second = self.noise.derivatives(observed, s0 + rise * room * risen)
        return (jacobian @ first[:, :, None])[:, :, 0], (jacobian * second[:, None]) @ jacobian.swapaxes(1, 2)


def _newton_step(gradient: Floats, curvature: Floats, held: np.typing.NDArray[np.bool_]) -> Floats:
    system = np.where(held[:, :, None] | held[:, None, :], np.eye(PARAMETERS), curvature)
    return np.asarray(np.linalg.solve(system, np.where(held, 0, -gradient)[:, :, None])[:, :, 0], np.float64)
