"""`plasticity report`."""

from pathlib import Path

import click

from plasticity.cli.options import judge_option, open_together, shared_prices_option, store_option
from plasticity.cli.output import write_csv
from plasticity.errors import BadInput


@click.command()
@click.argument("names", metavar="STUDY|LINEAGE…", nargs=-1, required=True)
@store_option
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="report",
    show_default=True,
    help="The folder to write to: a new or empty one, or an earlier report, which is replaced.",
)
@shared_prices_option
@click.option(
    "--full",
    metavar="NAME/GAME",
    multiple=True,
    help="Give this game its whole transcript and its screens. It may be repeated, and may hold *.",
)
@judge_option
def report(
    names: tuple[str, ...],
    store: str,
    out: Path,
    prices: str | None,
    full: tuple[str, ...],
    judges: tuple[str, ...],
) -> None:
    """Write one HTML page that works offline, with its figures, tables and games as files beside it."""
    from plasticity.results.report.assembly import gather
    from plasticity.results.report.folder import replacing
    from plasticity.store.studies import studies_named
    from plasticity_analysis.report import write_report

    together = open_together(store, names, prices)
    studies = studies_named(names, (each.lineage for each in together.lineages))
    try:
        with replacing(out) as folder:
            study, exports = gather(together, full, judges, studies)
            write_report(study, folder)
            for name, rows in study.tables.items():
                if rows:
                    with _created(folder / "tables" / f"{name}.csv").open("w", encoding="utf-8") as file:
                        write_csv(rows, file)
            for name, text in exports.items():
                _created(folder / "games" / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise BadInput("CannotWrite", f"--out: {out}: {error.strerror}") from error
    click.echo((out / "report.html").resolve().as_uri())


def _created(path: Path) -> Path:
    path.parent.mkdir(exist_ok=True)
    return path
