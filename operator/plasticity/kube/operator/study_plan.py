"""What a Study's status should be, and so which lineages it has and their shares. Nothing here does I/O."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from plasticity.api.membership import Membership
from plasticity.api.status import State
from plasticity.api.study_status import Comparison, Member, StudyStatus
from plasticity.kube.operator.objects import Object, Problem, is_deleting
from plasticity.kube.operator.status import Standing, restate, suspension
from plasticity.kube.operator.study_members import budget_of, share_of, spend_of
from plasticity.run import shares
from plasticity.run.verdict import is_decided
from plasticity_analysis.verdicts import Contrast

_FOR_SHARES: dict[State, shares.State] = {
    "Complete": "complete",
    "BudgetReached": "budget",
    "Stalled": "stalled",
}
_AWAITED = Standing("Starting", "Starting", "")


@dataclass(frozen=True)
class StudyView:
    """All that is known of one Study at one moment."""

    study: Object
    status: StudyStatus
    now: datetime
    members: Mapping[str, Object]
    """The Lineages that it owns."""
    obstacles: Mapping[str, Problem]
    """Why a lineage cannot be made, by its name."""
    replicates: Sequence[Sequence[str]]
    """Every lineage that the spec allows. Empty if there is a `problem`."""
    least: int
    contrasts: Sequence[Contrast] = ()
    problem: Problem | None = None
    """What is wrong with the spec. The lineages that exist go on, and nothing more is shared out."""
    places: Sequence[Membership] = ()
    """Of the lineages in `replicates`."""

    @property
    def suspended(self) -> bool:
        return bool(self.study["spec"].get("suspend"))

    def has_dropped(self, name: str) -> bool:
        return self.problem is None and not any(name in names for names in self.replicates)


def standing_of(member: Object) -> Standing:
    """A status that speaks of an earlier spec says nothing of what its engine does now."""
    status = member.get("status", {})
    if status.get("observedGeneration") != member["metadata"]["generation"] or is_deleting(member):
        return _AWAITED
    return Standing(status["state"], status["conditions"][0]["reason"], status["conditions"][0]["message"])


def stays_stopped(member: Object, share: float | None) -> bool:
    """Whether an engine that was started for this share would only stop again, at the same call."""
    if standing_of(member).state != "BudgetReached":
        return False
    needed = member["status"].get("lastExit", {}).get("neededUsd")
    most = max(share_of(share), share_of(budget_of(member)))
    return needed is not None and most < share_of(spend_of(member["status"])) + share_of(needed)


def study_status(view: StudyView) -> tuple[StudyStatus, Standing]:
    entries, erased = _entries(view)
    states = {name: _state(view, entry) for name, entry in entries.items()}
    standings = {name: _for_shares(view, entry, states[name].state) for name, entry in entries.items()}
    budget = budget_of(view.study)
    allotment = shares.allot(
        # While it is suspended nothing begins and no share grows.
        () if view.suspended else view.replicates,
        view.least,
        None if budget is None else share_of(budget) - erased,
        standings,
        decided=is_decided(view.contrasts, view.places),
    )
    if (
        allotment.state != "running"
        and not view.suspended
        and (pool := shares.pooled(view.replicates, standings))
    ):
        allotment = shares.Allotment(allotment.shares | pool, "running")
    for name, share in allotment.shares.items():
        entry = entries.get(name, Member(name=name))
        entries[name] = entry.model_copy(update={"share_usd": float(share) if share.is_finite() else None})
    states = {name: states.get(name) or _state(view, entry) for name, entry in entries.items()}
    current = {name: each for name, each in states.items() if not view.has_dropped(name)}
    counts = Counter(each.state for each in current.values())
    planned = max(len(current), sum(map(len, view.replicates[: view.least])))
    now = _standing(view, allotment.state, current, planned)
    news = {
        "progress": f"{counts['Complete']}/{planned}",
        "counts": dict(counts),
        "spend_usd": round(float(erased) + sum(entry.spend_usd for entry in entries.values()), 4),
        "erased_usd": float(erased),
        "verdict": _verdict(view.contrasts),
        "comparisons": [_comparison(each) for each in view.contrasts],
        "lineages": list(entries.values()),
    }
    status = restate(view.status, now, view.study["metadata"]["generation"], view.now)
    return status.model_copy(update=news), now


def only_spend_moved(old: StudyStatus, new: StudyStatus) -> bool:
    def rest(status: StudyStatus) -> object:
        return status.model_dump(exclude={"spend_usd": True, "lineages": {"__all__": {"spend_usd"}}})

    return old != new and rest(old) == rest(new)


def _entries(view: StudyView) -> tuple[dict[str, Member], Decimal]:
    """A deleted lineage keeps its entry, as its successor takes over its records and their spend."""
    entries, erased = {}, share_of(view.status.erased_usd)
    for entry in view.status.lineages:
        if entry.erasable and entry.name not in view.members and entry.name not in view.obstacles:
            erased += _held(entry)  # Nothing is left to show how much of its share it had used.
        else:
            entries[entry.name] = entry
    for name, member in view.members.items():
        entry = entries.get(name) or Member.model_validate({"name": name, "shareUsd": budget_of(member)})
        status = member.get("status", {})
        news = {
            "spend_usd": spend_of(status) if "accountsUsd" in status else entry.spend_usd,
            "erasable": member["spec"].get("deletionPolicy") == "Delete" and "startedAt" in status,
        }
        entries[name] = entry.model_copy(update=news)
    return entries, erased


def _held(entry: Member) -> Decimal:
    return share_of(max(entry.share_usd or 0, entry.spend_usd))


def _state(view: StudyView, entry: Member) -> Standing:
    if member := view.members.get(entry.name):
        found = standing_of(member)
        raised = share_of(budget_of(member)) < share_of(entry.share_usd)
        unanswered = raised and not stays_stopped(member, entry.share_usd)
        return _AWAITED if found.state == "BudgetReached" and unanswered else found
    obstacle = view.obstacles.get(entry.name)
    return Standing("Stalled", obstacle.reason, obstacle.message) if obstacle else _AWAITED


def _for_shares(view: StudyView, entry: Member, state: State) -> shares.Standing:
    member, spent = view.members.get(entry.name), share_of(entry.spend_usd)
    # A budget that is new finds shares without a limit.
    share = spent if entry.share_usd is None else share_of(entry.share_usd)
    if view.has_dropped(entry.name):
        if member is None:
            return shares.Standing("complete", _held(entry), _held(entry))
        return shares.Standing("complete" if state in ("Complete", "Suspended") else "running", share, spent)
    forecast = member.get("status", {}).get("forecastUsd") if member else None
    return shares.Standing(
        _FOR_SHARES.get(state, "running"), share, spent, None if forecast is None else share_of(forecast)
    )


def _standing(view: StudyView, state: shares.State, states: Mapping[str, Standing], planned: int) -> Standing:
    if view.problem:
        return Standing("Stalled", view.problem.reason, view.problem.message)
    unfinished = {name: each for name, each in states.items() if each.state != "Complete"}
    if view.suspended and (unfinished or len(states) < planned or view.status.state != "Complete"):
        existing = (each for name, each in unfinished.items() if name in view.members)
        return suspension(busy=any(each.state != "Suspended" for each in existing))
    if state == "complete":
        sentences = " ".join(each.sentence for each in view.contrasts)
        return Standing("Complete", "Complete", sentences or "Every lineage is complete.")
    if state == "budget":
        message = (
            "What is left of the budget does not cover the next work. Raise spec.budget.maxUsd to go on."
        )
        return Standing("BudgetReached", "BudgetReached", message)
    stalled = [(name, each) for name, each in unfinished.items() if each.state == "Stalled"]
    others = f", with {len(stalled) - 1} more" if len(stalled) > 1 else ""
    trouble = f"{stalled[0][0]} is stalled{others}: {stalled[0][1].message}" if stalled else ""
    if state == "stalled":
        return Standing("Stalled", "LineageStalled", trouble)
    going = [each for each in unfinished.values() if each.state not in ("Stalled", "BudgetReached")]
    if going and {each.state for each in going} in ({"CeilingReached"}, {"Queued"}):
        return going[0]
    if stalled:
        return Standing("Running", "LineageStalled", f"The others go on, but {trouble}")
    if view.status.state == "Running" or any(each.state == "Running" for each in going):
        return Standing("Running", "Running", "Its lineages are playing and reflecting.")
    return Standing("Starting", "Starting", "Starting its lineages.")


def _verdict(contrasts: Sequence[Contrast]) -> str | None:
    if len(contrasts) == 1:
        return contrasts[0].verdict
    counts = Counter(each.verdict for each in contrasts)
    return ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items())) or None


def _comparison(contrast: Contrast) -> Comparison:
    row = contrast.row() | {"sentence": contrast.sentence}
    return Comparison.model_validate(
        {field.alias: row[name] for name, field in Comparison.model_fields.items()}
    )
