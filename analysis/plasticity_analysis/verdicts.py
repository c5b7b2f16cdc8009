"""One arm against the control, in one environment: as a row, and as a sentence."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal

from plasticity_analysis.series import Unit

Verdict = Literal["better", "worse", "undecided"]


@dataclass(frozen=True)
class Contrast:
    arm: str
    against: str
    environment: str | None
    replicates: int
    spend: float | None = None
    mean_gain: float | None = None
    against_mean_gain: float | None = None
    reach: float | None = None
    """Of the interval, to either side of `difference`."""
    spread: float | None = None
    """The standard deviation of one replicate's difference."""
    gains: dict[str, float] = field(default_factory=dict)
    """The mean gain of each lineage that counts."""
    notes: tuple[str, ...] = ()
    unit: Unit = "usd"
    limit: float = math.inf
    """The largest difference that the scale allows."""

    @property
    def difference(self) -> float | None:
        if self.mean_gain is None or self.against_mean_gain is None:
            return None
        return self.mean_gain - self.against_mean_gain

    @property
    def interval(self) -> tuple[float, float] | None:
        if self.difference is None or self.reach is None:
            return None
        return max(-self.limit, self.difference - self.reach), min(self.limit, self.difference + self.reach)

    @property
    def verdict(self) -> Verdict:
        low, high = self.interval or (0, 0)
        return "better" if low > 0 else "worse" if high < 0 else "undecided"

    def row(self) -> dict[str, Any]:
        low, high = self.interval or (None, None)
        return {
            "arm": self.arm,
            "against": self.against,
            "environment": self.environment,
            "replicates": self.replicates,
            f"spend_{self.unit}": self.spend,
            "mean_gain": self.mean_gain,
            "against_mean_gain": self.against_mean_gain,
            "difference": self.difference,
            "ci_low": low,
            "ci_high": high,
            "verdict": self.verdict,
        }

    @property
    def sentence(self) -> str:
        where = f" on {self.environment}" if self.environment else ""
        claim = {
            "better": f"{self.arm} learns more than {self.against}{where}",
            "worse": f"{self.arm} learns less than {self.against}{where}",
            "undecided": f"It is undecided whether {self.arm} learns more than {self.against}{where}",
        }[self.verdict]
        if self.spend is None:
            lack = (
                "one of them has no learning cost" if self.replicates else "no replicate is finished in both"
            )
            return f"{claim}: {lack}."
        count = f"{self.replicates} replicate{'s' * (self.replicates != 1)}"
        sure = f"{count}, which give{'s' * (self.replicates == 1)} no interval"
        if self.interval:
            sure = f"95% interval {self.interval[0]:+,.1f} to {self.interval[1]:+,.1f}, from {count}"
        return (
            f"{claim}: over the first {spend_in_words(self.spend, self.unit)} of learning it gains "
            f"{self.mean_gain:,.1f} points on average against {self.against_mean_gain:,.1f}, "
            f"a difference of {self.difference:+,.1f} ({sure})."
        )


def spend_in_words(spend: float, unit: Unit) -> str:
    if unit == "tokens":
        return f"{spend:,.0f} tokens"
    return f"${spend:,.2f}" if spend >= 0.1 else f"${spend:.2g}"
