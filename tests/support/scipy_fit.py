"""Noisy curves, and the fit as one would write it with SciPy, to check and time the library's against."""

import numpy as np
from scipy.optimize import minimize

from plasticity_analysis import Curve


def hill(cost, s0, a, c50, h):
    return s0 + a * cost**h / (cost**h + c50**h)


def curve_of(cost, score, games=12, **more):
    cost = np.asarray(cost, float)
    games = np.full(len(cost), games, float)
    return Curve("trial", None, tuple(range(len(cost))), cost, games, np.asarray(score, float), **more)


def noisy_curve(seed):
    """Flat, early, late and unfinished rises, with uneven costs."""
    random = np.random.default_rng(seed)
    checkpoints, games = random.choice([6, 11, 21, 21, 41]), random.choice([12, 12, 20, 40, 200])
    cost = np.append(0, random.lognormal(3, 0.5, checkpoints - 1).cumsum())
    s0 = max(random.uniform(-10, 70), 0)
    a = np.clip(random.uniform(-0.15, 1.1), 0, 1) * (100 - s0)
    true = hill(cost, s0, a, cost[-1] * np.exp(random.uniform(-3.5, 1)), np.exp(random.uniform(-1, 2.2)))
    return curve_of(cost, 100 * random.binomial(games, true / 100) / games, games)


def loss(curve, fitted):
    p, won = np.clip(fitted / 100, 1e-12, 1 - 1e-12), curve.score / 100
    return -np.sum(curve.games * (won * np.log(p) + (1 - won) * np.log(1 - p)))


def scipy_loss(curve, starts):
    """The best that L-BFGS-B finds from that many seeded starts."""
    first, last = np.log(curve.cost[1]), np.log(curve.cost[-1])
    bounds = [(0, 1), (0, 1), (first - np.log(10), last + np.log(100)), (np.log(0.25), np.log(10))]

    def objective(x):
        return loss(curve, 100 * hill(curve.cost, x[0], x[1] * (1 - x[0]), np.exp(x[2]), np.exp(x[3])))

    points = np.random.default_rng(0).uniform(
        [0.02, 0.05, first - 1, -1], [0.8, 0.95, last + 1, 2.3], (starts, 4)
    )
    return min(minimize(objective, point, method="L-BFGS-B", bounds=bounds).fun for point in points)
