"""Which prices a lineage's tokens are shown at."""

from collections.abc import Hashable, Iterable, Sequence
from datetime import date
from decimal import Decimal
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from plasticity.errors import BadInput, about_model
from plasticity.models.ledger import FIELDS, LedgerLine, Role
from plasticity.models.prices import PriceList, freeze_prices
from plasticity.protocol.gate import summarise
from plasticity.store.reader import StoredLineage
from plasticity.store.records import Experiment
from plasticity.store.studies import study_of
from plasticity.store.summary import CheckpointSummary

_UNLISTED = ("manifest", "nominal")


class Pricing(Struct, frozen=True):
    """A price list for each role that has a model of its own."""

    lists: dict[Role, PriceList]

    def of(self, role: Role) -> PriceList:
        return self.lists.get(role) or self.lists["actor"]

    @property
    def source(self) -> str:
        return " and ".join(dict.fromkeys(prices.source for prices in self.lists.values()))

    @property
    def rates(self) -> Hashable:
        return tuple((prices.tiers, prices.flex) for prices in self.lists.values())

    def uncached(self) -> "Pricing":
        return Pricing({role: prices.uncached() for role, prices in self.lists.items()})


def billed_prices(experiment: Experiment) -> Pricing:
    return Pricing({role: experiment.terms(role).prices for role in experiment.roles})


def chosen_prices(lineage: StoredLineage, choice: str) -> Pricing | None:
    """None stands for the prices as billed."""
    experiment = lineage.head.experiment
    if choice == "billed":
        return None
    if choice == "uncached":
        return billed_prices(experiment).uncached()
    return Pricing({role: _chosen(experiment, role, choice) for role in experiment.roles})


def _chosen(experiment: Experiment, role: Role, choice: str) -> PriceList:
    from plasticity.api.manifest import read_prices

    model = experiment.spec.model_of(role)
    if Path(choice).exists():
        given = {"prices": read_prices(Path(choice), model.name), "service_tier": None}
        return replace(freeze_prices(model.model_copy(update=given)), source=choice)
    try:
        day = date.fromisoformat(choice)
    except ValueError:
        raise BadInput(
            "InvalidPrices", f"--prices: {choice!r} is not billed, uncached, a date (YYYY-MM-DD) or a file"
        ) from None
    with about_model(FIELDS[role]):
        return freeze_prices(model.model_copy(update={"prices": None}), day)


def shared_prices(lineage: StoredLineage, lineages: Sequence[StoredLineage]) -> Pricing:
    """Each model's list price on the day that the newest list-priced lineage started.

    A model whose own newest lineage has manifest or nominal prices has those instead, in either role.
    In one Study, a model keeps the prices of its first lineage, so no replicate changes an earlier look.
    """
    own = lineage.head.experiment
    if len(lineages) == 1:
        return billed_prices(own)
    experiments = sorted((other.head.experiment for other in lineages), key=lambda other: other.started)
    uses = [(other, role) for other in experiments for role in other.roles]
    days = [other.started[:10] for other, role in uses if other.terms(role).prices.source not in _UNLISTED]

    studies = {study_of(other.head) for other in lineages}
    one_study = len(studies) == 1 and None not in studies

    def shared(role: Role) -> PriceList:
        billed, same = own.terms(role).prices, [use for use in uses if model_of(*use) == model_of(own, role)]
        setter, used_as = same[0 if one_study else -1]
        prices = setter.terms(used_as).prices
        if prices.source not in _UNLISTED and not one_study:
            return _chosen(own, role, max(days))
        flex = billed.flex and (prices.flex or billed.flex)
        if (prices.tiers, flex) == (billed.tiers, billed.flex):
            return replace(prices, flex=flex)
        return PriceList(f"{prices.source} of {setter.name}", prices.tiers, flex=flex)

    return Pricing({role: shared(role) for role in own.roles})


def repriced(lines: Iterable[LedgerLine], prices: Pricing | None) -> list[LedgerLine]:
    """An unconfirmed call has no tokens to price, so it keeps its worst case."""
    return [
        line
        if prices is None or line.booking == "unconfirmed"
        else replace(line, usd=_cost(line, prices.of(line.role)))
        for line in lines
    ]


def _cost(line: LedgerLine, prices: PriceList) -> Decimal:
    if missing := prices.lacks(line.usage):
        raise BadInput(
            "UnpricedCache",
            f"These calls have cached tokens, and the prices ({prices.source}) have no "
            f"{' or '.join(missing)}. Give --prices a file that has, or `billed`.",
        )
    return prices.cost(line.usage, line.flex)


def priced_checkpoints(lineage: StoredLineage, prices: Pricing | None) -> list[CheckpointSummary]:
    """As billed it costs no reading; other prices need every call's tokens."""
    if prices is None:
        return lineage.head.checkpoints
    records = (replace(old, ledger=repriced(old.ledger, prices)) for old in lineage.records())
    return summarise(lineage.head.checkpoints[0].inventory, records, lineage.head.experiment)


def model_of(experiment: Experiment, role: Role = "actor") -> tuple[str, str]:
    spec = experiment.stored_spec  # Not validated, as a Study asks this of every pair of lineages.
    model = (spec if role == "actor" else spec["reflection"])["model"]
    return model["provider"], model["name"]
