"""A Study's answer: which arm learns more, and the curves behind it."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from plasticity_analysis.curve import Floats
from plasticity_analysis.looks import student_quantile
from plasticity_analysis.mean_gain import common_spend
from plasticity_analysis.members import members_of
from plasticity_analysis.report import style
from plasticity_analysis.report.blocks import LINEAGE, Answer, Block, Chart, Column, Section, Table, Text
from plasticity_analysis.report.sections.curves import cost_axis, score_axis
from plasticity_analysis.report.study import Row, Study
from plasticity_analysis.series import Series
from plasticity_analysis.verdicts import Contrast

_SCORE_COLUMNS = (
    LINEAGE,
    Column("against", "Against"),
    Column("score", "Score", "{:,.1f}"),
    Column("against_score", "The control's", "{:,.1f}"),
    Column("difference", "Difference", "{:+,.1f}"),
    Column("interval", "95% interval", "{}"),
    Column("games", "Games", "{:,}"),
)


def verdict(study: Study) -> Section:
    blocks: list[Block] = []
    for name, found in study.contrasts.items():
        blocks += [Answer(each.sentence) for each in found]
        members = [each for each in study.rows("lineages", study=name) if each["rounds"]]
        for place in dict.fromkeys(each["study_environment"] for each in members):
            own = [each for each in members if each["study_environment"] == place]
            blocks += _curves(study, own, [each for each in found if each.environment == place])
        blocks += map(Text, dict.fromkeys(note for each in found for note in each.notes))
    if rows := study.rows("scores"):
        caption = (
            "These arms never reflect, so each is set against the control by its score on the same games."
        )
        blocks.append(Table(style.with_signed_interval(rows), _SCORE_COLUMNS, caption))
    return Section("verdict", "Verdict", blocks)


def across_replicates(arm: Sequence[Series], along: Floats) -> tuple[Floats, Floats | None]:
    """The mean score at each cost, and its 95% interval's reach. Lines join checkpoints, as in mean gain."""
    scores = np.array([np.interp(along, each.cost, each.score) for each in arm])
    if (count := len(arm)) < 2:
        return scores[0], None
    return scores.mean(axis=0), student_quantile(count - 1, 0.05) * scores.std(axis=0, ddof=1) / count**0.5


def _curves(study: Study, lineages: Sequence[Row], found: Sequence[Contrast]) -> Iterator[Chart]:
    unit, first = found[0].unit if found else "usd", lineages[0]
    results = [row for each in lineages for row in study.rows("results", lineage=each["lineage"])]
    begun = [each for each in members_of(results, None, unit) if len(each.series.cost) > 1]
    gains = {name for each in found for name in each.gains}
    arms: dict[str, list[Series]] = {}
    for member in begun:
        counted = member.series.lineage in gains
        if counted or not any(each.arm == member.arm and each.series.lineage in gains for each in begun):
            arms.setdefault(member.arm, []).append(member.series)
    if not arms:
        return
    drawn = [study.lineage(arm[0].lineage) for arm in arms.values()]
    spent = [each for each in found if each.spend]
    figure, (axes, *beside) = style.panels(1 + bool(spent), 3.6, sharey=False, widths=(5, 3))
    for lineage, arm in zip(drawn, arms.values(), strict=True):
        _draw_arm(axes, arm, style.pen(study, lineage)["color"])
    cost_axis(axes, unit, [arm[0].cost for arm in arms.values()])
    score_axis(axes, first)
    axes.set_title(first["study_environment"])
    split = style.SPLIT_TITLES[begun[0].series.split or "id"]
    counts = ", ".join(f"{len(arm)} of {name}" for name, arm in arms.items())
    caption = (
        f"{split} score against learning cost. A thick line is an arm's mean, its band is the 95% interval "
        f"across replicates at that cost, and thin lines are the replicates ({counts})."
    )
    if spent:
        for spend in {each.spend or 0 for each in spent}:
            axes.axvline(spend, color=style.SOFT, ls="--", lw=0.8)
        _draw_gains(beside[0], study, spent)
        caption += (
            " Mean gain is the score above checkpoint 0, averaged over cost up to the dashed line. A point "
            "is one replicate's, and a bar is the arm's. The verdict rests on these, not on the bands."
        )
    style.add_legend(figure, study, drawn, markers=False)
    yield Chart(f"arms-{first['study']}-{first['study_environment']}", figure, caption)


def _draw_arm(axes: Axes, arm: Sequence[Series], colour: str) -> None:
    end = common_spend(arm)
    corners = [cost for each in arm for cost in each.cost if cost < end]
    along = np.unique([*corners, *np.linspace(0, end, 60)])
    mean, reach = across_replicates(arm, along)
    if reach is not None:
        limits = (0, 100) if arm[0].scale == "percent" else (-np.inf, np.inf)
        low, high = (mean - reach).clip(*limits), (mean + reach).clip(*limits)
        axes.fill_between(along, low, high, color=colour, alpha=0.16, lw=0)
    for each in arm:
        axes.plot(each.cost, each.score, color=colour, alpha=0.35, lw=0.6)
    axes.plot(along, mean, color=colour, lw=2.4)


def _draw_gains(axes: Axes, study: Study, found: Sequence[Contrast]) -> None:
    """Each arm is compared over a spend of its own, so the control is drawn beside each."""
    ticks = {}
    for pair, contrast in enumerate(found):
        for side, arm in enumerate((contrast.against, contrast.arm)):
            own = {name: gain for name, gain in contrast.gains.items() if study.lineage(name)["arm"] == arm}
            pen, place = style.pen(study, study.lineage(next(iter(own)))), 2.5 * pair + side
            axes.bar(place, np.mean([*own.values()]), 0.7, color=pen["color"], alpha=0.3)
            spread = np.linspace(-0.25, 0.25, len(own) + 2)[1:-1]
            axes.plot(place + spread, [*own.values()], ls="", ms=5, **pen)
            ticks[place] = style.brief(arm, 20)
    axes.set_xticks([*ticks], [*ticks.values()], rotation=90 if len(found) > 1 else 0)
    axes.axhline(0, color=style.SOFT, lw=0.8)
    axes.set(title="Mean gain", ylabel="Points")
    axes.grid(axis="x", visible=False)
