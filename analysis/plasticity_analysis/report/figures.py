"""Makes a study's sections, and turns their figures into files and markup."""

import hashlib
import html
import io
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import matplotlib
from markupsafe import Markup, escape
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from plasticity_analysis.report.blocks import Chart, Section, Widget
from plasticity_analysis.report.sections import SECTIONS, differences
from plasticity_analysis.report.study import Study
from plasticity_analysis.report.style import PHONE_STYLE, STYLE


def draw(
    study: Study, folder: Path | None = None, sections: Sequence[Callable[[Study], Section]] = ()
) -> tuple[list[Section], dict[str, Any]]:
    """The sections that have blocks, and what else their page needs. A folder gets each figure's files."""
    sections = sections or SECTIONS
    with matplotlib.rc_context(STYLE):
        shown = [section for make in sections if (section := make(study)).blocks]
        pictures = _pictures(shown, folder)
    with matplotlib.rc_context(PHONE_STYLE):
        narrow = _pictures([make(study) for make in sections], None)
    widgets = [block for section in shown for block in section.blocks if isinstance(block, Widget)]
    return shown, {
        "packs": {**study.packs, **{name: data for each in widgets for name, data in each.packs.items()}},
        "study": study,
        "title": ", ".join(study.names(study.lineages, "study")),
        "names": [lineage["lineage"] for lineage in study.lineages],
        "pictures": pictures,
        "narrow": narrow,
        "cautions": [*differences.cautions(study), *study.cautions],
    }


def _pictures(sections: Sequence[Section], folder: Path | None) -> dict[str, Markup]:
    charts = [block for section in sections for block in section.blocks if isinstance(block, Chart)]
    for each in charts:
        _lay_out(each.figure)
    return {
        each.name: _inline(
            each.figure, _save(each.figure, folder, _file_stem(each.name)) if folder else _svg(each.figure)
        )
        for each in charts
    }


def _lay_out(figure: Figure) -> None:
    """Once. Left to itself, matplotlib would lay a figure out twice, and draw it twice, for each file."""
    if engine := figure.get_layout_engine():
        FigureCanvasAgg(figure)
        engine.execute(figure)
        figure.set_layout_engine(None)


def _file_stem(name: str) -> str:
    """An environment's name can hold any text, such as a path among its options."""
    plain = re.sub(r"[^\w.-]+", "-", name, flags=re.ASCII)[:100]
    return name if plain == name else f"{plain.rstrip('-')}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def _save(figure: Figure, folder: Path, name: str) -> str:
    """Returns the SVG."""
    figure.savefig(folder / f"{name}.png", dpi=200)
    figure.savefig(folder / f"{name}.pdf", metadata={"CreationDate": None})
    (folder / f"{name}.svg").write_text(svg := _svg(figure), encoding="utf-8")
    return svg


def _svg(figure: Figure) -> str:
    drawn = io.StringIO()
    figure.savefig(drawn, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return drawn.getvalue()


def _inline(figure: Figure, svg: str) -> Markup:
    """Each link opens in the page, and has its bar's label for a name."""
    names = {bar.get_url(): str(bar.get_label()) for axes in figure.axes for bar in axes.patches}

    def named(link: re.Match[str]) -> str:
        name = "".join(filter(str.isprintable, names.get(html.unescape(link[1]), "_")))
        return f'<a href="{link[1]}" aria-label="{escape("Open" if name.startswith("_") else name)}">'

    return Markup(re.sub(r'<a xlink:href="([^"]*)"[^>]*>', named, svg[svg.index("<svg") :]))
