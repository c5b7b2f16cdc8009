"""A Lineage's status and its Checkpoints', derived from what is observed. Nothing here does I/O."""

from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from msgspec import to_builtins

from plasticity.api.checkpoint import CheckpointStatus
from plasticity.api.status import EngineExit, LineageStatus, State
from plasticity.api.study_status import StudyStatus
from plasticity.kube.link import LINK_PORT
from plasticity.kube.operator.counts import totals
from plasticity.kube.operator.objects import (
    WAITING_FOR_TURN,
    Object,
    Problem,
    annotations_of,
    is_deleting,
    namespace_of,
    uid_of,
)
from plasticity.kube.operator.own_image import OWN_IMAGE
from plasticity.kube.operator.pod_plan import (
    MESSAGE_LENGTH,
    View,
    is_at_budget,
    is_at_ceiling,
    is_complete,
    timestamp,
)
from plasticity.kube.operator.pod_state import address_of, pinned_image, problem_of
from plasticity.kube.operator.settlements import how_to_settle
from plasticity.models.ledger import committed_usd, merge
from plasticity.protocol.gauge import curve_rows
from plasticity.protocol.progress import Progress
from plasticity.store.summary import Tally, learning_costs

UNLINKED_SECONDS = 90

Status = TypeVar("Status", LineageStatus, StudyStatus)

_COUNTS = {"spend_usd", "accounts_usd", "forecast_usd", "running", "totals"}
_HOLDS: dict[str, tuple[State, ...]] = {
    "Ready": ("Running", "Complete"),
    "Reconciling": ("Queued", "Starting", "Running", "Pausing"),
    "Stalled": ("Stalled",),
    "Paused": ("Suspended", "BudgetReached", "CeilingReached"),
    "Complete": ("Complete",),
}


class Standing(NamedTuple):
    state: State
    reason: str
    message: str


def suspension(*, busy: bool) -> Standing:
    if busy:
        return Standing("Pausing", "Pausing", "Waiting for the calls in flight to land.")
    return Standing("Suspended", "Suspended", "Set spec.suspend to false to go on.")


def standing(view: View, last: EngineExit | None, problem: Problem | None) -> Standing:
    """`problem` is what kept the operator from acting, if anything did."""
    engine, progress = view.engine, view.report and view.report.progress
    busy = engine is not None and (last is None or last.pod_uid != uid_of(engine))
    if last and is_complete(view, last):
        done = "finished and diagnosed" if view.spec.diagnosis else "finished"
        return Standing("Complete", "Complete", f"Checkpoints 0 to {last.rounds} are {done}.")
    if view.spec.suspend:
        return suspension(busy=busy)
    if last and is_at_budget(view, last):
        return Standing(
            "BudgetReached", "BudgetReached", last.message or "Raise spec.budget.maxUsd to go on."
        )
    if last and is_at_ceiling(view, last):
        message = (
            f"The next call could cost ${last.needed_usd:,.4f}, more than is left under the tenant's "
            f"ceiling. It goes on by itself next {view.settings.period}, or when the admin raises it."
        )
        if view.lost_usd:
            message += f" {how_to_settle(view.settings.namespace, namespace_of(view.lineage), view.lost_usd)}"
        return Standing("CeilingReached", "CeilingReached", message)

    problems = [found for found in (problem, *map(problem_of, view.needed_pods)) if found]
    if stall := next((found for found in problems if found.stalls), None):
        return Standing("Stalled", stall.reason, stall.message)
    if view.seconds_unlinked > UNLINKED_SECONDS:
        message = f"The operator cannot reach the engine pod on port {LINK_PORT}. Check the policies of both."
        return Standing("Stalled", "EngineUnreachable", message)
    if problem and problem.reason == WAITING_FOR_TURN and engine is None:
        return Standing("Queued", problem.reason, problem.message)
    if last and last.outcome == "stalled":
        advice = (
            "" if last.retry else " Another try could cost money: set spec.suspend and lift it to make one."
        )
        return Standing("Stalled", last.reason, last.message + advice)

    # Games go on while the operator is away, so a link that is not up yet is no news.
    unheard = view.report is None and view.status.state == "Running"
    running = busy and engine and not is_deleting(engine) and address_of(engine) and (progress or unheard)
    state: State = "Running" if running else "Starting"
    if problems:
        return Standing(state, problems[0].reason, problems[0].message)
    if running:
        if progress and progress.diagnosis:
            return Standing(state, "Diagnosing", progress.notice or "The judge is labelling games.")
        return Standing(state, "Running", (progress and progress.notice) or "Playing and reflecting.")
    return Standing(state, "Starting", "Starting the engine and checking that sandboxes are sealed.")


def restate(status: Status, now: Standing, generation: int, moment: datetime) -> Status:
    since: dict[tuple[str, str], str] = {
        (condition.type, condition.status): condition.last_transition_time for condition in status.conditions
    }
    conditions = [
        {
            "type": kind,
            "status": str(now.state in states),
            "reason": now.reason,
            "message": now.message[:MESSAGE_LENGTH] if kind == "Ready" or now.state in states else "",
            "observedGeneration": generation,
            "lastTransitionTime": since.get((kind, str(now.state in states)), timestamp(moment)),
        }
        for kind, states in _HOLDS.items()
    ]
    news = {"observedGeneration": generation, "state": now.state, "conditions": conditions}
    return status.model_validate(status.model_dump() | news)


def lineage_status(view: View, last: EngineExit | None, now: Standing) -> LineageStatus:
    progress = view.report and view.report.progress
    status = restate(view.status, now, view.generation, view.now).model_dump() | {"lastExit": last}
    if view.manifest.metadata.namespace in view.settings.tenants:
        status["storeAccess"] = view.settings.store
    if not view.status.started_at:
        status |= _to_freeze(view)
    if progress:
        status |= _figures(progress)
    if progress and view.report and view.engine:
        status["totals"] = totals(view.status.totals, uid_of(view.engine), progress, view.report.starts)
    # A new engine has no fit at first, and the last one's still holds.
    if progress and progress.plasticity:
        status["plasticity"] = to_builtins(progress.plasticity)
    if progress and (diagnosis := progress.diagnosis):
        counts = {name: getattr(diagnosis, name) for name in ("judge", "games", "labelled", "unlabelled")}
        status["diagnosis"] = counts | {"spendUsd": round(float(committed_usd(diagnosis.accounts)), 4)}
    if progress and view.spec.study and last and last.outcome == "complete":
        farewell = view.report and view.report.farewell
        status["curve"] = (farewell and farewell.curve) or curve_rows(progress)  # An older engine gives none.
    if now.state not in ("Running", "Pausing"):
        status["running"] = 0
    return LineageStatus.model_validate(status)


def only_counts_moved(old: LineageStatus, new: LineageStatus) -> bool:
    """Whether they differ, and only in what every call of a running lineage changes."""
    moved = {field for field, value in new if value != getattr(old, field)}
    return new.state == "Running" and bool(moved) and moved <= _COUNTS


def _to_freeze(view: View) -> Object:
    """Follows the chart's values until the lineage starts, so that a mistake in them can be put right."""
    images = view.status.images.model_dump() if view.status.images else {}
    usual = (pod for pod in view.sandboxes.values() if OWN_IMAGE not in annotations_of(pod))
    pods = [("engine", view.engine), *(("sandbox", pod) for pod in usual)]
    images |= {part: pinned_image(pod) for part, pod in pods if pod and address_of(pod)}
    return {
        "images": images or None,
        "store": view.settings.location_of(view.manifest.metadata.namespace or ""),
        "startedAt": timestamp(view.now) if view.report and view.report.progress else None,
    }


def _figures(progress: Progress) -> Object:
    costs = learning_costs(progress.checkpoints)
    scores: dict[str, Any] = {
        split: {"checkpoint": checkpoint.index, "score": tally.score, "learningCostUsd": float(cost.usd)}
        for checkpoint, cost in zip(progress.checkpoints, costs, strict=False)
        for split, tally in checkpoint.splits.items()
        if tally.games and progress.is_finished(checkpoint, split)
    }
    accounts = merge([progress.accounts, progress.diagnosis.accounts if progress.diagnosis else {}])
    unseen = scores.get("id" if progress.scale == "percent" else progress.main_split)
    return {
        "checkpoint": len(progress.checkpoints) - 1 if progress.checkpoints else None,
        "scores": scores,
        "heldOutScore": round(unseen["score"], 1) if unseen else None,
        "spendUsd": round(float(committed_usd(progress.accounts)), 4),
        "accountsUsd": {name: float(spend.usd) for name, spend in accounts.items()},
        "learningCostUsd": float(costs[-1].usd),
        "forecastUsd": None if progress.forecast_usd is None else round(float(progress.forecast_usd), 4),
        "running": progress.running,
    }


def checkpoint_statuses(progress: Progress) -> list[CheckpointStatus]:
    statuses = []
    for checkpoint, cost in zip(progress.checkpoints, learning_costs(progress.checkpoints), strict=False):
        splits = {
            split: _split_status(
                checkpoint.splits.get(split, Tally()), planned, progress.is_finished(checkpoint, split)
            )
            for split in progress.games
            if (planned := progress.planned(checkpoint.index, split))
        }
        played = all(progress.is_finished(checkpoint, split) for split in splits)
        reflected = checkpoint.index + 1 < len(progress.checkpoints) or checkpoint.index >= progress.rounds
        status = {
            "state": "Playing" if not played else "Complete" if reflected else "Reflecting",
            "inventory": checkpoint.inventory,
            "splits": splits,
            "learningCostUsd": float(cost.usd),
            "spendUsd": float(committed_usd(checkpoint.accounts)),
            "attempts": checkpoint.attempts,
            "rejections": checkpoint.rejections,
        }
        statuses.append(CheckpointStatus.model_validate(status))
    return statuses


def _split_status(tally: Tally, planned: int, is_finished: bool) -> Object:
    return {
        "planned": planned,
        "games": tally.games,
        "wins": tally.wins,
        "draws": tally.draws,
        "losses": tally.losses,
        "forfeits": sum(tally.forfeits.values()),
        "score": tally.score if tally.games and is_finished else None,
    }
