"""The report as one file that asks for nothing outside itself."""

from collections.abc import Callable, Sequence
from pathlib import Path

from plasticity_analysis.report.blocks import Section
from plasticity_analysis.report.layout import Page
from plasticity_analysis.report.study import Study


def write_report(study: Study, folder: Path, sections: Sequence[Callable[[Study], Section]] = ()) -> Path:
    """Writes `report.html` and `figures/` into the folder, and returns the page's path."""
    from plasticity_analysis.report.figures import draw  # The view's first pages do without matplotlib.

    (folder / "figures").mkdir(parents=True, exist_ok=True)
    shown, context = draw(study, folder / "figures", sections)
    with (folder / "report.html").open("w", encoding="utf-8") as file:
        file.writelines(Page(shown, study.scripts).pieces(**context))
    return folder / "report.html"
