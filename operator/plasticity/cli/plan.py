"""`plasticity plan`."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from plasticity.cli.options import format_option, open_lineages, store_of, store_option
from plasticity.cli.output import counted, plain, print_json, print_rows, table

_COST = "${low_usd:,.2f} to ${high_usd:,.2f}"
_SUPPOSE = (
    "Suppose that the score starts at {start:g} and rises by {rise:g} points, 90% of that by checkpoint "
    "{saturates_at}, and that a round of learning costs round_usd. With this many games at each checkpoint, "
    "the rise is detected this often, and 95% of the estimates of P_sat lie from ci_low to ci_high:"
)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--pilot", metavar="NAME", help="A stored lineage or Study of the same game, to learn from.")
@click.option(
    "--difference",
    "differences",
    type=click.FloatRange(0, 1e12, min_open=True),
    metavar="POINTS",
    multiple=True,
    help="For a Study: says how many replicates this difference in mean gain needs. It may be repeated.",
)
@click.option("--start", type=float, default=20, show_default=True, help="The simulated first score.")
@click.option("--rise", type=float, default=30, show_default=True, help="The simulated rise, in points.")
@click.option(
    "--saturates-at",
    type=click.IntRange(1, 1000),
    metavar="CHECKPOINT",
    help="Where it has made 90% of that rise. By default half-way.",
)
@store_option
@format_option
def plan(
    file: Path,
    pilot: str | None,
    differences: Sequence[float],
    start: float,
    rise: float,
    saturates_at: int | None,
    store: str,
    form: str,
) -> None:
    """What the Lineages or the Study in FILE would cost, and how much their games could show.

    It spends nothing, and refuses any file that `run` would refuse. It needs no key, sandbox or engine.
    """
    import asyncio

    from plasticity.api.manifest import read_resources
    from plasticity.api.study import Study
    from plasticity.local.run import LocalRun
    from plasticity.results.plan import RANGES, plan_of
    from plasticity.results.study_plan import pilot_for, study_plan_of

    piloting = open_lineages(store, pilot) if pilot else []
    resources, learner = read_resources(file), (start, rise, saturates_at)
    records = store_of(store, resources[0].metadata.name)
    run = LocalRun(resources, records)
    lacks: dict[str, list[str]] = {name: [] for name in run.lineages}
    asyncio.run(run.check(lacks))
    plans = []
    for each in resources:
        if isinstance(each, Study):
            whole = study_plan_of(records, each, piloting, differences, *learner)
            lacking = [lack for name in run.studies[each.metadata.name].lineages for lack in lacks[name]]
        else:
            whole = plan_of(records, each, pilot_for(each, piloting) or next(iter(piloting), None), *learner)
            lacking = lacks[each.metadata.name]
        whole["notes"] += [f"It cannot run here yet. {lack}" for lack in dict.fromkeys(lacking)]
        plans.append(whole)
    total = {name: sum(whole[name] for whole in plans) for name in ("games", "reflections", *RANGES)}
    if form == "json":
        print_json(plans[0] if len(plans) == 1 else total | {"lineages": plans})
    elif form == "csv":
        rows = [(whole, whole.get("precision") or whole.get("detects") or [{}]) for whole in plans]
        print_rows([_flat(whole) | row for whole, own in rows for row in own], form)
    elif form == "latex":
        for whole in plans:
            for rows in filter(None, map(whole.get, ("arms", "detects", "needs", "work", "precision"))):
                click.echo(table(rows, ["basis", "piloted"], form) + "\n")
    else:
        for whole in plans:
            (_print_study if "study" in whole else _print)(whole)
            click.echo("\n" * (len(plans) > 1), nl=False)
        if len(plans) > 1:
            click.echo(f"All {len(plans)}{'' if run.studies else ' lineages'}: {_totals(total)}")


def _flat(whole: dict[str, Any]) -> dict[str, Any]:
    return {f"plan_{name}": value for name, value in whole.items() if not isinstance(value, list | dict)}


def _totals(whole: dict[str, Any]) -> str:
    work = f"{counted(whole['games'], 'game')} and {counted(whole['reflections'], 'reflection')}"
    return f"{work}; {whole['calls_low']:,} to {whole['calls_high']:,} calls; {_COST.format_map(whole)}"


def _say(text: str) -> None:
    click.echo(textwrap.fill(plain(text), 100, subsequent_indent="  " * text.startswith("- ")))


def _print_study(whole: dict[str, Any]) -> None:
    most = counted(whole["max_replicates"], "replicate")
    bound = "up to " * (whole["min_replicates"] < whole["max_replicates"])
    _say(f"{whole['study']}: {bound}{most}, of the {whole['design']} design")
    _say(_totals(whole))
    click.echo("\nEach replicate:")
    print_rows(whole["arms"], "table", hidden=["piloted", "calls_low", "calls_high"])
    click.echo()
    for row in whole["detects"]:
        found = "gives no verdict" if row["replicates"] == 1 else "give no verdict"
        if row["difference"]:
            found = f"decide a difference in mean gain of {row['difference']:,.1f} points, 4 times in 5"
        _say(f"{counted(row['replicates'], 'replicate')} {found} ({_COST.format_map(row)}).")
    for row in whole["needs"]:
        needed = "more replicates than a Study can have"
        if row["replicates"]:
            needed = f"a fixed {row['replicates']} replicates ({_COST.format_map(row)})"
        _say(f"A difference of {row['difference']:g} needs {needed}.")
    click.echo()
    for note in [whole["basis"], *whole["notes"]]:
        _say(f"- {note}")


def _print(whole: dict[str, Any]) -> None:
    _say(f"{whole['lineage']}: {counted(whole['checkpoints'], 'checkpoint')}, {_totals(whole)}")
    _say(f"Prices: {whole['prices']}")
    click.echo()
    print_rows(whole["work"], "table", hidden=["basis"])
    click.echo()
    for note in [*(f"{row['phase']}, {row['basis']}." for row in whole["work"]), *whole["notes"]]:
        _say(f"- {note}")
    if not whole["precision"]:
        return
    click.echo()
    _say(_SUPPOSE.format_map(whole["truth"]))
    click.echo()
    print_rows([row | {"detected": f"{row['detected']:.0%}"} for row in whole["precision"]], "table")
