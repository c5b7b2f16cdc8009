"""A running lineage at a glance: what the terminal shows, and what an engine tells the operator."""

from collections.abc import Callable
from decimal import Decimal
from typing import Literal

from msgspec import Struct

from plasticity.api.splits import Split
from plasticity.models.ledger import Accounts, committed_usd, confirmed_usd
from plasticity.protocol.work import forecast
from plasticity.store.bookings import recorded_accounts
from plasticity.store.layout import Head
from plasticity.store.summary import CheckpointSummary, Tally

Ending = Literal["complete", "budget", "suspended"]


class Plasticity(Struct, frozen=True, rename="camel"):
    """The point fit, as `api.status.Plasticity` describes it."""

    checkpoint: int
    average: float | None
    status: str | None = None
    p_sat: float | None = None
    p_to_date: float | None = None


class DiagnosisProgress(Struct, frozen=True):
    judge: str
    games: int
    labelled: int
    unlabelled: int
    accounts: Accounts
    """Of every judge of the lineage."""
    answered: int
    """Calls, since this runner started."""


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
    scale: str = "percent"
    plasticity: Plasticity | None = None
    """Added by an engine, once its first fit is done."""
    diagnosis: DiagnosisProgress | None = None
    """Once the last checkpoint is finished, if the manifest asks for one."""
    unaffordable_usd: Decimal | None = None
    """The worst case of a call that the budget has refused."""
    more_games: dict[int, dict[Split, int]] = {}

    def planned(self, checkpoint: int, split: Split) -> int:
        return self.more_games.get(checkpoint, {}).get(split, self.games[split])

    def is_finished(self, checkpoint: CheckpointSummary, split: Split) -> bool:
        return checkpoint.splits.get(split, Tally()).played >= self.planned(checkpoint.index, split)

    @property
    def played(self) -> int:
        return sum(tally.played for checkpoint in self.checkpoints for tally in checkpoint.splits.values())

    @property
    def all_planned(self) -> int:
        return sum(self.planned(at, split) for at in range(self.rounds + 1) for split in self.games)


Watcher = Callable[[Progress | None, str | None], None]
"""Is shown the progress, and why work is waiting."""


def progress_of(head: Head, accounts: Accounts, running: int) -> Progress:
    """As far as the records tell it."""
    ahead = forecast(head.checkpoints, head.experiment, head.rounds)
    recorded = confirmed_usd(recorded_accounts(head)) + accounts["unconfirmed"].usd
    return Progress(
        rounds=head.rounds,
        games={split: plan.games for split, plan in head.experiment.splits.items()},
        checkpoints=head.checkpoints,
        accounts=accounts,
        forecast_usd=max(recorded + ahead.remaining_usd, committed_usd(accounts)) if ahead else None,
        running=running,
        provider_errors={},
        notice=None,
        main_split=head.experiment.main_split,
        scale=head.experiment.scale,
        more_games=head.experiment.more_games,
    )
