"""Lineages that are shown side by side: one price list for all, and every difference in protocol named."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

from plasticity.errors import BadInput
from plasticity.results.kinship import protocol_differences, protocol_of
from plasticity.results.tables import Row, origin_row, result_rows
from plasticity.run.price_lists import Pricing, billed_prices, chosen_prices, shared_prices
from plasticity.store.reader import StoredLineage
from plasticity.store.records import Experiment
from plasticity_analysis.series import MAX_LINEAGES

T = TypeVar("T")


class Priced(NamedTuple):
    lineage: StoredLineage
    prices: Pricing | None
    """For the functions of `tables`. None where the bill is already right."""
    chosen: Pricing

    @property
    def source(self) -> str:
        """The name of its price list."""
        return self.chosen.source

    @property
    def experiment(self) -> Experiment:
        return self.lineage.head.experiment

    @property
    def name(self) -> str:
        return self.experiment.name


def priced_at(lineage: StoredLineage, choice: str | None, beside: Sequence[StoredLineage] = ()) -> Priced:
    """`choice` is the value of `--prices`. Without one, each model among `beside` gets a single price."""
    billed = billed_prices(lineage.head.experiment)
    if choice is None or choice == "uncached":
        shared = shared_prices(lineage, beside or [lineage])
        chosen = shared.uncached() if choice else shared
    else:
        chosen = chosen_prices(lineage, choice) or billed
    return Priced(lineage, None if chosen.rates == billed.rates else chosen, chosen)


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _repeated(priced: Priced) -> Hashable:
    """Replicates share their protocol, prices and starting inventory, and in a Study their arm."""
    arm = (place := priced.experiment.place) and (place.name, place.arm)
    start = priced.lineage.head.checkpoints[0].inventory, *origin_row(priced.experiment).values()
    return protocol_of(priced.lineage), arm, start, priced.chosen.rates


class Together:
    def __init__(self, lineages: Sequence[StoredLineage], prices: str | None = None) -> None:
        if len(lineages) > MAX_LINEAGES:
            raise BadInput("TooManyLineages", f"at most {MAX_LINEAGES:,} lineages can be shown together")
        self.lineages = [priced_at(lineage, prices, lineages) for lineage in lineages]
        sources = (own.source for priced in self.lineages for own in priced.chosen.lists.values())
        self.price_lists = "; ".join(dict.fromkeys(sources))

    @cached_property
    def differences(self) -> list[str]:
        return list(protocol_differences([priced.lineage for priced in self.lineages]))

    @cached_property
    def replicates(self) -> list[list[Priced]]:
        return grouped(self._learners, _repeated)

    @property
    def _by_model(self) -> list[list[Priced]]:
        return grouped(self._learners, lambda priced: (priced.experiment.model_label, priced.source))

    @property
    def _learners(self) -> list[Priced]:
        return [priced for priced in self.lineages if priced.lineage.head.rounds]

    def rows(self) -> list[Row]:
        """Of a Study, this is a curve file that `compare_arms` reads."""
        return [row for each in self.lineages for row in result_rows(each.lineage, each.prices)]

    def by_model(self, allow_differences: bool) -> list[list[Priced]]:
        """Each model's lineages, for a combined curve that was asked for."""
        forks = [f"{each.name} is a fork." for each in self.lineages if each.experiment.origin]
        if (reasons := " ".join(self.differences + forks)) and not allow_differences:
            raise BadInput("ProtocolsDiffer", f"{reasons} To combine them, pass --allow-differences.")
        for names in filter(None, map(_rivals, self._by_model)):
            raise BadInput(
                "InvalidArguments", f"--combine: {names} play the same preset, and are not replicates"
            )
        return self._by_model

    def combinable(self) -> list[list[Priced]]:
        """For each model that played several presets, from nothing and by one protocol."""
        groups = [
            [each for each in group if not each.experiment.raw_scores and not each.experiment.origin]
            for group in self._by_model
        ]
        return [
            group
            for group in groups
            if len({each.experiment.task for each in group}) > 1
            and not _rivals(group)
            and not any(protocol_differences([each.lineage for each in group]))
        ]


def _rivals(group: Sequence[Priced]) -> str:
    """The names of lineages that play one task and are not replicates."""
    tasks = grouped(group, lambda priced: priced.experiment.task)
    return " and ".join(each.name for own in tasks if len(grouped(own, _repeated)) > 1 for each in own)
