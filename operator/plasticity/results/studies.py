"""A Study in a store: its lineages at shared prices, and its arms compared."""

from collections.abc import Iterator, Mapping
from operator import attrgetter

from plasticity.api.membership import Membership
from plasticity.errors import BadInput
from plasticity.results.comparison import comparison_rows
from plasticity.results.fits import refusing_bad_tables
from plasticity.results.kinship import protocol_differences
from plasticity.results.tables import Row, rejected_rounds, result_rows
from plasticity.results.together import Priced, Together, grouped
from plasticity.run.verdict import Entry, contrasts_of
from plasticity.store.interface import Store
from plasticity.store.studies import members
from plasticity_analysis.series import Unit
from plasticity_analysis.verdicts import Contrast


def place_of(priced: Priced) -> Membership:
    place = priced.experiment.place
    assert place
    return place


class StudyResults:
    def __init__(self, together: Together) -> None:
        """Of lineages that belong to one Study, in the order of `members`."""
        self.together = together
        self.name = place_of(together.lineages[0]).name
        self.learns = any(each.lineage.head.rounds for each in together.lineages)
        """False for a Study with no rounds, such as `ablate` writes."""

    @classmethod
    def open(cls, store: Store, name: str, prices: str | None = None) -> "StudyResults":
        if not (found := members(store, name)):
            raise BadInput("UnknownStudy", f"No lineage in this store belongs to a Study named {name!r}.")
        return cls(Together(found, prices))

    @refusing_bad_tables()
    def contrasts(
        self, split: str | None = None, unit: Unit | None = None, billed: Mapping[str, list[Row]] = {}
    ) -> list[Contrast]:
        """Empty if it has one arm. `billed` has any results as billed that are at hand, by lineage."""
        entries = [
            Entry(
                each.name,
                place_of(each),
                (not each.prices and billed.get(each.name)) or result_rows(each.lineage, each.prices),
                each.lineage.head.state == "complete",
            )
            for each in self.together.lineages
        ]
        return contrasts_of(entries, split, unit)

    def score_rows(self, split: str | None = None, checkpoint: int | None = None) -> list[Row]:
        """Each lineage against the control of its own replicate and environment."""
        rivals = self._grouped("environment", "replicate")
        return [row for group in rivals for row in comparison_rows(group, split, checkpoint)]

    def models(self) -> dict[str, str]:
        """Of each arm, so that a baseline is never taken for a language model."""
        return {
            place_of(arm[0]).arm: ", ".join(dict.fromkeys(each.experiment.model_label for each in arm))
            for arm in self._grouped("arm")
        }

    def rejections(self) -> Iterator[str]:
        for arm in self._grouped("arm"):
            if rejected := rejected_rounds([each.lineage.head for each in arm]):
                yield f"{place_of(arm[0]).arm}: {rejected}"

    def unlike_replicates(self) -> Iterator[str]:
        """What changed within an arm, as when its manifest was edited between replicates."""
        for cell in self._grouped("environment", "arm"):
            yield from protocol_differences([each.lineage for each in cell])

    def _grouped(self, *fields: str) -> list[list[Priced]]:
        return grouped(self.together.lineages, lambda each: attrgetter(*fields)(place_of(each)))
