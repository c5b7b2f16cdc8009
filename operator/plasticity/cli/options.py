"""Options that several commands share, and what they lead to."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import click

from plasticity.errors import BadInput

if TYPE_CHECKING:
    from plasticity.models.prices import PriceList
    from plasticity.store.reading import StoredLineage

store_option = click.option(
    "--store",
    metavar="DIR|s3://…",
    default="runs",
    envvar="PLASTICITY_STORE",
    show_default=True,
    show_envvar=True,
    help="Where the records are.",
)
format_option = click.option(
    "--format", "form", type=click.Choice(["table", "csv", "json"], case_sensitive=False), default="table"
)
prices_option = click.option(
    "--prices",
    metavar="billed|uncached|DATE|FILE",
    default="billed",
    help="As billed (the default), with no cache discount, at the list price on a day, or from a price file.",
)
judge_option = click.option(
    "--judge",
    "judges",
    metavar="ID|MODEL",
    multiple=True,
    help="Whose labels to read, where several judges have diagnosed a lineage. It may be repeated.",
)


def open_lineage(store: str, name: str) -> "StoredLineage":
    from plasticity.store.opening import open_store
    from plasticity.store.reading import StoredLineage

    return StoredLineage.open(open_store(store), name)


def chosen_prices(lineage: "StoredLineage", choice: str) -> "PriceList | None":
    """None stands for the prices as billed."""
    experiment = lineage.head.experiment
    if choice == "billed":
        return None
    if choice == "uncached":
        return experiment.prices.uncached()

    from msgspec.structs import replace

    from plasticity.api.lineage import ModelSpec
    from plasticity.api.manifest import read_prices
    from plasticity.models.prices import freeze_prices

    model = ModelSpec.model_validate(experiment.spec["model"])
    if Path(choice).exists():
        listed = freeze_prices(model.model_copy(update={"prices": read_prices(Path(choice), model.name)}))
        return replace(listed, source=choice)
    try:
        day = date.fromisoformat(choice)
    except ValueError:
        raise BadInput(
            "InvalidPrices", f"--prices: {choice!r} is not billed, uncached, a date (YYYY-MM-DD) or a file"
        ) from None
    return freeze_prices(model.model_copy(update={"prices": None}), day)
