"""The command that counts reuse from execution evidence."""

import click

from plasticity.cli.options import format_option, is_one, names_argument, open_lineages, store_option
from plasticity.cli.output import print_stacked

UNRECORDED = (
    "Where there is no count, reuse is unknown: it is not recorded in a game that is played from a shell, "
    "such as NetHack, nor for a program, Claude Code or Codex."
)


@click.command()
@names_argument
@store_option
@format_option
def reuse(names: tuple[str, ...], store: str, form: str) -> None:
    """How many decisions ran or read an artifact. Free: it asks no judge."""
    from plasticity.results.tables import reuse_rows

    found = open_lineages(store, *names)
    rows = [row for each in found for row in reuse_rows(each)]
    print_stacked(rows, form, is_one(names, found))
    if any(row["decisions"] is None for row in rows):
        click.echo(f"\n{UNRECORDED}", err=True)
    if incomplete := sum(row["incomplete"] or 0 for row in rows):
        click.echo(f"\nEvidence is incomplete for {incomplete} decisions, so reuse may be higher.", err=True)
