"""The command that counts reuse from execution evidence."""

import click

from plasticity.cli.options import format_option, is_one, names_argument, open_lineages, store_option
from plasticity.cli.output import plain, print_stacked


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
    for preset in dict.fromkeys(row["environment"] for row in rows if row["decisions"] is None):
        click.echo(plain(f"\nReuse is recorded for games with a board API, and {preset} has none."), err=True)
    if incomplete := sum(row["incomplete"] or 0 for row in rows):
        click.echo(f"\nEvidence is incomplete for {incomplete} decisions, so reuse may be higher.", err=True)
