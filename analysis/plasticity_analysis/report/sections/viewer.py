"""Every finished game and reflection, to step through."""

from plasticity_analysis.report.blocks import GAMES, Section
from plasticity_analysis.report.study import Study


def games(study: Study) -> Section:
    return GAMES if study.rows("games") else Section(GAMES.name, GAMES.title, [])
