"""`plasticity compare`."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from plasticity.cli.options import (
    format_option,
    is_file,
    open_together,
    shared_prices_option,
    split_option,
    store_option,
)
from plasticity.cli.output import CONDITIONS, Row, note, note_difference, plain, print_rows, table
from plasticity.errors import BadInput

if TYPE_CHECKING:
    from plasticity.results.together import Together
    from plasticity_analysis import Contrast, Unit


@click.command()
@click.argument("names", metavar="STUDY|FILE.csv|FIRST OTHER…", nargs=-1, required=True)
@split_option
@click.option(
    "--checkpoint", "-c", type=click.IntRange(0), help="For lineages. By default the last that both finished."
)
@click.option(
    "--cost",
    "unit",
    type=click.Choice(["usd", "tokens"], case_sensitive=False),
    help="For arms: the unit of learning cost. By default usd, unless a Study has a free model.",
)
@click.option("--control", metavar="ARM", help="FILE's control. By default its first arm.")
@shared_prices_option
@store_option
@format_option
def compare(
    names: Sequence[str],
    split: str | None,
    checkpoint: int | None,
    unit: "Unit | None",
    control: str | None,
    prices: str | None,
    store: str,
    form: str,
) -> None:
    """Which arm of a Study learns more than its control, by mean gain, with 95% intervals.

    A curve file needs an arm column. Given lineages, it sets each against the first, in score and plasticity.
    """
    from plasticity.results.comparison import comparison_rows, file_contrasts
    from plasticity.results.studies import StudyResults
    from plasticity.store.studies import studies_named

    if len(names) == 1 and is_file(names[0]):
        _refuse("a file", checkpoint=checkpoint, prices=prices)
        _print_arms(file_contrasts(names[0], control, split, unit or "usd"), form)
        return
    _refuse("stored lineages", control=control)
    together = open_together(store, names, prices)
    whole = len(names) == 1 and studies_named(names, (each.lineage for each in together.lineages))
    study = StudyResults(together) if whole else None
    if study and study.learns:
        _refuse("a Study's arms", checkpoint=checkpoint)
        if not (found := study.contrasts(split, unit)):
            raise BadInput(
                "NothingToCompare", f"{study.name} has one arm. `plasticity fit` pools its replicates"
            )
        _print_arms(found, form)
        for arm, models in study.models().items():
            note(f"{arm} is {models}.")
        for rejected in study.rejections():
            note(rejected)
        note(f"Prices: {together.price_lists}")
        between = [each for each in together.differences if each.startswith(CONDITIONS)]
        by_field = {each.partition(" differs")[0]: each for each in [*between, *study.unlike_replicates()]}
        for difference in by_field.values():
            note(f"Not like for like: {difference:.400}")
        return
    _refuse("single lineages", cost=unit)
    rows = (
        study.score_rows(split, checkpoint)
        if study
        else comparison_rows(together.lineages, split, checkpoint)
    )
    _print_lineages(together, rows, form)


def _refuse(what: str, **options: object) -> None:
    for option, value in options.items():
        if value is not None:
            raise BadInput("InvalidArguments", f"--{option} does not apply to {what}")


def _print_arms(found: "Sequence[Contrast]", form: str) -> None:
    for each in found:
        click.echo(textwrap.fill(plain(each.sentence), 100) + "\n", err=form != "table")
    print_rows([each.row() for each in found], form)
    for text in dict.fromkeys(text for each in found for text in each.notes):
        note(text)


def _print_lineages(together: "Together", rows: Sequence[Row], form: str) -> None:
    from plasticity.results.comparison import FORFEITS, NOT_OF_MODELS, PLASTICITY, SCORE
    from plasticity.results.tables import origin_in_words
    from plasticity.results.together import grouped

    if form in ("table", "latex"):
        for first in dict.fromkeys(row["against"] for row in rows):
            own = [row for row in rows if row["against"] == first]
            _show(f"Score on {own[0]['split']}", (*SCORE, *FORFEITS), own, form)
        if fitted := [row for row in rows if row["status"]]:
            _show("Plasticity in points per $1,000", PLASTICITY, fitted, form)
            click.echo(plain(f"Prices: {together.price_lists}"), err=form == "latex")
    else:
        print_rows(rows, form)
    if any(priced.lineage.head.rounds for priced in together.lineages):
        note(NOT_OF_MODELS)
    models = [
        f"{group[0].experiment.model_label} in {', '.join(each.name for each in group)}"
        for group in grouped(together.lineages, lambda priced: priced.experiment.model_label)
    ]
    note(f"Compared: {'; '.join(models)}." if len(models) > 1 else f"Model: {rows[0]['model']}.")
    for difference in together.differences:
        note_difference(difference)
    for priced in together.lineages:
        if origin := origin_in_words(priced.experiment):
            note(f"{priced.name}: {origin}")
    for row in rows:
        if row["note"]:
            note(f"{row['lineage']}: {row['note']}")


def _show(title: str, columns: Sequence[str], rows: Sequence[Row], form: str) -> None:
    click.echo(
        plain(f"{title}, less that of {rows[0]['against']}, with 95% intervals\n"), err=form == "latex"
    )
    click.echo(table([{name: row[name] for name in ("lineage", *columns)} for row in rows], (), form) + "\n")
