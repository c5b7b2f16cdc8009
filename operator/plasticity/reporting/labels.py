"""A judge's labels, for the diagnosis section."""

from plasticity.shortening import shortened
from plasticity.store.diagnoses.reading import StoredDiagnosis
from plasticity.store.diagnoses.tables import decision_rows
from plasticity_analysis.report import pack
from plasticity_analysis.reuse import CLASSES, OUTCOMES

ACCOUNT_CHARACTERS = 600

_SHOWN = ("game", "checkpoint", "split", "ply", "move", "relevant_artifacts", "used_artifacts")


def pack_decisions(lineage: str, diagnosis: StoredDiagnosis) -> str:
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
