"""What `plasticity.open` gives. Rows are those of `--format json`, read anew at each call."""

from dataclasses import dataclass
from typing import Any

from msgspec import json

from plasticity.results import atif, listing, tables
from plasticity.results.fits import FitOptions, fit_lineage, pooled
from plasticity.results.studies import StudyResults
from plasticity.results.tables import Row
from plasticity.results.together import priced_at
from plasticity.run.price_lists import chosen_prices
from plasticity.store.interface import Store
from plasticity.store.locations import open_store
from plasticity.store.reader import StoredLineage
from plasticity.store.studies import lineages_named, only_one
from plasticity_analysis.series import Unit


def _as_json(rows: list[Row]) -> list[Row]:
    """Exact dollars become floats, as pandas takes a Decimal for an object."""
    return json.decode(json.Encoder(decimal_format="number").encode(rows), type=list[Row])


@dataclass(frozen=True, repr=False)
class LineageHandle:
    """`prices` is billed, uncached, a date or a file, as for `--prices`."""

    _lineage: StoredLineage

    def results(self, prices: str = "billed") -> list[Row]:
        return _as_json(tables.result_rows(self._now(), chosen_prices(self._lineage, prices)))

    def games(self, prices: str = "billed") -> list[Row]:
        return _as_json(tables.game_rows(self._now(), chosen_prices(self._lineage, prices)))

    def ledger(self, prices: str = "billed") -> list[Row]:
        return _as_json(tables.ledger_rows(self._now(), chosen_prices(self._lineage, prices)))

    def costs(self, prices: str = "billed") -> list[Row]:
        return _as_json([tables.costs_row(self._now(), chosen_prices(self._lineage, prices))])

    def fit(self, prices: str = "billed", **options: Any) -> list[Row]:
        """The options are `split`, `unit`, `resamples`, `seed`, `interval` and `at`."""
        return _as_json([fit_lineage(priced_at(self._now(), prices), FitOptions(**options)).row])

    def transcript(self, episode: str) -> list[Row]:
        """A row for each model call of a game or reflection, and then for what was printed in it."""
        return _as_json(tables.transcript_rows(self._now(), episode))

    def trajectory(self, episode: str) -> Row:
        """The same as one document in ATIF, Harbor's format for transcripts."""
        return atif.trajectory(self._now(), episode)

    def _now(self) -> StoredLineage:
        self._lineage.reload()
        return self._lineage


@dataclass(frozen=True, repr=False)
class StudyHandle:
    """By default each model has one price in all its lineages, as in `plasticity compare`."""

    _store: Store
    _name: str

    def results(self, prices: str | None = None) -> list[Row]:
        return _as_json(self._now(prices).together.rows())

    def compare(
        self, prices: str | None = None, split: str | None = None, unit: Unit | None = None
    ) -> list[Row]:
        if not (study := self._now(prices)).learns:
            return _as_json(study.score_rows(split))
        return [each.row() for each in study.contrasts(split, unit)]

    def fit(self, prices: str | None = None, **options: Any) -> list[Row]:
        """A row for each arm and environment with two replicates or more, as `fit --replicates` gives."""
        together, asked = self._now(prices).together, FitOptions(**options)
        alone = [fit_lineage(each, asked._replace(resamples=0)) for each in together.lineages]
        return _as_json(pooled(together, alone, asked.resamples, asked.seed))

    def _now(self, prices: str | None) -> StudyResults:
        return StudyResults.open(self._store, self._name, prices)


class StoreHandle:
    def __init__(self, location: str) -> None:
        self._store = open_store(location)

    def lineages(self, *names: str) -> list[Row]:
        """All, or those that the names stand for. Each is a lineage's, a Study's or a glob."""
        return _as_json(listing.lineage_rows(self._store, names))

    def lineage(self, name: str) -> LineageHandle:
        return LineageHandle(only_one(name, lineages_named(self._store, name)))

    def study(self, name: str) -> StudyHandle:
        StudyResults.open(self._store, name, "billed")  # A wrong name is refused here, as a lineage's is.
        return StudyHandle(self._store, name)
