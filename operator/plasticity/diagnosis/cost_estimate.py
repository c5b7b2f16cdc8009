"""What a diagnosis will cost, from the sizes of its games and inventories. It runs no engine."""

import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import cache
from typing import Any

from msgspec import json

from plasticity.api.diagnosis import DiagnosisSpec
from plasticity.diagnosis.cases import artifact_records
from plasticity.diagnosis.selection import chosen_games, due_games, reviewer_of, settled_judge
from plasticity.diagnosis.stages import BATCH
from plasticity.errors import BadInput
from plasticity.models.interface import Usage
from plasticity.models.providers import output_limit
from plasticity.protocol.presets import preset_of
from plasticity.store.diagnoses.records import DiagnosisRecord, Judge
from plasticity.store.diagnoses.stored import StoredDiagnosis, read_judges
from plasticity.store.reader import StoredLineage
from plasticity.store.records import EpisodeKey, EpisodeRecord, GameResult

# Assumptions, which give way to the judge's own bill once it has labelled a few games.
BYTES_PER_TOKEN = 3
PROMPT_BYTES = 2500
REVIEW_BYTES, CONDUCT_BYTES = 700, 800
FAILING_SHARE = 0.25
THINKING_TOKENS = 2000
TOKENS_PER_FAILURE, TOKENS_PER_CLAIM = 100, 15
CALIBRATION_GAMES = 3


def estimate_row(
    lineage: StoredLineage, spec: DiagnosisSpec, retry_unlabelled: bool
) -> tuple[dict[str, Any], str]:
    """For the games that are left. With it come the lineage's other judges."""
    reviewer_of(lineage.head.experiment.spec, preset_of(lineage))
    if not (games := chosen_games(lineage, spec)):
        raise BadInput(
            "NoGames", f"{lineage.keys.name} has no finished split among those that were asked for."
        )
    known = read_judges(lineage)
    judge = settled_judge(spec, known, {})
    stored = StoredDiagnosis.read(lineage, judge)
    due = due_games(games, stored.latest(), stored.unfinished, retry_unlabelled)
    row = {"lineage": lineage.keys.name, "judge": judge.label, "games": len(due)}
    row |= _estimate(lineage, judge, stored.latest(), due, output_limit(spec.judge))
    return row, ", ".join(other.label for other in known if other.id != judge.id)


def _estimate(
    lineage: StoredLineage,
    judge: Judge,
    latest: Mapping[EpisodeKey, DiagnosisRecord],
    games: Sequence[EpisodeRecord],
    max_output: int,
) -> dict[str, Any]:
    @cache
    def library(digest: str) -> tuple[int, int]:
        records = artifact_records(lineage.inventory(digest))
        return len(records["artifacts"]), len(json.encode(records))

    def calls(record: EpisodeRecord) -> list[Decimal]:
        assert isinstance(record.result, GameResult)
        tasks = _tasks(math.ceil(len(record.result.moves) / 2), *library(record.result.inventory))
        usages = [
            Usage(
                input=min(PROMPT_BYTES + size, judge.max_request_bytes) // BYTES_PER_TOKEN + draft,
                output=min(THINKING_TOKENS + answer, max_output),
            )
            for size, answer in tasks
            for draft in (0, answer)
        ]
        return list(map(judge.prices.cost, usages))

    ahead = [price for game in games for price in calls(game)]
    usd, basis = sum(ahead, Decimal(0)), "the sizes of the games and inventories"
    done = {key: record for key, record in latest.items() if record.verdict.decisions}
    expected = sum(price for game in lineage.records() if game.key in done for price in calls(game))
    if len(done) >= CALIBRATION_GAMES and expected:
        billed = sum(
            line.usd for each in done.values() for line in each.ledger if line.booking == "confirmed"
        )
        usd, basis = usd * billed / expected, f"this judge's bill for {len(done):,} games"
    return {"calls": len(ahead), "estimate_usd": round(usd, 6), "basis": basis}


def _tasks(decisions: int, artifacts: int, library_bytes: int) -> list[tuple[int, int]]:
    """The bytes of each task's records, and the tokens of its answer."""
    failures = math.ceil(decisions * FAILING_SHARE)
    tasks = [(decisions * REVIEW_BYTES, failures * TOKENS_PER_FAILURE)] if decisions else []
    if artifacts and decisions:
        rows = [failures, *(min(BATCH, decisions - start) for start in range(0, decisions, BATCH))]
        each = REVIEW_BYTES + CONDUCT_BYTES
        tasks += [(library_bytes + count * each, count * artifacts * TOKENS_PER_CLAIM) for count in rows]
    return tasks
