"""Which prices a lineage's tokens are shown at."""

from collections.abc import Hashable, Sequence
from datetime import date
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from plasticity.errors import BadInput, about_model
from plasticity.models.ledger import FIELDS, Role
from plasticity.models.prices import PriceList, freeze_prices
from plasticity.store.reader import StoredLineage
from plasticity.store.records import Experiment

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
    """
    own = lineage.head.experiment
    if len(lineages) == 1:
        return billed_prices(own)
    experiments = sorted((other.head.experiment for other in lineages), key=lambda other: other.started)
    uses = [(other, role) for other in experiments for role in other.roles]
    days = [other.started[:10] for other, role in uses if other.terms(role).prices.source not in _UNLISTED]

    def shared(role: Role) -> PriceList:
        billed, same = own.terms(role).prices, [use for use in uses if model_of(*use) == model_of(own, role)]
        newest, prices = same[-1][0], same[-1][0].terms(same[-1][1]).prices
        if prices.source not in _UNLISTED:
            return _chosen(own, role, max(days))
        flex = billed.flex and (prices.flex or billed.flex)
        if (prices.tiers, flex) == (billed.tiers, billed.flex):
            return replace(prices, flex=flex)
        return PriceList(f"{prices.source} of {newest.name}", prices.tiers, flex=flex)

    return Pricing({role: shared(role) for role in own.roles})


def model_of(experiment: Experiment, role: Role = "actor") -> tuple[str, str]:
    spec = experiment.stored_spec  # Not validated, as a Study asks this of every pair of lineages.
    model = (spec if role == "actor" else spec["reflection"])["model"]
    return model["provider"], model["name"]
