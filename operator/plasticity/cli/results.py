"""The commands that read a lineage's results."""

import textwrap
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from plasticity.cli.options import (
    format_option,
    is_one,
    names_argument,
    open_lineage,
    open_lineages,
    prices_option,
    store_of,
    store_option,
)
from plasticity.cli.output import (
    IDENTITY,
    MEMBERSHIP,
    Row,
    dollars,
    note,
    plain,
    print_object,
    print_rows,
    print_stacked,
)

if TYPE_CHECKING:
    from plasticity.run.price_lists import Pricing
    from plasticity.store.reader import StoredLineage


def print_results(lineage: "StoredLineage", form: str, prices: "Pricing | None" = None) -> None:
    from plasticity.results.tables import rejected_rounds, result_rows, ungraded_games
    from plasticity.run.price_lists import billed_prices

    experiment = lineage.head.experiment
    if form in ("table", "latex"):
        whose = f"{experiment.name}: {experiment.model_label} on {experiment.task}"
        click.echo(
            plain(f"{whose}\nPrices: {(prices or billed_prices(experiment)).source}\n"), err=form == "latex"
        )
    print_rows(result_rows(lineage, prices), form, hidden=[*IDENTITY, *MEMBERSHIP, "learning_tokens"])
    if ungraded := ungraded_games(lineage.head.checkpoints):
        click.echo(f"\nGames that ended without a reward, and are in no score: {ungraded}.", err=True)
    if rejected := rejected_rounds([lineage.head]):
        click.echo(f"\n{rejected}", err=True)
    if lineage.head.state != "complete":
        click.echo(f"\n{experiment.name} is not complete, so its unfinished splits are left out.", err=True)


def _priced_command(function: Callable[..., None]) -> click.Command:
    return click.command()(names_argument(store_option(format_option(prices_option(function)))))


def _rows(
    of: Callable[["StoredLineage", "Pricing | None"], Sequence[Row]],
    names: Sequence[str],
    store: str,
    prices: str,
) -> tuple[list[Row], bool]:
    """Also whether one lineage was asked for."""
    from plasticity.run.price_lists import chosen_prices

    found = open_lineages(store, *names)
    return [row for each in found for row in of(each, chosen_prices(each, prices))], is_one(names, found)


@_priced_command
def results(names: Sequence[str], store: str, form: str, prices: str) -> None:
    """Score and learning cost for each checkpoint and split."""
    from plasticity.results.description import departures
    from plasticity.run.price_lists import chosen_prices

    found = open_lineages(store, *names)
    if is_one(names, found):
        print_results(found[0], form, chosen_prices(found[0], prices))
        if form == "table":
            click.echo("\nDepartures from the paper:")
            for departure in departures(found[0].head):
                click.echo(textwrap.fill(plain(departure), 100, initial_indent="- ", subsequent_indent="  "))
        return
    from plasticity.results.together import Together, grouped

    # Priced as by `compare`, so that a Study's file gives the same verdict.
    asked = click.get_current_context().get_parameter_source("prices") != ParameterSource.DEFAULT
    together = Together(found, prices if asked else None)
    print_stacked(together.rows(), form, False, [*MEMBERSHIP, "learning_tokens"])
    for group in grouped(together.lineages, lambda each: each.experiment.model_label):
        arms = (place.arm if (place := each.experiment.place) else each.name for each in group)
        note(f"{group[0].experiment.model_label} plays in {', '.join(dict.fromkeys(arms))}.")
    note(f"Prices: {together.price_lists}")


@_priced_command
def games(names: Sequence[str], store: str, form: str, prices: str) -> None:
    """Every finished game. CSV and JSON include the moves."""
    from plasticity.results.tables import game_rows

    rows, one = _rows(game_rows, names, store, prices)
    print_stacked(rows, form, one, ["checkpoint", "split", "moves", "tool_seconds", "inexact_resumes"])


@_priced_command
def costs(names: Sequence[str], store: str, form: str, prices: str) -> None:
    """Where the money went, in USD."""
    from plasticity.results.tables import costs_row

    rows, one = _rows(lambda lineage, listed: [costs_row(lineage, listed)], names, store, prices)
    if not one:
        print_stacked(rows, form, one)
        note(f"The total is ${dollars(sum(row['total'] for row in rows))}.")
    elif form in ("table", "latex"):
        accounts = [{"account": name, "usd": usd} for name, usd in rows[0].items() if name not in IDENTITY]
        print_rows(accounts, form)
    else:
        print_object(rows[0], form)


@_priced_command
def ledger(names: Sequence[str], store: str, form: str, prices: str) -> None:
    """Every model call, with its tokens and its price."""
    from plasticity.results.tables import ledger_rows

    rows, one = _rows(ledger_rows, names, store, prices)
    print_stacked(rows, form, one, ["checkpoint", "phase", "sent_at"])


@click.command("list")
@click.argument("names", metavar="[NAME]…", nargs=-1)
@store_option
@format_option
def list_(names: Sequence[str], store: str, form: str) -> None:
    """The lineages in a store: all, or those that a Study's name or a glob stands for."""
    from plasticity.results.listing import lineage_rows

    rows = lineage_rows(store_of(store, names[0] if names else "*"), names)
    print_rows(rows, form, hidden=["problem"])
    for row in rows:
        if "problem" in row:
            note(row["problem"])


@click.command()
@click.argument("name")
@store_option
@format_option
def describe(name: str, store: str, form: str) -> None:
    """The frozen experiment: prices, versions, prompt hashes and departures from the paper."""
    from plasticity.results.description import description

    print_object(description(open_lineage(store, name)), form)
