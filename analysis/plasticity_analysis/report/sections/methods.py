"""What a reader needs in order to trust or repeat the numbers."""

from decimal import Decimal

from plasticity_analysis.report.blocks import LINEAGE, Block, Column, Section, Table, Text
from plasticity_analysis.report.study import Row, Study

_PRICE_COLUMNS = (
    Column("lineages", "Lineages"),
    Column("role", "Role"),
    Column("model", "Model"),
    Column("source", "Price list"),
    Column("above", "Input longer than", "{:,}"),
    Column("input", "Input", "${:g}"),
    Column("cache_read", "Cache read", "${:g}"),
    Column("cache_write_5m", "Cache write, 5 min", "${:g}"),
    Column("cache_write_1h", "Cache write, 1 h", "${:g}"),
    Column("output", "Output", "${:g}"),
)
_SET_UP_COLUMNS = (
    LINEAGE,
    Column("served_model", "Served model"),
    Column("started", "Started"),
    Column("release", "Release"),
    Column("seed", "Seed", "{}"),
    Column("versions", "Versions"),
)


def methods(study: Study) -> Section:
    keys = [column.key for column in _PRICE_COLUMNS[1:]]
    owners: dict[tuple[object, ...], list[Row]] = {}
    for row in study.rows("prices"):
        cells = tuple(float(row[key]) if isinstance(row[key], Decimal) else row[key] for key in keys)
        owners.setdefault(cells, []).append(study.lineage(row["lineage"]))
    prices = [
        dict(zip(keys, cells, strict=True), lineages=", ".join(study.names(own)))
        for cells, own in owners.items()
    ]
    blocks: list[Block] = [
        Table(prices, _PRICE_COLUMNS, "The prices behind this report, per million tokens."),
        *_departures(study),
        *_repeats(study),
        Table(study.lineages, _SET_UP_COLUMNS, "Models, seeds and versions", folded=True),
    ]
    return Section("methods", "Methods", blocks)


def _departures(study: Study) -> list[Block]:
    owners: dict[str, list[Row]] = {}
    for row in study.rows("departures"):
        owners.setdefault(row["departure"], []).append(study.lineage(row["lineage"]))
    rows = [
        {
            "departure": text,
            "lineages": "all" if len(own) == len(study.lineages) else ", ".join(study.names(own)),
        }
        for text, own in owners.items()
    ]
    columns = Column("departure", "Departure from the paper"), Column("lineages", "Lineages")
    return [Table(rows, columns, "Rulings where the paper is silent are among them.")] if rows else []


def _repeats(study: Study) -> list[Block]:
    rows = []
    for lineage in study.lineages:
        results = study.rows("results", lineage=lineage["lineage"])
        if held_out := [row for row in results if row["repeats"] is not None]:
            totals = {name: sum(row[name] for row in held_out) for name in ("games", "repeats")}
            rows.append({"lineage": lineage["lineage"], **totals})
    if not any(row["repeats"] for row in rows):
        return [Text("No held-out game repeated a training game move for move.")] if rows else []
    columns = LINEAGE, Column("games", "Held-out games", "{:,}"), Column("repeats", "Repeated games", "{:,}")
    caption = "Held-out games that repeat an earlier training game move for move. They count in the scores."
    return [Table(rows, columns, caption)]
