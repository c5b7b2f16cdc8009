"""`plasticity delete`."""

import sys

import click

from plasticity.cli.options import cluster_reached, names_argument, store_of, store_option
from plasticity.cli.output import counted, note, table
from plasticity.errors import BadInput


@click.command()
@names_argument
@store_option
@click.option("--yes", is_flag=True, help="Do not ask first.")
def delete(names: tuple[str, ...], store: str, yes: bool) -> None:
    """Delete lineages or Studies for good, with their games, inventories and diagnoses. It asks first.

    It refuses one that is running, one that a fork starts from, and a part of a Study.
    """
    import asyncio

    from plasticity.results.listing import listed
    from plasticity.store.erasure import deletable, erase, refuse_if_running
    from plasticity.store.layout import Keys
    from plasticity.store.lease import holder_in

    opened = store_of(store, names[0])
    doomed = deletable(opened, names)
    if cluster := cluster_reached():
        cluster.refuse_if_in_use(doomed)
    refuse_if_running(opened, doomed)
    click.echo(table(listed(doomed), hidden=["seed", "problem"]), err=True)
    if not cluster and any((by := holder_in(opened.get(Keys(name).lease))) and by.seat for name in doomed):
        note("A cluster ran these. Delete their Lineages or Study there first, or it may pay for them again.")
    what = f"{counted(len(doomed), 'lineage')} from {opened.location}"
    if not yes:
        if not sys.stdin.isatty():
            raise BadInput("NotConfirmed", f"There is no terminal to ask on. To delete {what}, pass --yes.")
        click.confirm(f"Delete {what}, with all games, inventories and diagnoses?", abort=True, err=True)
    others = asyncio.run(erase(opened, names, doomed))
    click.echo(f"Deleted {what}.", err=True)
    if others:
        note(f"These are not records, and stay: {', '.join(others):.1000}")
