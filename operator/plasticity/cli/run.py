"""`plasticity run`."""

import gc
import resource
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from plasticity.cli.fit import plasticity_in_words
from plasticity.cli.options import format_option, open_lineage, store_of, writable_store_option
from plasticity.cli.output import MEMBERSHIP, dollars, plain, print_stacked
from plasticity.cli.results import print_results
from plasticity.errors import BadInput, Stalled

if TYPE_CHECKING:
    from plasticity.local.run import LocalRun
    from plasticity.store.reader import StoredLineage

PAUSED = 3
_OPEN_FILES_ON_MACOS = 10_240

sandbox_option = click.option(
    "--sandbox",
    type=click.Choice(["auto", "bubblewrap", "docker"]),
    envvar="PLASTICITY_SANDBOX",
    show_envvar=True,
    help="What starts the sandboxes. By default bubblewrap where it works, and else Docker or Podman.",
)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@writable_store_option
@format_option
@click.option(
    "--parallelism",
    type=click.IntRange(1, 1024),
    help="Sandboxes at once for the whole file. Defaults to the largest spec.parallelism in it.",
)
@sandbox_option
def run(file: Path, store: str, form: str, parallelism: int | None, sandbox: str | None) -> None:
    """Run the Studies and Lineages in FILE on this machine, or resume them.

    Ctrl-C pauses once the calls in flight have ended. Exits with 0 when done, 1 on a failure, 2 on bad
    input, and 3 when paused.
    """
    gc.disable()  # What is loaded here stays to the end, so no search for garbage need ever pass through it.
    import uvloop

    from plasticity.api.manifest import read_resources
    from plasticity.cli.live_status import watching
    from plasticity.local.run import LocalRun
    from plasticity.local.signals import run_pausably
    from plasticity.store.locations import open_store

    gc.freeze()
    gc.enable()
    local = LocalRun(read_resources(file), open_store(store), parallelism, sandbox)
    _allow_more_files()
    with watching(list(local.lineages)) as watchers:
        endings = uvloop.run(run_pausably(local.run(watchers), local.pause, local.watch))
    stalls = {name: ending for name, ending in endings.items() if isinstance(ending, Stalled)}
    if len(endings) == 1 and stalls:
        raise next(iter(stalls.values()))
    stored = {
        name: open_lineage(store, name)
        for name, ending in endings.items()
        if ending and name in local.lineages and name not in stalls
    }
    _print_all(stored, local, store, form)
    of_studies = {name for study in local.studies.values() for name in study.lineages}
    for name, ending in endings.items():
        if isinstance(ending, Stalled):
            click.echo(f"Error in {name}: {plain(str(ending))}", err=True)
        elif ending != "complete" and name not in of_studies:
            spec = (local.studies.get(name) or local.lineages[name]).spec
            why = _why_paused(spec.suspend, ending == "budget", stored.get(name))
            click.echo(f"{name} is paused {why}: every game goes on from where it is.", err=True)
            if ending == "budget" and name in local.studies:
                spent = dollars(local.studies[name].spent)
                click.echo(
                    f"It has used ${spent}. The rest does not cover its next call or replicate.", err=True
                )
    if causes := [stall for name, stall in stalls.items() if name in local.lineages] or [*stalls.values()]:
        raise SystemExit(2 if all(isinstance(stall, BadInput) for stall in causes) else 1)
    if set(endings.values()) != {"complete"}:
        raise SystemExit(PAUSED)


def _allow_more_files() -> None:
    """Each game holds several. macOS says that there is no limit, but refuses to lift it."""
    now, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = max(now, _OPEN_FILES_ON_MACOS) if most == resource.RLIM_INFINITY else most
    resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


def _print_all(stored: dict[str, "StoredLineage"], local: "LocalRun", store: str, form: str) -> None:
    from plasticity.results.tables import result_rows

    if form != "table":
        rows = [row for lineage in stored.values() for row in result_rows(lineage)]
        print_stacked(rows, form, False, [*MEMBERSHIP, "learning_tokens"])
    alone = {name: lineage for name, lineage in stored.items() if not local.lineages[name].spec.study}
    for name, lineage in alone.items():
        where = f"{name} --store {shlex.quote(store)}"
        if form == "table":
            print_results(lineage, form)
        click.echo(f"\nHow this run departs from the paper: plasticity results {where}", err=True)
        click.echo(plasticity_in_words(lineage), err=True)
        if local.lineages[name].spec.diagnosis and lineage.head.state == "complete":
            click.echo(f"The model-labelled diagnosis: plasticity rates {where}", err=True)
    begun = [study for study in local.studies.values() if study.lineages.keys() & stored.keys()]
    for study in begun:
        from plasticity.results.studies import StudyResults

        results = StudyResults.open(store_of(store, study.name), study.name)
        for contrast in results.contrasts() if results.learns else ():
            click.echo(f"\n{plain(contrast.sentence)}", err=form != "table")
        for rejected in results.rejections():
            click.echo(f"\n{plain(rejected)}", err=True)
        click.echo(
            f"\nThe comparison: plasticity compare {study.name} --store {shlex.quote(store)}", err=True
        )
    if names := " ".join([*alone, *(study.name for study in begun)]):
        click.echo(f"The report: plasticity report {names} --store {shlex.quote(store)}", err=True)


def _why_paused(suspended: bool, at_budget: bool, lineage: "StoredLineage | None") -> str:
    if at_budget:
        field = "diagnosis.budget" if lineage and lineage.head.state == "complete" else "budget"
        return f"at its budget. Raise spec.{field}.maxUsd and run it again"
    if suspended:
        return "by spec.suspend. Set that to false and run it again"
    return "on request. Run it again"
