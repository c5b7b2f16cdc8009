"""The curves that decide whether a Study goes on, at the prices that its verdict will use."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from plasticity.protocol.gauge import curve_rows
from plasticity.protocol.progress import progress_of
from plasticity.run.price_lists import billed_prices, priced_checkpoints, shared_prices
from plasticity.store.bookings import recorded_accounts
from plasticity.store.interface import Store
from plasticity.store.layout import Head, Keys
from plasticity.store.reader import StoredLineage
from plasticity.store.studies import matching, study_of


def curve_among(lineage: StoredLineage, study: Sequence[StoredLineage]) -> list[dict[str, Any]]:
    prices, head = shared_prices(lineage, study), lineage.head
    if prices.rates != billed_prices(head.experiment).rates:
        head = replace(head, checkpoints=priced_checkpoints(lineage, prices))
    return curve_rows(progress_of(head, recorded_accounts(head), 0))


def curve_of_member(store: Store, name: str) -> list[dict[str, Any]]:
    """For an engine, which knows one lineage. The first replicate sets the prices, so it reads no other."""
    lineage = StoredLineage.open(store, name)
    first = [
        StoredLineage(store, Keys(other), head)
        for other, head in matching(store, f"{study_of(lineage.head)}-*-1").items()
        if isinstance(head, Head) and study_of(head) == study_of(lineage.head)
    ]
    return curve_among(lineage, [*first, lineage])
