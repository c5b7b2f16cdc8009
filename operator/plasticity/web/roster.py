"""Where each lineage of a store stands, from its totals alone."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from decimal import Decimal

from plasticity.api.membership import Membership
from plasticity.errors import Stalled
from plasticity.models.ledger import confirmed_usd
from plasticity.protocol.progress import progress_of
from plasticity.results.tables import Row, result_rows
from plasticity.store.bookings import recorded_accounts
from plasticity.store.follower import Follower
from plasticity.store.interface import Store
from plasticity.store.layout import Head, Keys
from plasticity.store.objects import READERS
from plasticity.store.reader import NAME, StoredLineage
from plasticity.store.studies import head_or_problem

FRESH_SECONDS = {"running": 1, "complete": 60}
PAUSED_SECONDS = 10
"""For how long what was read of a lineage counts as fresh."""


@dataclass(frozen=True)
class Standing:
    lineage: StoredLineage
    place: Membership | None
    state: str
    """The store's, or `abandoned` if it says running and its runner has gone."""
    played: int
    planned: int
    forfeits: int
    spend: Decimal
    forecast: Decimal | None
    results: list[Row]
    expires: float = 0

    @classmethod
    def of(cls, lineage: StoredLineage) -> "Standing":
        head = lineage.head
        experiment, progress = head.experiment, progress_of(head, recorded_accounts(head), 0)
        tallies = [tally for checkpoint in head.checkpoints for tally in checkpoint.splits.values()]
        return cls(
            lineage,
            experiment.place,
            head.state,
            played=progress.played,
            planned=progress.all_planned,
            forfeits=sum(sum(tally.forfeits.values()) for tally in tallies),
            spend=confirmed_usd(progress.accounts),
            forecast=progress.forecast_usd,
            results=result_rows(lineage),
        )

    @property
    def name(self) -> str:
        return self.lineage.keys.name

    @property
    def curve(self) -> list[Row]:
        return [row for row in self.results if row["split"] == self.lineage.head.experiment.main_split]

    @property
    def stage(self) -> tuple[object, ...]:
        """A verdict or a figure can change only when this does."""
        return self.name, self.lineage.head.experiment.started, self.lineage.head.state, len(self.results)

    @property
    def order(self) -> tuple[object, ...]:
        if not (place := self.place):
            return (self.name,)
        return place.name, place.replicate, place.environment, place.arm != place.arms[0], self.name

    def is_in(self, study: str) -> bool:
        return self.place is not None and self.place.name == study


class Roster:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[str, Standing] = {}

    def read(self, name: str = "") -> tuple[list[Standing], dict[str, Stalled]]:
        """Those that the name could stand for, or all; and why any of them could not be read."""
        folders = [each for each in self._store.folders() if re.fullmatch(NAME, each)]
        names = [each for each in folders if not name or f"{each}-".startswith(f"{name}-")]
        with ThreadPoolExecutor(READERS) as pool:
            found = dict(zip(names, pool.map(self._standing, names), strict=True))
        standings = [each for each in found.values() if isinstance(each, Standing)]
        unread = {name: each for name, each in found.items() if isinstance(each, Stalled)}
        return sorted(standings, key=lambda each: each.order), unread

    def _standing(self, name: str) -> Standing | Stalled | None:
        if (known := self._known.get(name)) and time.monotonic() < known.expires:
            return known
        if not isinstance(head := head_or_problem(self._store, name), Head):
            return head
        if not known or known.lineage.head != head:
            known = Standing.of(StoredLineage(self._store, Keys(name), head))
        state = known.lineage.head.state
        is_abandoned = state == "running" and Follower(known.lineage).abandoned()
        expires = time.monotonic() + FRESH_SECONDS.get(state, PAUSED_SECONDS)
        self._known[name] = replace(known, state="abandoned" if is_abandoned else state, expires=expires)
        return self._known[name]
