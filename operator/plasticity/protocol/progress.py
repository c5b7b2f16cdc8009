"""A running lineage at a glance: what the terminal shows, and what an engine tells the operator."""

from decimal import Decimal
from typing import Literal

from msgspec import Struct

from plasticity.api.splits import Split
from plasticity.models.ledger import Accounts
from plasticity.store.summary import CheckpointSummary

Ending = Literal["complete", "budget", "suspended"]


class Plasticity(Struct, frozen=True, rename="camel"):
    """The point fit, as `api.status.Plasticity` describes it."""

    checkpoint: int
    average: float | None
    status: str | None = None
    p_sat: float | None = None
    p_to_date: float | None = None


class Progress(Struct, frozen=True):
    rounds: int
    games: dict[Split, int]
    """How many each split plays at a checkpoint. A split has no score until it has played them all."""
    checkpoints: list[CheckpointSummary]
    accounts: Accounts
    """Every account of the whole lineage, unfinished episodes included."""
    forecast_usd: Decimal | None
    """The final cost, once there is enough to go on."""
    running: int
    provider_errors: dict[str, int]
    """By cause, since this runner started."""
    notice: str | None
    """Why work is waiting or has paused, in plain words."""
    main_split: Split = "id"
    """The split that plasticity is measured on."""
    raw_scores: bool = False
    plasticity: Plasticity | None = None
    """Added by an engine, once its first fit is done."""
