"""A judge's labels as rows of counts, and the rates that they pool to."""

from collections.abc import Iterator, Sequence

from plasticity.api.splits import SPLITS
from plasticity.errors import BadInput
from plasticity.results.tables import Row, identity, result_rows
from plasticity.store.diagnoses.records import DecisionLabel, DiagnosisRecord
from plasticity.store.diagnoses.stored import StoredDiagnosis, chosen_diagnosis
from plasticity.store.reader import StoredLineage
from plasticity_analysis import Grouping, coverage_in_words, reuse_against_gain, reuse_rates

Diagnosed = Sequence[tuple[StoredLineage, StoredDiagnosis]]


def diagnosis_of(lineage: StoredLineage, judges: Sequence[str]) -> StoredDiagnosis:
    if (diagnosis := chosen_diagnosis(lineage, judges)) is None:
        name = lineage.keys.name
        raise BadInput("NotDiagnosed", f"{name} has no labels yet. Run `plasticity diagnose {name}` first.")
    return diagnosis


def rate_rows(diagnosed: Diagnosed, by: Grouping, pool: Sequence[str]) -> tuple[list[Row], list[str]]:
    """With the sentences that must be shown beside them."""
    games = [row for each in diagnosed for row in game_rows(*each)]
    results = [row for lineage, _ in diagnosed for row in result_rows(lineage)]
    whole = by == "lineage" and not pool
    rows = reuse_against_gain(games, results) if whole else reuse_rates(games, by=by, pool=pool)
    owners = {lineage.keys.name: identity(lineage.head.experiment) for lineage, _ in diagnosed}
    return [row | owners[row["lineage"]] for row in rows], coverage_in_words(games, results)


def game_rows(lineage: StoredLineage, diagnosis: StoredDiagnosis) -> list[Row]:
    """An unlabelled game has a row too, with no decisions."""
    rows = []
    for place, record in _placed(lineage, diagnosis):
        verdict = record.verdict
        rows.append(
            place
            | {"labelled": int(verdict.problem is None), "unlabelled": int(verdict.problem is not None)}
            | _counts(verdict.decisions)
            | {"rejected_replies": verdict.rejected_replies, "cut_requests": verdict.cut_requests}
            | {"problem": verdict.problem}
        )
    return rows


def decision_rows(lineage: StoredLineage, diagnosis: StoredDiagnosis) -> list[Row]:
    return [
        place
        | {"ply": label.ply, "move": label.move}
        | _counts([label])
        | {"relevant_artifacts": " ".join(label.relevant), "used_artifacts": " ".join(label.used)}
        | {"account": " ".join(f"[{f.kind}] {f.name}: {f.description}" for f in label.failures)}
        for place, record in _placed(lineage, diagnosis)
        for label in record.verdict.decisions
    ]


def _placed(lineage: StoredLineage, diagnosis: StoredDiagnosis) -> Iterator[tuple[Row, DiagnosisRecord]]:
    latest = diagnosis.latest()
    owner = identity(lineage.head.experiment)
    owner |= {"labelled_by": diagnosis.judge.label, "forked": int(diagnosis.forked)}
    for key in sorted(latest, key=lambda key: (key.checkpoint, SPLITS.index(key.part), key.number)):
        yield owner | {"game": key.id, "checkpoint": key.checkpoint, "split": key.part}, latest[key]


def _counts(labels: Sequence[DecisionLabel]) -> dict[str, int]:
    """A relevant decision has one of the three outcomes, and each failure one of the three classes."""
    kinds = [failure.kind for label in labels for failure in label.failures]
    failed = [bool(label.failures) for label in labels if label.used]
    return {
        "decisions": len(labels),
        "successful_reuse": failed.count(False),
        "reuse_with_failure": failed.count(True),
        "missed_reuse": sum(1 for label in labels if label.relevant and not label.used),
        "f_absent": kinds.count("absent"),
        "f_missed": kinds.count("missed"),
        "f_used": kinds.count("used"),
        "overruled": sum(label.overruled for label in labels),
    }
