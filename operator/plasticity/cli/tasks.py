"""`plasticity tasks`."""

from pathlib import Path

import click

from plasticity.cli.options import format_option, store_of, store_option
from plasticity.cli.output import plain, print_rows


@click.group()
def tasks() -> None:
    """Work with a folder of tasks in Harbor's layout, or a file of problems."""


@tasks.command()
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@store_option
@format_option
def check(path: Path, store: str, form: str) -> None:
    """Build each task, and show that its solution scores above doing nothing.

    PATH is a folder of tasks, or a manifest, whose options and sandbox then apply. It calls no model, and
    exits with 2 if any task fails.
    """
    import uvloop

    from plasticity.episodes.proof import listed_faults
    from plasticity.local.checked_tasks import check_tasks

    rows = uvloop.run(check_tasks(path, store_of(store, None)))
    print_rows(rows, form, hidden=["fault"])
    if faults := {row["task"]: row["fault"] for row in rows if row["fault"]}:
        click.echo(plain(listed_faults(faults)[1:]), err=True)
        raise SystemExit(2)


@tasks.command()
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--name", required=True, help="What a manifest's options.set will call it.")
@click.option("--registry", metavar="REPOSITORY", help="Where the images go, for a cluster's nodes to pull.")
@click.option("--exclude", metavar="PATTERN", multiple=True, help="Tasks to leave out. It may be repeated.")
@store_option
@format_option
def push(
    path: Path, name: str, registry: str | None, exclude: tuple[str, ...], store: str, form: str
) -> None:
    """Put a folder of tasks, or a file of problems, in the store as a set.

    Each task's image is built and frozen by its digest. A set never changes: edits need a new name.
    """
    import uvloop

    from plasticity.local.pushed_sets import UNPUBLISHED, push_problems, push_tasks

    destination = store_of(store, None)
    if path.is_dir():
        print_rows(rows := uvloop.run(push_tasks(destination, name, path, exclude, registry)), form)
        if any(row["image"].startswith(UNPUBLISHED) for row in rows):
            click.echo(
                f"The images {UNPUBLISHED}:… are only on this engine. Load them into the nodes, "
                "or push under another name with --registry.",
                err=True,
            )
    else:
        push_problems(destination, name, path)
    click.echo(plain(f"The set {name} is in {destination.location}."), err=True)
