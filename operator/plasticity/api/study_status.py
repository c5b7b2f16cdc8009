"""A Study's status. Its `lineages` are the record of how the budget is shared out."""

from typing import Literal

from pydantic import Field

from plasticity.api.membership import Replicates
from plasticity.api.resource import Resource
from plasticity.api.status import Condition, State


class Member(Resource):
    name: str
    """The Lineage."""
    share_usd: float | None = None
    """The most that it may spend. Absent without a budget."""
    spend_usd: float = 0
    """All that counts against its share."""
    erasable: bool = False
    """Whether deleting it would erase its records."""


class Comparison(Resource):
    arm: str
    """The arm that is compared."""
    against: str
    """The control."""
    environment: str | None = None
    """What both played."""
    replicates: int
    """How many both have finished."""
    difference: float | None = None
    """The arm's mean gain less the control's, in points."""
    ci_low: float | None = None
    """The lower end of its 95% interval."""
    ci_high: float | None = None
    """The upper end."""
    verdict: Literal["better", "worse", "undecided"]
    """Whether the arm learns more for the money than the control."""
    sentence: str
    """The verdict and its figures as a sentence."""


class StudyStatus(Resource):
    observed_generation: int | None = None
    """The generation of the spec that this status describes."""
    state: State | None = None
    """The conditions in one word."""
    conditions: list[Condition] = Field(default=[])
    """`Ready`, `Reconciling`, `Stalled`, `Paused` and `Complete`."""
    progress: str | None = None
    """Complete lineages over those that are planned, such as `3/8`."""
    counts: dict[State, int] = Field(default={})
    """How many of the lineages that have begun are in each state."""
    spend_usd: float | None = None
    """All that counts against the budget, rounded."""
    erased_usd: float = 0
    """How much of `spendUsd` is the shares of lineages whose records were erased."""
    verdict: str | None = None
    """The verdict. With several comparisons, how many have each verdict."""
    comparisons: list[Comparison] = Field(default=[])
    """Each arm against the control in each environment, as `plasticity compare` gives it."""
    planned: Replicates | None = None
    """The replicates that were asked for at the start. Any beyond them widen the intervals."""
    lineages: list[Member] = Field(default=[])
    """Every lineage that has begun."""
