"""Each task's score at each checkpoint, for environments that are sets of tasks or problems."""

from plasticity_analysis.report.blocks import Section, Text, Widget
from plasticity_analysis.report.study import Row, Study, pack

_COLUMNS = ("id", "checkpoint", "split", "score", "forfeit", "task")
_LEAD = (
    "Each task's score at each checkpoint, from 0 to 1. Choose a score for its transcript and its grader's "
    "output. A forfeit is struck through, and ? had no reward. Change is a task's last score less its first; "
    "one task's change is often luck."
)


def tasks(study: Study) -> Section:
    games: dict[str, list[Row]] = {}
    for row in study.rows("games"):
        if row.get("task"):
            games.setdefault(row["lineage"], []).append({name: row[name] for name in _COLUMNS})
    packs = {f"tasks:{name}": pack({**study.lineage(name), "games": own}) for name, own in games.items()}
    return Section("tasks", "Tasks", [Text(_LEAD), Widget("tasks", packs)] if games else [])
