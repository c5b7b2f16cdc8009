"""`plasticity run`."""

import shlex
from pathlib import Path

import click

from plasticity.cli.fitting import plasticity_in_words
from plasticity.cli.options import format_option, open_lineage, store_option
from plasticity.cli.reading import print_results

PAUSED = 3


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@store_option
@format_option
def run(file: Path, store: str, form: str) -> None:
    """Run the Lineage in FILE on this machine, or resume it.

    Ctrl-C pauses once the calls in flight have landed. Exits with 0 when done, 1 on a failure, 2 on bad
    input, and 3 when paused, at the budget or otherwise.
    """
    import uvloop

    from plasticity.api.manifest import read_manifest
    from plasticity.cli.watching import watching
    from plasticity.local.run import run_locally
    from plasticity.store.opening import open_store

    lineage = read_manifest(file)
    name = lineage.metadata.name
    with watching(name) as watcher:
        ending = uvloop.run(run_locally(lineage, open_store(store), watcher))
    stored, where = open_lineage(store, name), f"{name} --store {shlex.quote(store)}"
    print_results(stored, form)
    click.echo(f"\nHow this run departs from the paper: plasticity results {where}", err=True)
    click.echo(plasticity_in_words(stored), err=True)
    click.echo(f"The report: plasticity report {where}", err=True)
    if lineage.spec.diagnosis and stored.head.state == "complete":
        click.echo(f"The model-labelled diagnosis: plasticity rates {where}", err=True)
    if ending == "complete":
        return
    if ending == "budget":
        field = "diagnosis.budget" if stored.head.state == "complete" else "budget"
        how = f"at its budget. Raise spec.{field}.maxUsd and run it again"
    else:
        how = (
            "by spec.suspend. Set that to false and run it again"
            if lineage.spec.suspend
            else "on request. Run it again"
        )
    click.echo(f"Paused {how}: every game goes on from where it is.", err=True)
    raise SystemExit(PAUSED)
