"""What a number of replicates can detect, given how much one replicate's difference varies."""

import math

from plasticity_analysis.looks import Planned, level, student_quantile
from plasticity_analysis.mean_gain import weights

POWER = 0.8
LINEAGE_SPREAD = 9
"""Of one model's mean gains, apart from the luck of the games, in the first world of `benchmarks study`."""


def assumed_spread(scores: list[float], games: int) -> float:
    """For two arms of lineages with these true scores out of 100, and rounds of one cost."""
    shares = weights(range(len(scores)), len(scores) - 1)
    luck = sum(share**2 * score * (100 - score) / games for share, score in zip(shares, scores, strict=True))
    return math.sqrt(2 * (luck + LINEAGE_SPREAD**2))


def cautious_spread(spread: float, replicates: int) -> float:
    """A pilot's spread is itself uncertain. The true one is under this four times in five."""
    from scipy.special import chdtri  # type: ignore[import-untyped]  # A lineage's plan needs no SciPy.

    return spread * math.sqrt((replicates - 1) / chdtri(replicates - 1, POWER))


def detectable(spread: float, replicates: int, planned: Planned, comparisons: int) -> float | None:
    """The difference that is decided four times in five at this look."""
    from scipy.special import nctdtrinc

    if replicates < 2:
        return None
    limit = student_quantile(replicates - 1, level(replicates, planned, comparisons))
    return float(nctdtrinc(replicates - 1, 1 - POWER, limit)) * spread / math.sqrt(replicates)


def replicates_for(difference: float, spread: float, comparisons: int, most: int) -> int | None:
    """The smallest fixed number that detects it. None if `most` do not."""
    for count in range(2, most + 1):
        if (detectable(spread, count, Planned(count, count), comparisons) or math.inf) <= difference:
            return count
    return None
