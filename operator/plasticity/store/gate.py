"""The behavioural gate: a candidate and its parent play the same fresh training games."""

from math import comb
from statistics import fmean

from msgspec import Struct

SIGNIFICANCE = 0.05


class Trial(Struct):
    """Its games are numbered on from those of earlier attempts. The parent plays the even ones."""

    candidate: str
    first: int
    games: int
    """Both inventories' together."""
    scores: dict[int, float] = {}

    @property
    def numbers(self) -> range:
        return range(self.first, self.first + self.games)

    def objection(self) -> str | None:
        """By a one-sided sign test on the games whose results differ."""
        parent, candidate = ([self.scores[number] for number in self.numbers[side::2]] for side in (0, 1))
        worse = sum(new < old for old, new in zip(parent, candidate, strict=True))
        better = sum(new > old for old, new in zip(parent, candidate, strict=True))
        chance = sum(comb(worse + better, count) for count in range(better + 1)) / 2 ** (worse + better)
        if chance >= SIGNIFICANCE:
            return None
        return (
            f"The inventory played clearly worse than its parent. In {len(parent)} fresh training games it "
            f"did worse in {worse} and better in {better}, with a mean score of {fmean(candidate):.2f} "
            f"against {fmean(parent):.2f}."
        )
