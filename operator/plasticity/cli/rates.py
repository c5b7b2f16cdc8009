"""The commands that read a judge's labels."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from plasticity.api.splits import SPLITS
from plasticity.cli.options import (
    format_option,
    is_one,
    judge_option,
    names_argument,
    open_lineages,
    store_option,
)
from plasticity.cli.output import IDENTITY, plain, print_rows, print_stacked

if TYPE_CHECKING:
    from plasticity.results.label_tables import Diagnosed
    from plasticity_analysis import Grouping

_WIDE = (
    *("labelled_by", "first_checkpoint", "last_checkpoint", "decisions", "overruled"),
    *("successful_reuse", "reuse_with_failure", "missed_reuse", "f_absent", "f_missed", "f_used"),
    *("successful_reuse_share", "reuse_with_failure_share", "missed_reuse_share"),
)


@click.command()
@names_argument
@store_option
@format_option
@judge_option
@click.option(
    "--by",
    type=click.Choice(["lineage", "checkpoint", "phase", "cumulative"]),
    default="lineage",
    help="Pool all checkpoints (the default), each alone, five at a time, or all up to each.",
)
@click.option(
    "--pool", type=click.Choice(SPLITS), multiple=True, help="Pool these splits, and show no other."
)
def rates(
    names: tuple[str, ...],
    store: str,
    form: str,
    judges: tuple[str, ...],
    by: "Grouping",
    pool: tuple[str, ...],
) -> None:
    """Model-labelled rates of reuse and of each class of failure, from `plasticity diagnose`."""
    from plasticity.results.label_tables import diagnosis_of

    lineages = open_lineages(store, *names)
    print_rates([(each, diagnosis_of(each, judges)) for each in lineages], form, by, pool)


@click.command()
@names_argument
@store_option
@format_option
@judge_option
@click.option(
    "--by",
    type=click.Choice(["game", "decision"]),
    default="game",
    help="What a row counts. By default a game.",
)
def labels(names: tuple[str, ...], store: str, form: str, judges: tuple[str, ...], by: str) -> None:
    """The model-labelled counts behind `plasticity rates`, and why any game is unlabelled."""
    from plasticity.results.label_tables import decision_rows, diagnosis_of, game_rows

    found, rows = open_lineages(store, *names), []
    for lineage in found:
        diagnosis = diagnosis_of(lineage, judges)
        click.echo(plain(f"{lineage.keys.name}: model-labelled by {diagnosis.judge.label}."), err=True)
        rows += (game_rows if by == "game" else decision_rows)(lineage, diagnosis)
    hidden = ["labelled_by", "forked", "checkpoint", "split", "unlabelled"]
    print_stacked(rows, form, is_one(names, found), hidden)


def print_rates(
    diagnosed: "Diagnosed", form: str, by: "Grouping" = "lineage", pool: Sequence[str] = ()
) -> None:
    from plasticity.results.label_tables import rate_rows

    rows, coverage = rate_rows(diagnosed, by, pool)
    click.echo(plain("\n".join(coverage)), err=True)
    print_rows(rows, form, hidden=[*_WIDE, *IDENTITY[1:]])
