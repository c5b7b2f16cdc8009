"""Each task's score at each checkpoint, for environments that are sets of tasks or problems."""

from plasticity_analysis.report.blocks import Section, Text, Widget
from plasticity_analysis.report.study import Study

_LEAD = (
    "Each task's score at each checkpoint, from 0 to 1. Choose a score for its transcript and its grader's "
    "output. A forfeit is struck through, and ? had no reward. Change is a task's last score less its first; "
    "one task's change is often luck."
)


def tasks(study: Study) -> Section:
    shown = any(row.get("task") for row in study.rows("games"))
    return Section("tasks", "Tasks", [Text(_LEAD), Widget("tasks")] if shown else [])
