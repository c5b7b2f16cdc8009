"""The Study manifest. Field docstrings become `kubectl explain` and the field reference."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field, JsonValue, field_validator

from plasticity.api.funds import Budget, SettlementSpec
from plasticity.api.membership import MAX_REPLICATES, Replicates
from plasticity.api.resource import LABEL_PATTERN, Metadata, Resource


class Arm(Resource):
    model_config = ConfigDict(extra="allow")

    name: str = Field(pattern=LABEL_PATTERN)
    """The arm's name. Its other fields are a Lineage's, and are merged over the template."""


class StudyEnvironment(Resource):
    model_config = ConfigDict(extra="allow")

    name: str | None = Field(default=None, pattern=LABEL_PATTERN)
    """The environment's name, by default its preset. Its other fields are a Lineage's `environment`."""


class StudySpec(Resource):
    template: dict[str, JsonValue] = Field(default={})
    """What all lineages share: any field of a Lineage but `budget`, `seed`, `suspend` and `diagnosis`."""
    arms: list[Arm] = Field(min_length=1, max_length=64)
    """The models or methods to compare. The first is the control."""
    environments: list[StudyEnvironment] | None = Field(default=None, min_length=1, max_length=16)
    """Each arm plays each of these. Defaults to the template's."""
    replicates: int | Replicates = 4
    """How many lineages each arm runs in each environment. With `{min, max}`, it stops at a verdict."""
    design: Literal["lean", "paper"] = "lean"
    """`lean` is 8 rounds, scored on fresh training games. `paper` is 20 rounds with the paper's splits."""
    budget: Budget | None = None
    """The limit on what all lineages spend together. Required unless every arm is a baseline."""
    seed: int = Field(default=0, ge=0, le=2**31 - 1)
    """The first replicate's seed, from which the others derive. A replicate has the same one in every arm."""
    suspend: bool = False
    """Pauses every lineage with its games intact."""
    settlements: dict[str, Annotated[list[SettlementSpec], Field(max_length=200)]] = Field(
        default={}, max_length=200
    )
    """A list of settlements under each lineage's name: what you were billed for its `unconfirmed` calls."""

    @field_validator("replicates", mode="before")
    @classmethod
    def _check_replicates(cls, wanted: object) -> object:
        """Picks the form, or a mistake would be reported once for each."""
        if isinstance(wanted, dict | Replicates):
            return Replicates.model_validate(wanted)
        if type(wanted) is not int or not 1 <= wanted <= MAX_REPLICATES:
            raise ValueError(f"must be a number from 1 to {MAX_REPLICATES}, or such as {{min: 4, max: 24}}")
        return wanted

    @property
    def replicate_range(self) -> Replicates:
        wanted = self.replicates
        return Replicates(min=wanted, max=wanted) if isinstance(wanted, int) else wanted


class Study(Resource):
    """Lineages that are run alike, under one budget, to say which arm learns more per dollar."""

    api_version: Literal["plasticity.dev/v1alpha1"]
    kind: Literal["Study"]
    metadata: Metadata
    spec: StudySpec
