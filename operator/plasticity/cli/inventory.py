"""`plasticity inventory`: what the agent kept at each checkpoint."""

import sys
from pathlib import Path

import click

from plasticity.cli.options import (
    checkpoint_option,
    format_option,
    is_one,
    names_argument,
    open_lineage,
    open_lineages,
    store_option,
)
from plasticity.cli.output import IDENTITY, plain, print_rows, print_stacked
from plasticity.errors import BadInput


@click.group()
def inventory() -> None:
    """List, show, compare and export inventories."""


def _print_text(text: str) -> None:
    """A terminal gets control characters escaped; a file or pipe gets the bytes."""
    terminal = sys.stdout.isatty()
    click.echo((plain(text) if terminal else text).encode(errors="surrogateescape"), nl=False)


@inventory.command("list")
@names_argument
@store_option
@format_option
def list_(names: tuple[str, ...], store: str, form: str) -> None:
    """A row for each checkpoint's inventory, and for the reflection on its games."""
    from plasticity.results.inventory_tables import inventory_rows

    found = open_lineages(store, *names)
    rows = [row for each in found for row in inventory_rows(each)]
    if form in ("table", "latex"):
        rows = [row | {"digest": row["digest"][:12]} for row in rows]
    print_stacked(rows, form, is_one(names, found))


@inventory.command()
@click.argument("name")
@click.argument("path", required=False)
@checkpoint_option
@store_option
@format_option
def show(name: str, path: str | None, checkpoint: int | None, store: str, form: str) -> None:
    """An inventory's artifacts, or the file at PATH."""
    from plasticity.results.inventory_tables import artifact_rows

    lineage = open_lineage(store, name)
    if path is None:
        print_rows(artifact_rows(lineage, checkpoint), form, hidden=[*IDENTITY, "entrypoints"])
    elif path in (files := lineage.inventory_at(checkpoint)):
        _print_text(files[path].data.decode(errors="surrogateescape"))
    else:
        raise BadInput(
            "UnknownFile", f"That inventory has no {path!r}. It has: {', '.join(sorted(files)[:50])}"
        )


@inventory.command()
@click.argument("name")
@click.argument("before", type=int)
@click.argument("after", type=int)
@store_option
def diff(name: str, before: int, after: int, store: str) -> None:
    """What changed from checkpoint BEFORE to checkpoint AFTER."""
    from plasticity.inventory.difference import unified_diff

    lineage = open_lineage(store, name)
    _print_text(unified_diff(lineage.inventory_at(before), lineage.inventory_at(after)))


@inventory.command()
@click.argument("name")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@checkpoint_option
@store_option
def export(name: str, folder: Path, checkpoint: int | None, store: str) -> None:
    """Write an inventory's files into a new or empty FOLDER. A model wrote them: read before you run."""
    from plasticity.files import write_file
    from plasticity.protocol.history import history_files

    lineage = open_lineage(store, name)
    files = {**lineage.inventory_at(checkpoint), **history_files(lineage.head, checkpoint)}
    try:
        if folder.exists() and any(folder.iterdir()):
            raise BadInput("FolderNotEmpty", f"{folder} is not empty. Name a new folder.")
        for path, file in files.items():
            write_file(folder / path, file)
    except OSError as error:
        raise BadInput("CannotWrite", f"{error.filename}: {error.strerror}") from error
    click.echo(f"Wrote {len(files)} files to {folder}.", err=True)
