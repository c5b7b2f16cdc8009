"""`plasticity repair`."""

import click

from plasticity.cli.options import names_argument, store_of, store_option
from plasticity.cli.output import plain


@click.command()
@names_argument
@store_option
def repair(names: tuple[str, ...], store: str) -> None:
    """Rebuild a lineage's missing or torn objects from the rest, so that it can go on.

    Restore them from a copy instead if you have one. Exits with 1 if something is lost for good.
    """
    import asyncio

    from plasticity.protocol.repair import lost_for_good
    from plasticity.protocol.repair import repair as repair_lineage
    from plasticity.store.studies import heads_named

    opened, whole = store_of(store, names[0]), True
    for name in heads_named(opened, names):
        notes = asyncio.run(repair_lineage(opened, name))
        lost = lost_for_good(opened, name)
        click.echo(plain("\n".join(notes + lost or [f"{name} needs no repair."])))
        whole = whole and not lost
    raise SystemExit(0 if whole else 1)
