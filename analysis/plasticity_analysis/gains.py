"""Measures that need no fit."""

from collections.abc import Collection

import numpy as np

from plasticity_analysis.curve import Curve
from plasticity_analysis.errors import AnalysisError

NETHACK_EARLY, LATE = 3, 5


def average_plasticity(curve: Curve, checkpoint: int | None = None) -> float | None:
    """Equation 3, by default at the last checkpoint. None without checkpoint 0, or before any cost."""
    at = -1 if checkpoint is None else _places(curve, [checkpoint])[0]
    if 0 not in curve.checkpoints or not curve.cost[at]:
        return None
    return float(curve.per * (curve.score[at] - curve.score[0]) / curve.cost[at])


def early_to_late_gain(
    curve: Curve, early: Collection[int] | None = None, late: Collection[int] | None = None
) -> float | None:
    """The mean score of the `late` checkpoints less that of the `early` ones, in points.

    By default they are the last five, and the first one (three in NetHack). None if the two overlap.
    """
    first = curve.checkpoints[: NETHACK_EARLY if curve.scale == "nethack" else 1]
    before = _places(curve, first if early is None else early)
    after = _places(curve, curve.checkpoints[-LATE:] if late is None else late)
    if not before or not after or set(before) & set(after):
        return None
    return float(np.mean(curve.score[after]) - np.mean(curve.score[before]))


def _places(curve: Curve, checkpoints: Collection[int]) -> list[int]:
    for checkpoint in checkpoints:
        if checkpoint not in curve.checkpoints:
            raise AnalysisError(f"{curve.lineage} has no finished checkpoint {checkpoint}")
    return [curve.checkpoints.index(checkpoint) for checkpoint in checkpoints]
