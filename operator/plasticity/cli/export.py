"""`plasticity export`."""

import shlex

import click

from plasticity.cli.options import names_argument, open_lineages, store_option


@click.command()
@names_argument
@click.argument("folder")
@store_option
def export(names: tuple[str, ...], folder: str, store: str) -> None:
    """Copy lineages or Studies into FOLDER, which is then a store for every other command."""
    from plasticity.store import export
    from plasticity.store.locations import open_store

    lineages, target = open_lineages(store, *names), open_store(folder)
    objects = export.export_all(lineages, target)
    check = shlex.join(["plasticity", "verify", *names, "--store", folder])
    click.echo(f"Copied {objects} objects. Check them: {check}", err=True)
