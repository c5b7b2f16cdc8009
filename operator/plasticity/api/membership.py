"""A lineage's place in a Study. Field docstrings become the field reference."""

from typing import Self

from pydantic import Field, model_validator

from plasticity.api.resource import NAME_PATTERN, Label, Resource

MAX_REPLICATES = 200


class Replicates(Resource):
    min: int = Field(ge=1, le=MAX_REPLICATES)
    """How many replicates are run, whatever they show."""
    max: int = Field(ge=1, le=MAX_REPLICATES)
    """How many are run if the comparison stays undecided."""

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.min > self.max:
            raise ValueError("min must not be above max")
        return self


class Membership(Resource):
    name: str = Field(pattern=NAME_PATTERN, max_length=63)
    """The Study."""
    arm: Label
    """This lineage's arm."""
    arms: list[Label] = Field(min_length=1, max_length=64)
    """All of the Study's arms, the control first."""
    environment: Label
    """What the Study calls this lineage's environment."""
    environments: int = Field(ge=1, le=16)
    """How many the Study has."""
    replicate: int = Field(ge=1, le=MAX_REPLICATES)
    """This lineage's replicate."""
    replicates: Replicates
    """How many the Study asks for."""
