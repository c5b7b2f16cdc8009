"""How far one checkpoint's luck carries over to the next, judged from the scores alone.

An agent that has not changed plays a deterministic game as it did before, so the repeat is no new evidence.
It shows as a score that is copied, or that moves less than fresh games would move it. Rows are curves.
"""

from dataclasses import dataclass

import numpy as np

from plasticity_analysis.curve import Floats

_SHARES_COPIED = np.linspace(0, 0.95, 20)[:, None, None]
_CARRIED = np.linspace(0, 1, 9)[:, None, None]
_MOST_CARRIED = 0.9
_USED_BY_THE_FIT = 2
_SMOOTH, _SMOOTH_STEPS = 0.01, 8


@dataclass(frozen=True)
class Dependence:
    links: Floats
    """The correlation of each checkpoint's noise with the next one's."""

    def inflation(self, contrast: Floats) -> Floats:
        """The variance of a weighted sum of the noise, over what it would be if no game recurred."""
        alone: Floats = (contrast**2).sum(axis=-1)
        carried = shared = np.zeros(())
        for place in range(contrast.shape[-1] - 1):
            carried = (carried + contrast[..., place]) * self.links[..., place]
            shared = shared + carried * contrast[..., place + 1]
        return np.asarray(1 + 2 * shared / alone.clip(1e-300))

    def draw(self, count: int, random: np.random.Generator) -> Floats:
        """Standard normal noise with the links of the first curve."""
        noise = random.standard_normal((count, self.links.shape[-1] + 1))
        for place, link in enumerate(self.links[0]):
            noise[:, place + 1] = link * noise[:, place] + np.sqrt(1 - link**2) * noise[:, place + 1]
        return noise


def dependence_of(
    observed: Floats, fitted: Floats, variance: Floats, step: Floats, contrast: Floats
) -> Dependence:
    """`variance` is that of fresh games, and `step` what one game moves a score by.

    Of the correlations that the scores allow, it takes the one that is worst for `contrast`.
    """
    # Rounding can put a fitted score just above 100, and so its variance below 0.
    expected = (variance[:, 1:] + variance[:, :-1]).clip(0) + 1e-18
    copied = _copied(np.diff(observed) == 0, np.diff(fitted), expected, step[1:])
    moved = ((1 - copied) * np.diff(observed - fitted) ** 2).sum(axis=1, keepdims=True)
    fresh = ((1 - copied) * expected).sum(axis=1, keepdims=True) * (1 - _USED_BY_THE_FIT / observed.shape[1])
    most = (1 - moved / (fresh + 1e-18)).clip(0, _MOST_CARRIED)
    # Luck that drifts is ragged. It does not follow a smooth curve for so many steps.
    most[(moved < _SMOOTH * fresh) & ((1 - copied).sum(axis=1, keepdims=True) >= _SMOOTH_STEPS)] = 0
    candidates = copied + (1 - copied) * most * _CARRIED
    worst = Dependence(candidates).inflation(contrast).argmax(axis=0)
    return Dependence(candidates[worst, np.arange(len(worst))])


def _copied(tied: np.typing.NDArray[np.bool_], rise: Floats, expected: Floats, step: Floats) -> Floats:
    """The chance that each score is a copy of the one before, given how many ties luck would explain."""
    by_luck = (step / np.sqrt(2 * np.pi * expected)).clip(1e-9, 1) * np.exp(
        -(rise**2 / expected / 2).clip(0, 20)
    )
    tie = _SHARES_COPIED + (1 - _SHARES_COPIED) * by_luck
    likeliest = np.log(np.where(tied, tie, 1 - _SHARES_COPIED)).sum(axis=2).argmax(axis=0)
    share = _SHARES_COPIED[likeliest, 0]
    return np.asarray(tied * share / (share + (1 - share) * by_luck))
