"""`plasticity ablate`."""

import click

from plasticity.cli.options import checkpoint_option, open_lineage, store_option


@click.command()
@click.argument("name")
@checkpoint_option
@click.option(
    "--games", type=click.IntRange(1, 10_000), help="Games for each arm. Defaults to the lineage's."
)
@click.option(
    "--max-usd",
    type=click.FloatRange(0, min_open=True),
    help="The budget for each arm. Defaults to the lineage's.",
)
@store_option
def ablate(name: str, checkpoint: int | None, games: int | None, max_usd: float | None, store: str) -> None:
    """Print a Study that plays a checkpoint again, whole and without each artifact in turn.

    Nothing is spent until you run or apply it.
    """
    import yaml

    from plasticity.results.ablation import ablation_study

    lineage = open_lineage(store, name)
    study = ablation_study(
        lineage, lineage.head.checkpoints[-1].index if checkpoint is None else checkpoint, games, max_usd
    )
    click.echo(yaml.safe_dump(study, sort_keys=False, default_flow_style=None), nl=False)
    click.echo(f"Run or apply this Study, then: plasticity compare {study['metadata']['name']}", err=True)
