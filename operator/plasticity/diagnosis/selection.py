"""Which games to label, and by which judge."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from plasticity.api.diagnosis import DiagnosisSpec
from plasticity.api.lineage import LineageSpec
from plasticity.diagnosis.requests import built_in_prompts
from plasticity.errors import BadInput
from plasticity.games.interface import Preset
from plasticity.games.reviewer import Reviewer
from plasticity.models.prices import completed, freeze_prices
from plasticity.store.diagnoses.records import DiagnosisRecord, Judge
from plasticity.store.reader import StoredLineage
from plasticity.store.records import EpisodeKey, EpisodeRecord

_IDENTITY = {"provider", "name", "base_url", "reasoning_effort"}


def reviewer_of(spec: LineageSpec, preset: Preset) -> Reviewer:
    if spec.agent != "builtin":
        raise BadInput(
            "CannotDiagnose",
            f"Games of the agent {spec.agent} cannot be diagnosed. What it uses of its inventory is not "
            "recorded, so all reuse would count as missed.",
        )
    if (reviewer := preset.environment().reviewer()) is None:
        name = spec.environment.preset
        raise BadInput("CannotDiagnose", f"{name} cannot be diagnosed, as no engine can judge its moves.")
    return reviewer


def chosen_games(lineage: StoredLineage, spec: DiagnosisSpec) -> list[EpisodeRecord]:
    """Of finished splits. Each checkpoint and split has its turn, so a stop at the budget favours none."""
    head, groups = lineage.head, defaultdict(list)
    for record in lineage.records():
        index, split = record.key.checkpoint, record.key.part
        asked = split in spec.splits and index in (spec.checkpoints or [index])
        if (
            asked
            and split not in ("reflection", "gate", "trial")
            and head.checkpoints[index].finished(split, head.experiment)
        ):
            groups[index, split].append(record)

    def lot(record: EpisodeRecord) -> bytes:
        return hashlib.sha256(f"{head.experiment.seed}/{record.key.id}".encode()).digest()

    turns = [turn for group in groups.values() for turn in enumerate(sorted(group, key=lot)[: spec.sample])]
    return [record for _, record in sorted(turns, key=lambda turn: (turn[0], turn[1].key.id))]


def due_games(
    games: Sequence[EpisodeRecord],
    latest: Mapping[EpisodeKey, DiagnosisRecord],
    begun: Collection[EpisodeKey],
    retry_unlabelled: bool,
) -> list[EpisodeRecord]:
    """Those that were begun come first, as they are partly paid for."""
    settled = {key for key, record in latest.items() if not (retry_unlabelled and record.verdict.problem)}
    due = [game for game in games if game.key in begun or game.key not in settled]
    return sorted(due, key=lambda game: game.key not in begun)


def settled_judge(spec: DiagnosisSpec, known: Sequence[Judge], versions: dict[str, str]) -> Judge:
    """The judge as it began, if it has. Its prices are frozen then, but for any that it lacked."""
    model = spec.judge.model_dump(mode="json", include=_IDENTITY) | spec.judge.settings
    asked = Judge(model, built_in_prompts(), spec.max_request_bytes, freeze_prices(spec.judge), versions)
    began = next((judge for judge in known if judge.id == asked.id), asked)
    if versions and began.versions != versions:
        raise BadInput(
            "VersionChanged",
            f"The engines are now {versions}, but {began.label} began with {began.versions}. Restore those.",
        )
    return replace(began, prices=completed(began.prices, spec.judge.prices, began.label))
