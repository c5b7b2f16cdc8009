"""Which pods a lineage should have, and what its engine should be told. Nothing here does I/O."""

from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal

from plasticity.api.lineage import Lineage, LineageSpec
from plasticity.api.status import EngineExit, LineageStatus
from plasticity.errors import BadInput
from plasticity.kube.link import Ended, Funds, Grant, Orders, Pending, PodState, Report, Want
from plasticity.kube.operator.objects import WAITING_FOR_TURN, Object, Problem, is_deleting, name_of, uid_of
from plasticity.kube.operator.permits import permitted_account
from plasticity.kube.operator.pod_state import (
    address_of,
    ending_of,
    is_unschedulable,
    pinned_image,
    problem_of,
)
from plasticity.kube.operator.pods import Blueprints
from plasticity.kube.operator.settings import Settings

FIRST_RETRY_SECONDS = 5
LONGEST_RETRY_SECONDS = 300
MESSAGE_LENGTH = 2000


@dataclass(frozen=True)
class View:
    """All that is known of one lineage at one moment."""

    lineage: Object
    manifest: Lineage
    status: LineageStatus
    settings: Settings
    now: datetime
    engine: Object | None = None
    sandboxes: dict[str, Object] = field(default_factory=dict)
    report: Report | None = None
    """From that engine pod, while the link to it is up."""
    seconds_unlinked: float = 0
    room_usd: float = 0
    """What its tenant has left to grant."""
    lost_usd: Decimal = Decimal(0)
    """What counts against its tenant without being confirmed."""

    @property
    def spec(self) -> LineageSpec:
        return self.manifest.spec

    @property
    def blueprints(self) -> Blueprints:
        return Blueprints(self.lineage, self.spec, self.status, self.settings)

    @property
    def spares(self) -> set[str]:
        return set(self.report.spares) if self.report else set()

    @property
    def needed_pods(self) -> list[Object]:
        """All but the spares, and those that are on their way out."""
        spares = self.spares
        pods = [self.engine, *(pod for name, pod in self.sandboxes.items() if name not in spares)]
        return [pod for pod in pods if pod and not is_deleting(pod)]

    @property
    def unplaced(self) -> list[Object]:
        """The sandboxes that are needed, and that no node has room for."""
        return [pod for pod in self.needed_pods if pod is not self.engine and is_unschedulable(pod)]

    @property
    def generation(self) -> int:
        return int(self.lineage["metadata"]["generation"])


@dataclass(frozen=True)
class Plan:
    create_engine: bool
    delete_engine: bool
    create_sandboxes: dict[str, Want]
    delete_sandboxes: list[Object]
    create_spares: dict[str, Want] = field(default_factory=dict)


def timestamp(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def last_exit(view: View) -> EngineExit | None:
    known, engine, report = view.status.last_exit, view.engine, view.report
    if engine is None or (known and known.pod_uid == uid_of(engine)):
        return known
    again = known and known.outcome == "stalled" and known.generation == view.generation
    facts = {
        "podUid": uid_of(engine),
        "at": timestamp(view.now),
        "tries": known.tries + 1 if again and known else 1,
    }
    if report and (farewell := report.farewell):
        progress = report.progress
        return EngineExit.model_validate(
            facts
            | {
                "generation": farewell.generation,
                "outcome": farewell.outcome,
                "reason": farewell.reason or farewell.outcome.title(),
                "message": farewell.message[:MESSAGE_LENGTH],
                "rounds": len(progress.checkpoints) - 1
                if progress and farewell.outcome == "complete"
                else None,
                "diagnosed": farewell.diagnosed,
                "neededUsd": farewell.needed_usd,
                "retry": farewell.retry,
                "duringStart": progress is None,
            }
        )
    if (ended := ending_of(engine)) and ended.cause != "removed":
        message = f"The engine failed. {ended.message}"
        crash = {
            "generation": view.generation,
            "outcome": "stalled",
            "reason": "EngineFailed",
            "message": message,
        }
        return EngineExit.model_validate(facts | crash)
    # A stall stands until an engine gets past its cause, so that retries do not make the condition flicker.
    if (
        known
        and report
        and report.progress
        and (known.outcome != "stalled" or known.during_start or report.answered)
    ):
        return None
    return known


def is_complete(view: View, last: EngineExit | None) -> bool:
    """After an edit, only an engine knows whether games were added, or if a saturated lineage goes on."""
    if last is None or last.rounds is None:
        return False
    unedited = last.generation == view.generation
    saturated = unedited and view.spec.stop_when_saturated
    additions = view.spec.more_games or view.spec.settlements
    if (last.rounds < view.spec.rounds and not saturated) or (additions and not unedited):
        return False
    return view.spec.diagnosis is None or last.diagnosed == view.spec.diagnosis.digest


def is_at_budget(view: View, last: EngineExit | None) -> bool:
    """Any edit lets an engine look again: only it knows whether the next call fits."""
    return last is not None and last.outcome == "budget" and last.generation == view.generation


def is_at_ceiling(view: View, last: EngineExit | None) -> bool:
    if last is None or last.outcome != "ceiling" or last.generation != view.generation:
        return False
    # A new engine that has begun is left to find out for itself.
    waiting = view.engine is None or uid_of(view.engine) == last.pod_uid
    return waiting and view.room_usd < (last.needed_usd or 0)


def seconds_to_retry(view: View, last: EngineExit | None) -> float:
    if last is None or last.outcome != "stalled" or last.generation != view.generation:
        return 0
    if not last.retry:
        return float("inf")
    pause = min(FIRST_RETRY_SECONDS << min(last.tries - 1, 16), LONGEST_RETRY_SECONDS)
    return max(0, pause - (view.now - datetime.fromisoformat(last.at)).total_seconds())


def has_work(view: View, last: EngineExit | None) -> bool:
    paused = view.spec.suspend or is_at_budget(view, last) or is_at_ceiling(view, last)
    return not (paused or is_complete(view, last))


def plan(view: View, last: EngineExit | None, *, blocked: bool) -> Plan:
    engine, report = view.engine, view.report
    working = has_work(view, last) and not blocked
    retry_due = seconds_to_retry(view, last) == 0
    spent = engine is not None and (
        blocked
        or (last is not None and last.pod_uid == uid_of(engine))
        or ending_of(engine) is not None
        or view.blueprints.is_outdated(engine)
        or (not working and address_of(engine) is None)
    )
    serving, spares = engine is not None and not spent, view.spares
    # Calls in flight may land in a sandbox while its engine winds down, and the next engine may reattach it.
    winding_down = engine is not None and (last is None or last.pod_uid != uid_of(engine))
    crashed_once = last is not None and (last.reason, last.tries) == ("EngineFailed", 1)
    if serving and report:
        keep = report.wanted.keys() | report.held.keys()
    elif not blocked and (winding_down or (working and (retry_due or crashed_once))):
        keep = view.sandboxes.keys() - spares
    else:
        keep = set()
    wanted = report.wanted if serving and report else {}
    lacking = {name: want for name, want in wanted.items() if name not in view.sandboxes}
    return Plan(
        create_engine=engine is None and working and retry_due,
        delete_engine=spent and engine is not None and not is_deleting(engine),
        create_sandboxes={name: want for name, want in lacking.items() if name not in spares},
        create_spares={name: want for name, want in lacking.items() if name in spares},
        delete_sandboxes=[
            pod
            for name, pod in view.sandboxes.items()
            if not is_deleting(pod) and (name not in keep or view.blueprints.is_outdated(pod))
        ],
    )


def orders(
    view: View, refusal: Problem | None, funds: Funds | None = None, *, crowded: bool = False
) -> Orders:
    def state(pod: Object) -> PodState:
        # One that has found no node and gives up its place is made again later, under the same name.
        if not is_unschedulable(pod) and (ended := ending_of(pod)):
            return ended
        if address := address_of(pod):
            node = None if view.settings.sandbox.allow_node_access else pod["status"]["hostIP"]
            token = view.settings.token(uid_of(view.lineage), name_of(pod))
            return Grant(uid_of(pod), address, token, node, pinned_image(pod))
        problem = problem_of(pod)
        return Pending(problem.message if problem else "")

    report = view.report or Report()
    pending = Pending(refusal.message, refusal.reason == WAITING_FOR_TURN) if refusal else Pending("")
    tenant = view.settings.tenants.get(view.lineage["metadata"]["namespace"])
    states: dict[str, PodState] = dict.fromkeys(report.wanted, pending)
    for name, want in report.wanted.items():
        try:
            if tenant and want.machine:
                permitted_account(tenant, want.machine)
        except BadInput as forbidden:
            states[name] = Pending(str(forbidden), refusal=forbidden.reason)
    states |= {name: state(pod) for name, pod in view.sandboxes.items()}
    for name, uid in report.held.items():
        if name not in view.sandboxes or uid_of(view.sandboxes[name]) != uid:
            states[name] = Ended("removed", "The pod was deleted.")
    # A lineage keeps its engine through an upgrade, and that engine refuses a field which it does not know.
    manifest = view.manifest.model_dump_json(exclude_defaults=True)
    tariffs = [tariff.model_dump_json(exclude_defaults=True) for tariff in tenant.models] if tenant else []
    return Orders(view.generation, manifest, states, funds, tariffs, crowded, tenant.permit if tenant else "")
