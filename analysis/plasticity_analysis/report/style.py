"""The look that all figures share."""

from collections.abc import Callable, Mapping, Sequence
from math import ceil
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from plasticity_analysis.report.blocks import COLOURS, inherited
from plasticity_analysis.report.study import Row, Study

WIDTH, PHONE_WIDTH = 9.0, 3.9
"""In inches. Each figure is drawn at both, so that its text is never shrunk to fit."""
# For the parts of a bar, which must not be taken for arms.
_PART_COLOURS = ("#5e4fa2", "#b2abd2", "#8c8c8c", "#b8a038", "#882255", "#c7c7c7", "#4d4d7d")
INK, SOFT, PAPER = "#222222", "#666666", "#ffffff"
_MARKERS = "osD^vPX"
SPLIT_TITLES = {"train": "Training", "id": "Held-out", "ood": "Held-out, harder"}
STYLE: dict[Any, Any] = {
    "figure.figsize": (WIDTH, 3.3),
    "font.size": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#666666",
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e9e9e9",
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "lines.markersize": 3.5,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "plasticity",
}
# With a salt of its own, since a hidden drawing's ids would capture the other's.
PHONE_STYLE: dict[Any, Any] = STYLE | {"figure.figsize": (PHONE_WIDTH, 3.3), "svg.hashsalt": "phone"}


def on_phone() -> bool:
    return bool(rcParams["figure.figsize"][0] == PHONE_WIDTH)


def blank_figure(height: float) -> Figure:
    return Figure((PHONE_WIDTH if on_phone() else WIDTH, height), layout="constrained")


def panels(
    count: int, height: float = 3.3, *, sharey: bool = True, widths: Sequence[int] = ()
) -> tuple[Figure, list[Axes]]:
    """Side by side, or on a phone one below another."""
    if on_phone():
        figure = blank_figure(0.85 * height * count)
        return figure, list(figure.subplots(count, 1, sharey=sharey, squeeze=False)[:, 0])
    figure, ratios = blank_figure(height), widths[:count] or None
    return figure, list(figure.subplots(1, count, sharey=sharey, squeeze=False, width_ratios=ratios)[0])


def _series(lineage: Row) -> tuple[str, ...]:
    return (lineage["study"], lineage["arm"]) if lineage.get("arm") else (lineage["lineage"],)


def pen(study: Study, lineage: Row) -> dict[str, Any]:
    """A lineage keeps its colour and marker in every figure. In a Study they are its arm's."""
    place = list(dict.fromkeys(map(_series, study.lineages))).index(_series(lineage))
    # A marker on the edge stays whole. An unclipped line with no points would upset the layout.
    whole = {"clip_on": False, "in_layout": False}
    return {"color": COLOURS[place % len(COLOURS)], "marker": _MARKERS[place % len(_MARKERS)], **whole}


def label(lineage: Row, *, as_arm: bool = False) -> str:
    """A figure travels without its page, so it says itself when an agent is no language model, or a fork."""
    model = "scripted baseline" if lineage["baseline"] else lineage["model"]
    fork = f"; inherited cost {inherited(lineage)}" if lineage.get("origin") else ""
    text = f"{brief(_series(lineage)[-1] if as_arm else lineage['lineage'])} ({brief(model)}{fork})"
    return fill(text, 44 if as_arm else 24, break_on_hyphens=False) if on_phone() else text


def rate(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def span(low: float | None, high: float | None, form: Callable[[float], str] = rate) -> str | None:
    return None if low is None or high is None else f"{form(low)} to {form(high)}"


def with_signed_interval(rows: Sequence[Row]) -> list[Row]:
    return [{**row, "interval": span(row["ci_low"], row["ci_high"], "{:+,.1f}".format)} for row in rows]


def add_legend(
    figure: Figure,
    study: Study,
    lineages: Sequence[Row],
    line: Callable[[Row], str] = lambda _: "-",
    *,
    markers: bool = True,
) -> None:
    """`line` gives the style of a lineage's line, or nothing if none is drawn. An arm has one entry."""
    entries: dict[object, Line2D] = {}
    for lineage in sorted(lineages, key=lambda each: ("-", ":", "").index(line(each))):
        look: dict[str, Any] = (
            pen(study, lineage) | {"ls": line(lineage)} | ({} if markers else {"marker": ""})
        )
        entries.setdefault(_series(lineage), Line2D([], [], label=label(lineage, as_arm=True), **look))
    handles = [entries[each] for each in dict.fromkeys(map(_series, lineages))]
    longest = max(len(str(each.get_label())) for each in handles)
    columns = 1 if on_phone() or longest > 66 else 2 if longest > 38 else 3
    figure.legend(handles=handles, loc="outside lower center", ncols=columns)
    figure.set_figheight(figure.get_figheight() + 0.2 * (len(handles) // columns))


def link(bars: BarContainer, url: str, name: str) -> BarContainer:
    """`name` is what a screen reader says."""
    for bar in bars:
        bar.set(url=url, label=name)
    return bars


def checkpoint_axis(axes: Axes) -> None:
    axes.set_xlabel("Checkpoint")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))


def percent_axis(axes: Axes) -> None:
    axes.set(ylabel="Score (%)", ylim=(-3, 103))


def points_axis(axes: Axes, title: str) -> None:
    axes.set_ylabel(title)
    axes.set_ylim(bottom=min(0, axes.dataLim.ymin))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))


def log_points_axis(shared: Sequence[Axes], title: str) -> None:
    """Linear below 10, since a game can score nothing."""
    axes, ends = shared[0], np.clip([each.dataLim.intervaly for each in shared], 1, None)
    axes.set_yscale("symlog", linthresh=10, linscale=0.3)
    low, high = np.log10([ends.min(), ends.max()])
    axes.set(ylabel=f"{title}, log scale", ylim=(10 ** np.floor(low) * (low >= 1), 10 ** np.floor(high + 1)))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))


def bar_panels(lineages: Sequence[Row], count: int = 1, margin: float = 1.1) -> tuple[Figure, list[Axes]]:
    """Panels with a row for each lineage, the first on top."""
    lines = max(label(lineage).count("\n") + 1 for lineage in lineages)
    figure, axes = panels(count, margin + (0.1 + 0.2 * lines) * len(lineages))
    axes[0].set_yticks(range(len(lineages)), [label(lineage) for lineage in lineages])
    axes[0].set_ylim(len(lineages) - 0.4, -0.6)
    for each in axes:
        each.grid(axis="y", visible=False)
        each.tick_params(axis="y", length=0)
    return figure, axes


def stacked_bars(lineages: Sequence[Row], parts: Mapping[str, Sequence[float]], title: str) -> Figure:
    """Each part has a value for each lineage."""
    columns = 2 if on_phone() else 5
    figure, (axes,) = bar_panels(lineages, margin=0.9 + 0.27 * ceil(len(parts) / columns))
    left = [0.0] * len(lineages)
    for place, (name, values) in enumerate(parts.items()):
        if any(values):
            colour = _PART_COLOURS[place % len(_PART_COLOURS)]
            again: dict[str, Any] = (
                {"hatch": "///", "hatchcolor": PAPER} if place >= len(_PART_COLOURS) else {}
            )
            axes.barh(range(len(left)), values, 0.62, left, label=name, color=colour, **again)
            left = [start + value for start, value in zip(left, values, strict=True)]
    axes.set(xlabel=title, xlim=(0, 1.03 * max(left)))
    figure.legend(loc="outside upper right", ncols=columns)
    return figure


def brief(name: str, most: int = 30) -> str:
    name = "".join(filter(str.isprintable, name))
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"
