"""Rates of reuse and failure from model-labelled counts. Counts are always pooled before any division."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import Any, Literal, get_args

from plasticity_analysis.curve import curves
from plasticity_analysis.errors import AnalysisError
from plasticity_analysis.gains import LATE, early_to_late_gain
from plasticity_analysis.tables import Table, rows_of

Grouping = Literal["lineage", "checkpoint", "phase", "cumulative"]

OUTCOMES = ("successful_reuse", "reuse_with_failure", "missed_reuse")
"""Each relevant decision has exactly one."""
CLASSES = ("f_absent", "f_missed", "f_used")
"""Each failure has exactly one."""
PHASE_CHECKPOINTS = 5

_COUNTS = ("decisions", *OUTCOMES, *CLASSES)
_OPTIONAL = ("labelled", "unlabelled", "overruled")
_QUALITY = ("rejected_replies", "cut_requests")


def reuse_rates(
    table: Table, *, by: Grouping = "lineage", pool: Collection[str] = ()
) -> list[dict[str, Any]]:
    """Rows for each lineage and split, or for the splits in `pool` together.

    Checkpoint 0 has no artifacts, so it appears only by checkpoint, unless its rows are `forked`.
    A rate of nothing is None.
    """
    if by not in get_args(Grouping):
        raise AnalysisError(f"by is {by!r}, not one of {', '.join(get_args(Grouping))}")
    rows = []
    for (lineage, judge, split), counts in _counted(table, pool).items():
        for first, last in _spans(counts, by):
            pooled = sum((each for index, each in counts.items() if first <= index <= last), Counter[str]())
            place = {"lineage": lineage, "labelled_by": judge, "split": split}
            span = {"checkpoints": f"{first}" if first == last else f"{first}-{last}"}
            rows.append(place | span | {"first_checkpoint": first, "last_checkpoint": last} | _rates(pooled))
    return rows


def reuse_against_gain(table: Table, results: Table) -> list[dict[str, Any]]:
    """`reuse_rates` by lineage, with each split's `gain` from checkpoint 0 to the last five.

    Up to five rounds, the late checkpoints are all but checkpoint 0.
    """
    scores = [row.cells for row in rows_of(results)]
    rows = reuse_rates(table)
    for row in rows:
        own = [each for each in scores if (each["lineage"], each["split"]) == (row["lineage"], row["split"])]
        found = [
            curve for curve in (curves(own, split=row["split"]) if own else []) if 0 in curve.checkpoints
        ]
        row["gain"] = early_to_late_gain(found[0], late=found[0].checkpoints[1:][-LATE:]) if found else None
    return rows


def coverage_in_words(table: Table, results: Table) -> list[str]:
    """What must be said beside the rates of a table with a row for each game."""
    played: Counter[str] = Counter()
    for row in rows_of(results):
        played[row.required("lineage")] += row.whole("games")
    totals: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for row in rows_of(table):
        counts = {name: row.whole(name) for name in (*_OPTIONAL, *_QUALITY)}
        totals[row.required("lineage"), row.required("labelled_by")].update(counts)
    sentences = [
        f"{lineage}: {n['labelled']:,} of {played[lineage]:,} games are model-labelled, "
        f"by {judge}. Tried but left unlabelled: {n['unlabelled']:,}. Claims of use overruled by the "
        f"execution evidence: {n['overruled']:,}. Replies rejected: {n['rejected_replies']:,}. "
        f"Requests cut to size: {n['cut_requests']:,}."
        for (lineage, judge), n in totals.items()
    ]
    if len({judge for _, judge in totals}) > 1:
        sentences.append(
            "The judges or their prompts differ, so these lineages' rates are not like for like."
        )
    return sentences


def _counted(table: Table, pool: Collection[str]) -> dict[tuple[str, str, str], dict[int, Counter[str]]]:
    groups: dict[tuple[str, str, str], dict[int, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    judges: dict[str, str] = {}
    for row in rows_of(table):
        lineage, judge, split = row.required("lineage"), row.text("labelled_by"), row.required("split")
        if judges.setdefault(lineage, judge) != judge:
            raise row.fault(f"{lineage} has labels by both {judges[lineage]} and {judge}. Keep one judge's")
        counts = {name: row.whole(name) for name in (*_COUNTS, *filter(row.text, (*_OPTIONAL, "forked")))}
        if sum(counts[name] for name in OUTCOMES) > counts["decisions"]:
            raise row.fault("it has more outcomes than decisions, but each decision counts once")
        if not pool or split in pool:
            groups[lineage, judge, "+".join(pool) or split][row.whole("checkpoint")].update(counts)
    return groups


def _spans(checkpoints: Mapping[int, Counter[str]], by: Grouping) -> Iterator[tuple[int, int]]:
    later = sorted(index for index, counts in checkpoints.items() if index or counts["forked"])
    if by == "checkpoint":
        yield from ((index, index) for index in sorted(checkpoints))
    elif by == "cumulative":
        yield from ((later[0], index) for index in later)
    elif by == "phase":
        yield from [(0, 0)] if 0 in later else []
        for first in sorted({index - (index - 1) % PHASE_CHECKPOINTS for index in later if index}):
            yield first, min(first + PHASE_CHECKPOINTS - 1, later[-1])
    elif later:
        yield later[0], later[-1]


def _rates(counts: Mapping[str, int]) -> dict[str, Any]:
    def share(part: int, whole: int) -> float | None:
        return part / whole if whole else None

    relevant, failures = (sum(counts[name] for name in names) for names in (OUTCOMES, CLASSES))
    reused = relevant - counts["missed_reuse"]
    return {
        **{name: counts[name] for name in (*_OPTIONAL, *_COUNTS)},
        "relevant": relevant,
        "failures": failures,
        "reuse_rate": share(reused, relevant),
        **{f"{name}_share": share(counts[name], relevant) for name in OUTCOMES},
        "success_when_used": share(counts["successful_reuse"], reused),
        "failures_per_relevant": share(failures, relevant),
        **{f"{name}_share": share(counts[name], failures) for name in CLASSES},
    }
