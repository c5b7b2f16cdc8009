"""The entry point. Commands import what they need when they run, so that `--help` is quick."""

import atexit
import gc
from typing import Any

import click

from plasticity.cli import (
    ablating,
    agents,
    comparing,
    diagnosing,
    exporting,
    fitting,
    following,
    inventory,
    planning,
    rating,
    reading,
    reporting,
    reusing,
    running,
    verifying,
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
        planning.plan,
        running.run,
        fitting.fit,
        comparing.compare,
        reporting.report,
        ablating.ablate,
        diagnosing.diagnose,
        rating.rates,
        rating.labels,
        reading.results,
        reading.games,
        reading.costs,
        reading.ledger,
        reusing.reuse,
        reading.describe,
        following.transcript,
        following.watch,
        exporting.export,
        inventory.inventory,
        verifying.verify,
        agents.install_agent,
    ],
)
@click.version_option(package_name="plasticity")
def main() -> None:
    """Measure how much a frozen model improves, per dollar, when it keeps its own tools and notes."""
    atexit.register(gc.freeze)  # Or Python spends a tenth of a second taking its modules apart.
