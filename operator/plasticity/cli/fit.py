"""`plasticity fit`, and the line that ends a run."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from plasticity.cli.options import (
    format_option,
    is_file,
    open_together,
    shared_prices_option,
    split_option,
    store_option,
)
from plasticity.cli.output import Row, note, note_difference, plain, print_rows, table
from plasticity.errors import BadInput

if TYPE_CHECKING:
    from plasticity.store.reader import StoredLineage

_PER = {"usd": "$1,000", "tokens": "million tokens"}
_WIDE = [
    "split",
    "checkpoints",
    "unit",
    "interval",
    "prices",
    "note",
    "origin",
    "model",
    "environment",
    "seed",
]


def _choice(*values: str) -> click.Choice[str]:
    return click.Choice(values, case_sensitive=False)


@click.command()
@click.argument("sources", metavar="NAME…|STUDY|FILE.csv", nargs=-1, required=True)
@split_option
@click.option(
    "--resamples",
    type=click.IntRange(0, 20_000),
    default=1000,
    help="How many curves to draw for the interval. By default 1,000; 0 skips it.",
)
@click.option("--seed", type=click.IntRange(0), default=0, help="Seeds the resamples.")
@click.option(
    "--interval",
    type=_choice("parametric", "games"),
    default="parametric",
    help="Draw noise around the fit (the default), or the games.",
)
@click.option(
    "--cost",
    "unit",
    type=_choice("usd", "tokens"),
    default="usd",
    help="The unit of learning cost. By default usd.",
)
@click.option(
    "--at", type=click.IntRange(0), metavar="CHECKPOINT", help="Where to take p_average. By default the last."
)
@click.option("--combine", is_flag=True, help="Add each model's combined curve over its games.")
@click.option("--replicates", is_flag=True, help="A row for each group of replicates, not for each lineage.")
@click.option("--allow-differences", is_flag=True, help="Combine lineages whose protocols differ.")
@click.option("--nethack", "scale", flag_value="nethack", help="The file's scores are NetHack's raw points.")
@click.option("--games", metavar="GAMES.csv", help="The file's single games, for --interval games.")
@shared_prices_option
@store_option
@format_option
def fit(
    sources: Sequence[str],
    combine: bool,
    replicates: bool,
    allow_differences: bool,
    scale: str | None,
    games: str | None,
    prices: str | None,
    store: str,
    form: str,
    **asked: Any,
) -> None:
    """Plasticity to saturation, with a 95% interval, for stored lineages or the curves in a CSV file.

    A file needs the columns lineage, checkpoint, learning_cost_usd, games and score (0 to 100).
    """
    from plasticity.results import fits

    options, price_lists = fits.FitOptions(**asked), ""
    if any(map(is_file, sources)):
        _refuse(len(sources) > 1, "give one file, or names of lineages. Files can be joined end to end")
        _refuse(prices or combine, "--prices and --combine need stored lineages, not a file")
        _refuse(
            (options.interval == "games") != bool(games),
            "for a file, --interval games and --games go together",
        )
        fitted = fits.fit_file(sources[0], games, scale, options)
        pooled = fits.pooled_arms(fitted, options.resamples, options.seed)
    else:
        _refuse(scale or games, f"--{scale or 'games'} is for a file, not for stored lineages")
        together = open_together(store, sources, prices)
        groups = together.by_model(allow_differences) if combine else []
        price_lists = together.price_lists if options.unit == "usd" else ""
        for difference in together.differences:
            if combine:
                note(f"Not like for like: {difference}")
            else:
                note_difference(difference)
        fitted = [fits.fit_lineage(priced, options) for priced in together.lineages]
        pooled = fits.pooled(together, fitted, options.resamples, options.seed)
        fitted += [fits.combined(group, fitted, options) for group in groups]
    _refuse(
        replicates and not pooled,
        "--replicates: no two of these can be fitted and differ only in name, seed and when they stopped"
        ". In a file they need the same arm",
    )
    _print([each.row for each in fitted], pooled, replicates, price_lists, form)


def _refuse(condition: object, message: str) -> None:
    if condition:
        raise BadInput("InvalidArguments", message)


def _print(
    rows: Sequence[Row], pooled: Sequence[Row], only_pooled: bool, price_lists: str, form: str
) -> None:
    from plasticity_analysis.replicates import POOLING

    if not any(row["status"] for row in rows):
        raise BadInput("TooLittleToFit", " ".join(_notes(rows)[:10]))
    print_rows(pooled if only_pooled else rows, form, hidden=_WIDE)
    if form in ("table", "latex"):
        aside = form == "latex"
        if pooled and not only_pooled:
            click.echo("\nReplicates", err=aside)
            click.echo("\n" * aside + table(pooled, _WIDE, form))
        if pooled:
            click.echo(f"\n{textwrap.fill(POOLING, 100)}", err=aside)
        click.echo(f"\nPlasticity is in points per {_PER[rows[0]['unit']]}.", err=aside)
        if price_lists:
            click.echo(plain(f"Prices: {price_lists}"), err=aside)
    for said in _notes(rows):
        note(said)


def _notes(rows: Sequence[Row]) -> list[str]:
    from plasticity_analysis.fits import shared_notes

    owners = shared_notes((row["lineage"], row["note"]) for row in rows if row["note"])
    return [f"{textwrap.shorten(', '.join(names), 300)}: {said}" for said, names in owners]


def plasticity_in_words(lineage: "StoredLineage") -> str:
    from plasticity.results.tables import origin_in_words

    if len(lineage.head.checkpoints) < 2:
        origin = origin_in_words(lineage.head.experiment)
        return f"No plasticity yet. That takes more than one checkpoint. {origin}".rstrip()
    from plasticity.results.fits import FitOptions, fit_lineage
    from plasticity.results.together import priced_at
    from plasticity.run.price_lists import billed_prices

    prices = billed_prices(lineage.head.experiment)
    tiers = [tier for each in prices.lists.values() for tier in each.tiers]
    options = FitOptions(unit="usd" if any(tier.input or tier.output for tier in tiers) else "tokens")
    curve, found, row = fit_lineage(priced_at(lineage, "billed"), options)
    units = f"points per {_PER[curve.unit]}" + (" at nominal prices" if prices.source == "nominal" else "")
    if found:
        name = "to date" if found.status == "to-date" else "to saturation"
        sure = "" if found.ci_high is None else f"; 95% interval {found.ci_low:,.1f} to {found.ci_high:,.1f}"
        return (
            f"Plasticity {name} on {curve.split}: {found.plasticity:,.1f} {units} "
            f"({found.status}{sure}). {row['note'] or ''}"
        ).rstrip()
    if row["p_average"] is None:
        return f"No plasticity yet. {row['note']}"
    return f"Average plasticity on {curve.split}: {row['p_average']:,.1f} {units}. {row['note']}"
