"""The report: one HTML file, and its figures, from tables."""

from plasticity_analysis.report.study import Study, game_link, pack
from plasticity_analysis.report.writing import write_report

__all__ = ["Study", "game_link", "pack", "write_report"]
