"""The entry point. Commands import what they need when they run, so that `--help` is quick."""

import atexit
import gc
import os
from typing import Any

import click

from plasticity.cli import (
    ablate,
    check,
    compare,
    delete,
    diagnose,
    export,
    fit,
    init,
    install_agent,
    inventory,
    plan,
    rates,
    repair,
    report,
    results,
    reuse,
    run,
    tasks,
    transcript,
    verify,
    view,
)
from plasticity.cli.output import plain
from plasticity.errors import BadInput, Stalled
from plasticity.store.interface import StoreUnavailable


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (Stalled, StoreUnavailable) as problem:
            click.echo(f"Error: {plain(str(problem))}", err=True)
            ctx.exit(2 if isinstance(problem, BadInput) else 1)


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    commands=[
        init.init,
        plan.plan,
        check.check,
        tasks.tasks,
        run.run,
        fit.fit,
        compare.compare,
        report.report,
        view.view,
        ablate.ablate,
        diagnose.diagnose,
        rates.rates,
        rates.labels,
        results.list_,
        results.results,
        results.games,
        results.costs,
        results.ledger,
        reuse.reuse,
        results.describe,
        transcript.transcript,
        transcript.watch,
        export.export,
        inventory.inventory,
        verify.verify,
        repair.repair,
        delete.delete,
        install_agent.install_agent,
    ],
)
@click.version_option(package_name="plasticity")
def main() -> None:
    """Measure how much a frozen model improves, per dollar, when it keeps its own tools and notes."""
    atexit.register(gc.freeze)  # Or Python spends a tenth of a second taking its modules apart.
    gc.set_threshold(20_000)  # At the default, 700, it searches for garbage all through their loading.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Our matrices are tiny, and its idle threads spin.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # It would search every installed package.
