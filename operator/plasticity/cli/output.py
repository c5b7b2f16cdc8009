"""Prints rows as a table, CSV or JSON. Text from a model stays text in a terminal and in a spreadsheet."""

import csv
import io
import json
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any, TextIO

import click

from plasticity.cli.latex import tabular

Row = Mapping[str, Any]

IDENTITY = ("lineage", "model", "environment", "seed", "lineage_seed")
MEMBERSHIP = ("arm", "replicate", "min_replicates", "max_replicates", "complete")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")

CONDITIONS = ("versions.", "spec.sandbox.", "splits.")
"""Nobody sets out to compare these, as they do a model, an inventory, a prompt or a control."""


def plain(text: str) -> str:
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def note(text: str) -> None:
    click.echo(textwrap.fill(plain(text), 100, subsequent_indent="  "), err=True)


def note_difference(difference: str) -> None:
    note(f"{'Not like for like' if difference.startswith(CONDITIONS) else 'Compared'}: {difference}")


def dollars(amount: Decimal | float) -> str:
    return f"{amount:,.2f}" if amount >= 100 else f"{amount:.4f}"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def print_json(value: object) -> None:
    import msgspec

    click.echo(msgspec.json.Encoder(decimal_format="number").encode(value))


def print_rows(rows: Sequence[Row], form: str, *, hidden: Sequence[str] = ()) -> None:
    """`hidden` columns are left out of a table, plain or LaTeX, to keep it narrow."""
    if form == "json":
        print_json(rows)
    elif form == "csv" and rows:
        text = io.StringIO()
        write_csv(rows, text)
        click.echo(text.getvalue().encode(), nl=False)  # UTF-8 in any locale, as JSON is.
    elif rows:
        click.echo(table(rows, hidden, form))
    else:
        click.echo("There is nothing to show yet.", err=True)


def write_csv(rows: Sequence[Row], file: TextIO) -> None:
    """Rows of different games may have different columns."""
    columns = dict.fromkeys(name for row in rows for name in row)
    writer = csv.DictWriter(file, list(columns), lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _spreadsheet_cell(value) for name, value in row.items()} for row in rows)


def print_object(row: Row, form: str) -> None:
    if form == "json":
        print_json(row)
    elif form == "csv":
        print_rows([row], form)
    else:
        print_rows([{"field": name, "value": _cell(name, value)} for name, value in flattened(row)], form)


def table(rows: Sequence[Row], hidden: Sequence[str] = (), form: str = "table") -> str:
    columns, numeric = [], []
    for name in sorted(dict.fromkeys(name for row in rows for name in row), key="lineage".__ne__):
        values = [row.get(name) for row in rows]
        if name not in hidden and any(value is not None for value in values):
            columns.append([name, *(_cell(name, value) for value in values)])
            numeric.append(any(isinstance(value, int | float | Decimal) for value in values))
    if form == "latex":
        return tabular(columns, numeric)
    for column, right in zip(columns, numeric, strict=True):
        width = max(map(len, column))
        column.insert(1, "-" * width)
        column[:] = [cell.rjust(width) if right else cell.ljust(width) for cell in column]
    return "\n".join("  ".join(line).rstrip() for line in zip(*columns, strict=True))


def print_stacked(rows: Sequence[Row], form: str, one: bool, hidden: Sequence[str] = ()) -> None:
    """Rows of lineages. A table says whose each is, unless `one` was asked for."""
    print_rows(rows, form, hidden=[*hidden, *(IDENTITY if one else IDENTITY[1:])])


def flattened(value: Any, at: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        for name, item in value.items():
            yield from flattened(item, f"{at}.{name}" if at else name)
    elif isinstance(value, list | tuple) and not all(isinstance(item, int) for item in value):
        for item in value:
            yield from flattened(item, at)
    else:
        yield at, value


def _cell(name: str, value: object) -> str:
    if isinstance(value, Decimal) or (isinstance(value, float) and name.endswith("_usd")):
        return dollars(value)
    if isinstance(value, float):
        return f"{value:.1f}" if name == "score" or abs(value) >= 100 else f"{value:.3g}"
    return plain(" ".join(_text(value).split())) or "-"


def _text(value: object) -> str:
    if isinstance(value, list | tuple):
        return " ".join(map(_text, value))
    if isinstance(value, Mapping):
        return json.dumps(value, default=float)
    return "" if value is None else str(value)


def _spreadsheet_cell(value: object) -> object:
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, int | float):
        return value
    text = plain(_text(value))
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
