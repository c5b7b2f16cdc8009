"""Every finished game, to step through."""

from plasticity_analysis.report.blocks import Section, Text, Widget
from plasticity_analysis.report.study import Study


def games(study: Study) -> Section:
    lead = Text("Choose a game by its result. A forfeit is struck through.")
    return Section("games", "Games", [lead, Widget("viewer")] if study.rows("games") else [])
