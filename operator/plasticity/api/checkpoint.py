"""The Checkpoint resource. The operator writes it, as a view of what the store holds."""

from typing import Literal

from pydantic import Field

from plasticity.api.resource import Resource
from plasticity.api.splits import Split


class CheckpointSpec(Resource):
    lineage: str = Field(max_length=63)
    """The Lineage that it belongs to, in the same namespace."""
    index: int = Field(ge=0)
    """How many rounds of reflection came before it."""


class SplitStatus(Resource):
    planned: int
    """How many games the split plays."""
    games: int
    """How many have finished."""
    wins: int
    """Games won."""
    draws: int
    """Games drawn."""
    losses: int
    """Games lost, forfeits included."""
    forfeits: int
    """Games lost by the agent's own fault, such as a tool time-out."""
    score: float | None = None
    """From 0 to 100. Absent until every game has finished."""


class CheckpointStatus(Resource):
    state: Literal["Playing", "Reflecting", "Complete"]
    """`Complete` once all its games have finished and the next inventory, if any is due, is settled."""
    inventory: str
    """The hash of the inventory that its games are played with."""
    splits: dict[Split, SplitStatus]
    """Results of `train`, `id` and `ood`."""
    learning_cost_usd: float
    """What the training and reflection of all earlier checkpoints cost."""
    spend_usd: float
    """What its own finished games and reflection attempts cost."""
    attempts: int
    """Finished reflection attempts."""
    rejections: int
    """Attempts whose inventory failed validation."""


class Checkpoint(Resource):
    """One inventory of a Lineage and the games played with it. Only the operator writes it."""

    spec: CheckpointSpec
    """Which checkpoint this is."""
    status: CheckpointStatus | None = None
    """Its results so far."""
