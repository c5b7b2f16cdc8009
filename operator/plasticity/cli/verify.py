"""`plasticity verify`."""

from typing import TYPE_CHECKING

import click

from plasticity.cli.options import format_option, is_one, names_argument, open_lineages, store_option
from plasticity.cli.output import Row, counted, plain, print_object, print_rows

if TYPE_CHECKING:
    from plasticity.protocol.audit import Audit


@click.command()
@names_argument
@store_option
@format_option
def verify(names: tuple[str, ...], store: str, form: str) -> None:
    """Audit lineages or Studies: hashes, every game's moves, the ledger, and what each reflection saw.

    Exits with 1 if anything is wrong.
    """
    import asyncio
    from dataclasses import asdict

    from plasticity.diagnosis.label_audit import diagnosis_problems
    from plasticity.protocol import audit as lineage_audit

    rows: list[Row] = []
    for lineage in (found := open_lineages(store, *names)):
        audit = asyncio.run(lineage_audit.verify(lineage))
        audit.problems += asyncio.run(diagnosis_problems(lineage))
        rows.append({"lineage": lineage.keys.name, "ok": not audit.problems, **asdict(audit)})
        if form == "table":
            click.echo(plain(_in_words(lineage.keys.name, audit)))
    if form != "table" and is_one(names, found):
        print_object(rows[0], form)
    elif form != "table":
        print_rows(rows, form)
    raise SystemExit(0 if all(row["ok"] for row in rows) else 1)


def _in_words(name: str, audit: "Audit") -> str:
    if audit.problems:
        return "\n".join([*audit.problems, f"{name} fails verification."])
    return (
        f"{name} is sound: {counted(audit.games, 'game')}, "
        f"{counted(audit.reflections, 'reflection')}, "
        f"{counted(audit.calls, 'model call')} and "
        f"{counted(audit.inventories, 'inventory', 'inventories')} were checked."
    )
