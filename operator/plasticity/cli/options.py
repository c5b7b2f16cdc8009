"""Options that several commands share, and what they lead to."""

import os
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

import click

from plasticity.api.splits import SPLITS

if TYPE_CHECKING:
    from plasticity.kube.store_access import ClusterStores
    from plasticity.results.together import Together
    from plasticity.store.interface import Store
    from plasticity.store.reader import StoredLineage

Command = TypeVar("Command", bound=Callable[..., object])

_CLUSTER = "plasticity.cluster"

writable_store_option = click.option(
    "--store",
    metavar="DIR|s3://…",
    default="runs",
    envvar="PLASTICITY_STORE",
    show_default=True,
    show_envvar=True,
    help="Where the records are.",
)


def _reach_cluster(context: click.Context, _: click.Parameter, namespace: str | None) -> None:
    if namespace is not None:
        from plasticity.kube.store_access import ClusterStores

        context.meta[_CLUSTER] = context.with_resource(ClusterStores(namespace))


def store_option(command: Command) -> Command:
    """For commands that read. `open_lineage` heeds both options."""
    namespace = click.option(
        "--namespace",
        "-n",
        metavar="NAMESPACE",
        expose_value=False,
        callback=_reach_cluster,
        help="Reach a cluster's records through your kubeconfig, in place of --store.",
    )
    return writable_store_option(namespace(command))


names_argument = click.argument("names", metavar="NAME…", nargs=-1, required=True)
checkpoint_option = click.option("--checkpoint", "-c", type=int, help="Defaults to the latest.")
format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "json", "latex"], case_sensitive=False),
    default="table",
    help="By default a table, which rounds and leaves out wide columns.",
)
prices_option = click.option(
    "--prices",
    metavar="billed|uncached|DATE|FILE",
    default="billed",
    help="As billed (the default), with no cache discount, at the list price on a day, or from a price file.",
)
shared_prices_option = click.option(
    "--prices",
    metavar="billed|uncached|DATE|FILE",
    help="By default one lineage is priced as billed, and several at the day that the newest began.",
)
split_option = click.option(
    "--split",
    type=click.Choice(SPLITS, case_sensitive=False),
    help="The split to score. By default id, or else train.",
)
judge_option = click.option(
    "--judge",
    "judges",
    metavar="ID|MODEL",
    multiple=True,
    help="Whose labels to read, where several judges have diagnosed a lineage. It may be repeated.",
)


def cluster_reached() -> "ClusterStores | None":
    context = click.get_current_context(silent=True)
    return context.meta.get(_CLUSTER) if context else None


def store_of(store: str, name: str | None) -> "Store":
    from plasticity.store.locations import open_store

    return cluster.store_of(name) if (cluster := cluster_reached()) else open_store(store)


def open_lineages(store: str, *names: str) -> list["StoredLineage"]:
    """Each name is a lineage's, a Study's or a glob."""
    from plasticity.store.studies import lineages_named

    cluster = cluster_reached()
    found: dict[str, StoredLineage] = {}
    for name in names:
        own = cluster.lineages_named(name) if cluster else lineages_named(store_of(store, name), name)
        found |= {each.keys.name: each for each in own}
    return list(found.values())


def open_lineage(store: str, name: str) -> "StoredLineage":
    from plasticity.store.studies import only_one

    return only_one(name, open_lineages(store, name))


def open_together(store: str, names: Sequence[str], prices: str | None) -> "Together":
    from plasticity.results.together import Together

    return Together(open_lineages(store, *names), prices)


def is_one(names: Sequence[str], found: Sequence["StoredLineage"]) -> bool:
    """Whether one lineage was asked for by its own name, so that output has one shape whatever matches."""
    return set(names) == {found[0].keys.name}


def is_file(source: str) -> bool:
    """Whether it names a file of curves."""
    found = "/" in source or source.lower().endswith((".csv", ".tsv")) or os.path.isfile(source)
    return found and not source.endswith((".yaml", ".yml"))
