"""Artifacts, ranked by the score that is lost without each."""

from collections.abc import Sequence

from plasticity_analysis.report import style
from plasticity_analysis.report.blocks import COLOURS, Answer, Block, Chart, Column, Section, Table, Text
from plasticity_analysis.report.study import Row, Study

MOST_DRAWN = 40
_COLUMNS = (
    Column("artifact", "Artifact"),
    Column("files", "Files"),
    Column("kind", "Kind"),
    Column("description", "In the agent's words"),
    Column("score_without", "Score without", "{:,.1f}"),
    Column("effect", "Effect", "{:+,.1f}"),
    Column("interval", "95% interval", "{}"),
    Column("games", "Games", "{:,}"),
)
_LEAD = (
    "An artifact's effect is the score with the whole inventory, less the score on the same games without "
    "it. Effects need not add up: two artifacts that can stand in for each other both show none. Each "
    "interval stands alone, so among many artifacts one may exclude 0 by chance."
)


def ranking(study: Study) -> Section:
    blocks: list[Block] = []
    for place, name in enumerate(dict.fromkeys(row["control"] for row in study.rows("artifacts")), 1):
        rows, control = study.rows("artifacts", control=name), study.lineage(name)
        shown = style.with_signed_interval(rows)
        caption = (
            f"The artifacts at {rows[0]['inventory']}. With all of them, {style.label(control)} scores "
            f"{rows[0]['score_with']:,.1f} on {control['environment']}."
        )
        best, sure = shown[0], f" (95% interval {shown[0]['interval']})" if shown[0]["interval"] else ""
        blocks += [
            Answer(
                f"At {best['inventory']}, {_name(best)} ranks first, "
                f"with an effect of {best['effect']:+,.1f} points{sure}."
            ),
            _effects(f"artifacts-{place}", control, rows[:MOST_DRAWN]),
            Table(shown, _COLUMNS, caption),
        ]
    return Section("artifacts", "Artifacts", [*blocks, Text(_LEAD)] if blocks else [])


def _name(row: Row) -> str:
    return f"{style.brief(row['files'] or row['kind'], 26)} ({style.brief(row['artifact'], 20)})"


def _effects(name: str, control: Row, rows: Sequence[Row]) -> Chart:
    figure, (axes,) = style.panels(1, 1.3 + (0.5 if style.on_phone() else 0.3) * len(rows))
    axes.axvline(0, color=style.SOFT, lw=0.8)
    for place, row in enumerate(rows):
        low, high, colour = row["ci_low"], row["ci_high"], COLOURS[0]
        if low is not None:
            axes.plot([low, high], [place] * 2, "|-", color=colour, ms=6)
        clear = low is not None and not low <= 0 <= high
        axes.plot(row["effect"], place, "o", ms=7, mec=colour, mfc=colour if clear else style.PAPER)
    axes.set_yticks(range(len(rows)), [_name(row).replace(" (", "\n(", style.on_phone()) for row in rows])
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel="Points lost without it", title=style.label(control))
    axes.grid(axis="y", visible=False)
    caption = (
        f"The effect of each artifact at {rows[0]['inventory']}, with its 95% interval. "
        "A point is hollow unless its interval excludes 0."
    )
    return Chart(name, figure, caption)
