"""A judge's labels, for the diagnosis section, and its engine's marks, for the viewer."""

from collections.abc import Callable
from itertools import count, takewhile

from plasticity.excerpts import shortened
from plasticity.games.interface import Mark
from plasticity.results.label_tables import decision_rows
from plasticity.store.diagnoses.records import DiagnosisRecord, judge_keys, judges_folder, record_key
from plasticity.store.diagnoses.stored import StoredDiagnosis
from plasticity.store.events import Annotated
from plasticity.store.objects import read_object
from plasticity.store.reader import StoredLineage
from plasticity.store.records import EpisodeKey
from plasticity_analysis.report import pack
from plasticity_analysis.reuse import CLASSES, OUTCOMES

ACCOUNT_CHARACTERS = 600

_SHOWN = ("game", "checkpoint", "split", "ply", "move", "relevant_artifacts", "used_artifacts")

ReviewedMarks = Callable[[EpisodeKey], list[tuple[int, Mark]] | None]
"""A game's marks with their plies, or None if no diagnosis has reviewed it."""


def reviewed_marks(lineage: StoredLineage) -> ReviewedMarks:
    """They are an engine's, so any judge's diagnosis will do. Only the one game's part of it is read."""
    store, name = lineage.store, lineage.keys.name
    judges = [
        judge_keys(name, key.split("/")[-1].partition(".")[0]) for key in store.keys(judges_folder(name))
    ]

    def marks(key: EpisodeKey) -> list[tuple[int, Mark]] | None:
        for keys in judges:
            for stored in takewhile(store.get, (record_key(keys, key, number) for number in count(1))):
                events = lineage.events_in(keys, key, read_object(store, stored, DiagnosisRecord).transcript)
                for rows in (each.rows for each in events if isinstance(each, Annotated)):
                    return [
                        (row["ply"], _mark(row["severity"], row["best"])) for row in rows if row["severity"]
                    ]
        return None

    return marks


def _mark(severity: str, best: str) -> Mark:
    detail = f"The diagnosis's engine prefers {best}."
    return Mark(severity, detail, "error" if severity == "blunder" else "doubt")


def pack_decisions(lineage: StoredLineage, diagnosis: StoredDiagnosis) -> str:
    """Every decision that is in some bar, with how often it counts in each."""
    return pack(
        [
            {name: row[name] for name in _SHOWN if row[name] != ""}
            | counts
            | ({"account": shortened(row["account"], ACCOUNT_CHARACTERS)} if row["account"] else {})
            for row in decision_rows(lineage, diagnosis)
            if (counts := {name: row[name] for name in (*OUTCOMES, *CLASSES) if row[name]})
        ]
    )
