"""`plasticity fit`, and the line that ends a run."""

import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plasticity.cli.options import format_option, store_option
from plasticity.cli.output import plain, print_rows
from plasticity.errors import BadInput

if TYPE_CHECKING:
    from plasticity.cli.together import Priced, Together
    from plasticity.store.reading import StoredLineage
    from plasticity_analysis import Curve, Interval, Unit

_PER = {"usd": "$1,000", "tokens": "million tokens"}
_WIDE = ["split", "checkpoints", "unit", "interval", "prices", "note"]


@contextmanager
def refusing_bad_tables(where: str = "") -> Iterator[None]:
    from plasticity_analysis import AnalysisError

    try:
        yield
    except AnalysisError as error:
        raise BadInput("InvalidTable", f"{where}: {error}" if where else str(error)) from None


def _choice(*values: str) -> click.Choice[str]:
    return click.Choice(values, case_sensitive=False)


@click.command()
@click.argument("sources", metavar="NAME…|FILE.csv", nargs=-1, required=True)
@click.option("--split", type=_choice("train", "id", "ood"), help="By default id, or train in NetHack.")
@click.option("--resamples", type=click.IntRange(0, 20_000), default=1000, help="1,000; 0 skips intervals.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Seeds the resamples.")
@click.option(
    "--interval", type=_choice("parametric", "games"), default="parametric", help="What is resampled."
)
@click.option(
    "--cost", "unit", type=_choice("usd", "tokens"), default="usd", help="The unit of learning cost."
)
@click.option(
    "--at", type=click.IntRange(0), metavar="CHECKPOINT", help="For p_average. By default the last."
)
@click.option("--combine", is_flag=True, help="Add each model's combined curve over its games.")
@click.option("--allow-differences", is_flag=True, help="Combine lineages whose protocols differ.")
@click.option("--nethack", is_flag=True, help="FILE holds NetHack's raw scores, from another harness.")
@click.option("--games", metavar="GAMES.csv", help="FILE's single games, for --interval games.")
@click.option(
    "--prices",
    metavar="billed|uncached|DATE|FILE",
    help="By default one lineage is priced as billed, and several at the day that the newest began.",
)
@store_option
@format_option
def fit(
    sources: Sequence[str],
    split: str | None,
    resamples: int,
    seed: int,
    interval: "Interval",
    unit: "Unit",
    at: int | None,
    combine: bool,
    allow_differences: bool,
    nethack: bool,
    games: str | None,
    prices: str | None,
    store: str,
    form: str,
) -> None:
    """Plasticity to saturation, with a 95% interval, for stored lineages or the curves in a CSV file.

    A file needs the columns lineage, checkpoint, learning_cost_usd, games and score (0 to 100).
    """
    by_game = interval == "games"
    curves: list[tuple[Curve, str | None]]
    if any(map(_is_file, sources)):
        _refuse(len(sources) > 1, "give one file, or names of lineages. Files can be joined end to end")
        _refuse(prices or combine, "--prices and --combine need stored lineages, not a file")
        _refuse(by_game != bool(games), "for a file, --interval games and --games go together")
        curves = [(curve, None) for curve in _file_curves(sources[0], games, split, unit, nethack)]
    else:
        from plasticity.cli.together import open_together

        _refuse(nethack or games, "--nethack and --games are for a file, not for stored lineages")
        together = open_together(store, sources, prices)
        if combine and together.differences and not allow_differences:
            raise BadInput(
                "ProtocolsDiffer",
                " ".join([*together.differences, "To combine them, pass --allow-differences."]),
            )
        for difference in together.differences:
            _note(f"Not like for like: {difference}")
        curves = _stored_curves(together, split, unit, by_game, combine)
    with refusing_bad_tables():
        _print([_row(curve, source, at, resamples, seed, interval) for curve, source in curves], form)


def _is_file(source: str) -> bool:
    return "/" in source or source.lower().endswith((".csv", ".tsv")) or Path(source[:255]).is_file()


def _refuse(condition: object, message: str) -> None:
    if condition:
        raise BadInput("InvalidArguments", message)


def _note(text: str) -> None:
    click.echo(textwrap.fill(plain(text), 100, subsequent_indent="  "), err=True)


def _file_curves(
    path: str, games: str | None, split: str | None, unit: "Unit", nethack: bool
) -> list["Curve"]:
    from plasticity_analysis import curves, read_csv, with_games

    with refusing_bad_tables(path):
        found = curves(read_csv(path), split=split, unit=unit, nethack=nethack or None)
    if games:
        with refusing_bad_tables(games):
            played = read_csv(games)
            found = [with_games(curve, played) for curve in found]
    return found


def _stored_curves(
    together: "Together", split: str | None, unit: "Unit", by_game: bool, combining: bool
) -> list[tuple["Curve", str | None]]:
    from plasticity.games.interface import is_plugin
    from plasticity.store.tables import game_rows
    from plasticity_analysis import combine, with_games

    found: list[tuple[Curve, str | None]] = []
    models: dict[tuple[str, str], dict[str, dict[str, Curve]]] = {}
    with refusing_bad_tables():
        for priced in together.lineages:
            curve, experiment = stored_curve(priced, split, unit), priced.experiment
            if by_game:
                curve = with_games(curve, game_rows(priced.lineage))
            found.append((curve, priced.source))
            if combining:
                games = models.setdefault((experiment.model_label, priced.source), {})
                # Presets of one game, such as chess-hard and chess-easy, share the first word.
                game = (
                    experiment.task if is_plugin(experiment.preset) else experiment.preset.partition("-")[0]
                )
                other = games.setdefault(game, {}).setdefault(experiment.task, curve)
                _refuse(
                    other is not curve, f"--combine: {other.lineage} and {curve.lineage} play the same preset"
                )
        for (model, source), games in models.items():
            combined = combine(f"{model}, combined", [list(presets.values()) for presets in games.values()])
            shares = ", ".join(f"{part.lineage} ({weight:.0%})" for weight, part in combined.parts)
            found.append((replace(combined, notes=(f"It averages {shares}.", *combined.notes)), source))
    return found


def stored_curve(priced: "Priced", split: str | None = None, unit: "Unit" = "usd") -> "Curve":
    from plasticity.store.tables import result_rows
    from plasticity_analysis import curves

    experiment = priced.experiment
    split = split or experiment.main_split
    # A row of no games stands in for a lineage that has finished nothing, which then has an empty curve.
    rows = result_rows(priced.lineage, priced.prices) or [
        {"lineage": experiment.name, "split": split, "games": 0}
    ]
    [curve] = curves(rows, split=split, unit=unit, nethack=experiment.raw_scores)
    if priced.lineage.head.state == "complete":
        return curve
    return replace(curve, notes=("It is not complete, so its unfinished checkpoints are left out.",))


def _print(rows: list[dict[str, Any]], form: str) -> None:
    if not any(row["status"] for row in rows):
        raise BadInput("TooLittleToFit", " ".join(row["note"] for row in rows[:10]))
    print_rows(rows, form, hidden=_WIDE)
    if form == "table":
        click.echo(f"\nPlasticity is in points per {_PER[rows[0]['unit']]}.")
        for source in dict.fromkeys(row["prices"] for row in rows if row["prices"]):
            click.echo(plain(f"Prices: {source}"))
    for row in rows:
        if row["note"]:
            _note(f"{row['lineage']}: {row['note']}")


def _row(
    curve: "Curve", prices: str | None, at: int | None, resamples: int, seed: int, interval: "Interval"
) -> dict[str, Any]:
    import plasticity_analysis as analysis
    from plasticity_analysis.fitting import COLUMNS

    notes = list(curve.notes)
    try:
        row = analysis.fit(curve, resamples=resamples, seed=seed, interval=interval).row()
    except analysis.Unfittable as why:
        row = {"lineage": curve.lineage} | dict.fromkeys(COLUMNS)
        notes.append(str(why))
    return row | {
        "p_average": analysis.average_plasticity(curve, at),
        "gain": analysis.early_to_late_gain(curve),
        "split": curve.split,
        "checkpoints": len(curve.checkpoints),
        "unit": curve.unit,
        "interval": interval if resamples else None,
        "prices": prices if curve.unit == "usd" else None,
        "note": " ".join(notes) or None,
    }


def plasticity_in_words(lineage: "StoredLineage") -> str:
    import plasticity_analysis as analysis
    from plasticity.cli.together import Priced

    priced = Priced(lineage, None, lineage.head.experiment.prices.source)
    unit: Unit = (
        "usd" if any(tier.input or tier.output for tier in priced.experiment.prices.tiers) else "tokens"
    )
    curve = stored_curve(priced, unit=unit)
    units = f"points per {_PER[unit]}" + (" at nominal prices" if priced.source == "nominal" else "")
    try:
        found = analysis.fit(curve)
    except analysis.Unfittable as why:
        if (average := analysis.average_plasticity(curve)) is None:
            return f"No plasticity yet. {why}"
        return f"Average plasticity on {curve.split}: {average:,.1f} {units}. {why}"
    name = "to date" if found.status == "to-date" else "to saturation"
    return (
        f"Plasticity {name} on {curve.split}: {found.plasticity:,.1f} {units} "
        f"({found.status}; 95% interval {found.ci_low:,.1f} to {found.ci_high:,.1f})"
    )
