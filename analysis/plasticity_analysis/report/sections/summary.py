"""Each lineage's plasticity, beside the score at which it ended."""

from collections.abc import Sequence

from plasticity_analysis.fits import shared_notes
from plasticity_analysis.report.blocks import (
    LINEAGE,
    Answer,
    Block,
    Chart,
    Column,
    Section,
    Table,
    Text,
    origin_columns,
)
from plasticity_analysis.report.study import Row, Study
from plasticity_analysis.report.style import INK, PAPER, bar_panels, on_phone, pen, rate, span
from plasticity_analysis.verdicts import spend_in_words

_MODEL = Column("model", "Model")
_COLUMNS = (
    LINEAGE,
    Column("environment", "Game"),
    Column("plasticity", "Plasticity", "{}"),
    Column("interval", "95% interval", "{}"),
    Column("status", "Outcome"),
    Column("progress", "Checkpoints"),
    Column("first", "First score", "{:,.1f}"),
    Column("last", "Last score", "{:,.1f}"),
    Column("cost", "Learning cost", "${:,.2f}"),
)
_ONCE_COLUMNS = (
    *_COLUMNS[:2],
    Column("split", "Split"),
    Column("games", "Games", "{:,}"),
    Column("score", "Score", "{:,.1f}"),
    _MODEL,
)
_UNFITTED = "average so far"
_FORKS = " A fork's plasticity counts only its own gain and cost. What it inherited is as billed."
_CAPTION = (
    "Plasticity is P_sat: the fitted gain up to saturation, in points per $1,000 of training and reflection. "
    "It is extrapolated if saturation lies past the last checkpoint, given to date if it lies more than "
    "three times as far, and 0 if no rise is supported. "
    "A lineage too short to fit has its average so far: its whole gain over its learning cost. "
    "Intervals use 1,000 parametric resamples."
)


def plasticity(study: Study) -> Section:
    blocks: list[Block] = []
    rows = [_row(study, each) for each in study.lineages if each["rounds"]]
    for environment in study.by_environment():
        own = [row for row in rows if row["environment"] == environment]
        if rated := [row for row in own if "rate" in row]:
            blocks += [Answer(_answer(rated))] * (not any(row.get("arm") for row in rated))
            blocks.append(_beside_endpoint(study, environment, own))
    if rows:
        # The origin goes in a sentence below, so that the inherited cost stays in sight beside its own.
        inherited = origin_columns(rows)[1:]
        columns = [*_COLUMNS, *inherited, _MODEL]
        blocks.append(Table(rows, columns, _CAPTION + _FORKS * bool(inherited)))
    notes = []
    for lineage in study.lineages:
        note = lineage["rounds"] and study.rows("fits", lineage=lineage["lineage"])[0]["note"]
        state = lineage["state"] != "complete" and f"Unfinished ({lineage['state']})."
        if said := " ".join(filter(None, (state, note))):
            notes.append((lineage["lineage"], said))
    for note, names in shared_notes(notes):
        blocks.append(Text(f"{', '.join(study.names(map(study.lineage, names)))}: {note}"))
    return Section("plasticity", "Plasticity", blocks)


def _row(study: Study, lineage: Row) -> Row:
    rows, found = study.curve_rows(lineage), study.fits.get((lineage["lineage"], "usd"))
    row = {**lineage, "progress": f"{len(rows)} of {lineage['rounds'] + 1}", "status": "no fit"}
    if rows:
        row |= {"first": rows[0]["score"], "last": rows[-1]["score"], "cost": rows[-1]["learning_cost_usd"]}
    if found:
        interval = span(found.ci_low, found.ci_high)
        row |= {"rate": found.plasticity, "interval": interval, "status": found.status}
    elif (average := study.rows("fits", lineage=lineage["lineage"])[0]["p_average"]) is not None:
        row |= {"rate": average, "status": _UNFITTED}
    row |= {"model": "scripted baseline"} if lineage["baseline"] else {}
    return row | ({"plasticity": rate(row["rate"])} if "rate" in row else {})


def _answer(rows: Sequence[Row]) -> str:
    best = max(rows, key=lambda row: row["rate"])
    name, where = best["lineage"], f"On {best['environment']}"
    cost = spend_in_words(best["cost"], "usd")
    scores = f"from {best['first']:,.1f} to {best['last']:,.1f} for {cost} of learning"
    if best["rate"] <= 0:
        who = f"{name} shows no rise: it" if len(rows) == 1 else f"no lineage shows a rise. {name}"
        return f"{where}, {who} went {scores}."
    sure = f", 95% interval {best['interval']}" if best.get("interval") else ""
    rank = f" That is the highest of these {len(rows)} lineages, but it takes a Study to rank models."
    claim = f"{name} gains {best['plasticity']} points per $1,000 ({best['status']}{sure})"
    return f"{where}, {claim}, going {scores}.{rank * (len(rows) > 1)}"


def played_once(study: Study) -> Section:
    rows = [
        {**lineage, **result}
        for lineage in study.lineages
        if not lineage["rounds"]
        for result in study.rows("results", lineage=lineage["lineage"]) or [{}]
    ]
    caption = "These lineages play once and never reflect, so they have a score but no plasticity or curve."
    table = Table(rows, [*_ONCE_COLUMNS, *origin_columns(rows)], caption)
    return Section("scores", "Scores", [table] if rows else [])


def _beside_endpoint(study: Study, environment: str, lineages: Sequence[Row]) -> Chart:
    figure, (rates, ends) = bar_panels(lineages, 2)
    for place, lineage in enumerate(lineages):
        colour, found = pen(study, lineage)["color"], study.fits.get((lineage["lineage"], "usd"))
        if found:
            hatch = None if found.status == "saturated" else "////"
            rates.barh(place, found.plasticity, 0.62, color=colour, hatch=hatch, edgecolor=PAPER, lw=0)
            interval = [found.ci_low or 0, found.ci_high or 0]
            rates.plot(interval, [place] * 2, "|-", color=INK, lw=0.9, clip_on=False)
            text, end = rate(found.plasticity), max(found.ci_high or 0, found.plasticity)
            text += "" if found.status == "saturated" else f", {found.status}"
        elif "rate" in lineage:
            rates.barh(place, lineage["rate"], 0.62, fill=False, edgecolor=colour)
            text, end = f"{lineage['plasticity']}, {_UNFITTED}", max(0, lineage["rate"])
        else:
            text, end = "no fit", 0
        text = text.replace(", ", ",\n", on_phone())
        rates.annotate(text, (end, place), (5, 0), textcoords="offset points", va="center", fontsize=8)
        if rows := study.curve_rows(lineage):
            bars = ends.barh(place, rows[-1]["score"], 0.62, color=colour)
            ends.bar_label(bars, fmt="{:,.1f}", padding=4, fontsize=8)
    right = max(1, (1.7 if on_phone() else 1.45) * rates.dataLim.xmax, -rates.dataLim.xmin)
    rates.set(title="Plasticity", xlabel="Points per $1,000", xlim=(min(0, rates.dataLim.xmin), right))
    rates.locator_params(axis="x", nbins=2 if on_phone() else 4)
    rates.xaxis.set_major_formatter(lambda value, _: rate(value))
    ends.set_title("Last score")
    if lineages[0]["raw_scores"]:
        ends.set(xlabel="Mean score", xmargin=0.2)
    else:
        ends.set(xlabel="Score (%)", xlim=(0, 125 if on_phone() else 112), xticks=[0, 50, 100])
    caption = (
        f"Plasticity on {environment}, with its 95% interval, beside the endpoint score. "
        "A bar is hatched where saturation was not observed, and hollow where there is no fit."
    )
    return Chart(f"plasticity-{environment}", figure, caption)
