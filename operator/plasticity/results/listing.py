"""A row for each lineage of a store, even for one that cannot be read."""

import os
from collections.abc import Sequence

from plasticity.errors import BadInput, Stalled
from plasticity.models.ledger import confirmed_usd
from plasticity.results.tables import Row, identity
from plasticity.store.bookings import recorded_accounts
from plasticity.store.interface import Store
from plasticity.store.layout import HEAD, Head
from plasticity.store.reader import unknown_lineage
from plasticity.store.studies import Heads, heads_named, matching

_COLUMNS = "lineage", "model", "environment", "seed", "state", "checkpoint", "rounds", "spend_usd", "started"


def lineage_rows(store: Store, names: Sequence[str] = ()) -> list[Row]:
    """All of them, unless some are named."""
    heads = heads_named(store, names) if names else matching(store, "*")
    if not heads and store.get(HEAD):
        raise unknown_lineage(store, "*")
    if not heads and not os.path.isdir(os.path.expanduser(store.location)):
        raise BadInput(
            "UnknownStore", f"There is no store at {store.location}, or nothing has run there yet."
        )
    return listed(heads)


def listed(heads: Heads) -> list[Row]:
    return [_row(name, head) for name, head in heads.items()]


def _row(name: str, head: Head | Stalled) -> Row:
    """From its totals, which hold its finished episodes."""
    if isinstance(head, Stalled):
        return dict.fromkeys(_COLUMNS) | {"lineage": name, "state": "unreadable", "problem": str(head)}
    return (
        identity(head.experiment)
        | {"state": head.state, "checkpoint": head.checkpoints[-1].index, "rounds": head.rounds}
        | {"spend_usd": confirmed_usd(recorded_accounts(head)), "started": head.experiment.started}
    )
