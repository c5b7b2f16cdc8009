"""The diagnosis that a manifest asks for. Field docstrings become the field reference."""

import hashlib
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from plasticity.api.funds import Budget, SettlementSpec, check_times
from plasticity.api.model import SETTINGS, ModelSpec
from plasticity.api.resource import Resource
from plasticity.api.splits import Split


class DiagnosisSpec(Resource):
    judge: ModelSpec
    """The language model that labels failures and reuse. Each judge's labels are kept apart."""
    budget: Budget
    """The limit on what all judges of this lineage spend. It is separate from `spec.budget`."""
    sample: int | None = Field(default=None, ge=1, le=10_000)
    """How many games of each checkpoint and split to label. Defaults to all. You can raise it later."""
    splits: list[Split] = Field(default=["train", "id"], min_length=1, max_length=3)
    """The splits to label."""
    checkpoints: list[Annotated[int, Field(ge=0, le=200)]] | None = Field(
        default=None, min_length=1, max_length=201
    )
    """The checkpoints to label. Defaults to all."""
    max_request_bytes: int = Field(default=400_000, ge=10_000, le=10_000_000)
    """The largest request to the judge. The longest texts are cut to fit, and marked."""
    settlements: list[SettlementSpec] | None = Field(default=None, max_length=200)
    """What you were billed for the judges' `unconfirmed` calls."""

    @model_validator(mode="after")
    def _check_judge(self) -> Self:
        if not self.judge.paid:
            raise ValueError("judge must be a language model, not a baseline")
        check_times(self.settlements)
        return self

    @property
    def digest(self) -> str:
        """Newer fields count only once they are set, so that an upgrade leaves a diagnosis finished."""
        unset: dict[str, Any] = {
            name: True for name in (*SETTINGS, "api_key_env") if getattr(self.judge, name) is None
        }
        if not (self.judge.prices and self.judge.prices.flex_factor):
            unset["prices"] = {"flex_factor"}
        without: dict[str, Any] = {"judge": unset} | ({} if self.settlements else {"settlements": True})
        return hashlib.sha256(self.model_dump_json(exclude=without).encode()).hexdigest()[:16]
