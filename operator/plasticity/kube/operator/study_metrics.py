"""The metrics of Studies, read from their status."""

from collections.abc import Iterable, Iterator, Mapping
from typing import get_args

from prometheus_client.core import Metric

from plasticity.api.status import State
from plasticity.api.study_status import StudyStatus
from plasticity.kube.operator.metrics import state_labels
from plasticity.kube.operator.objects import Object, name_of, namespace_of, uid_of
from plasticity.kube.operator.study_members import budget_of, study_uid

_FAMILIES = {
    "state": "1, for the state that the Study is in and the reason for it.",
    "budget_usd": "The most that its lineages may spend together.",
    "budget_used_usd": "All that counts against that, the nominal dollars of baselines included.",
    "lineages": "Lineages that have begun, by state.",
    "member": "1, with a lineage's place in the Study.",
    "verdict": "1, with the verdict on an arm against the control.",
    "replicates": "Replicates that both the arm and the control have finished.",
    "difference": "The arm's mean gain less the control's, and the ends of its 95% interval.",
}

_Sample = tuple[str, float | None, Mapping[str, str]]


def _samples(study: Object, members: Iterable[Object]) -> Iterator[_Sample]:
    status = StudyStatus.model_validate(study.get("status", {}))
    yield "state", 1, state_labels(status)
    yield "budget_usd", budget_of(study), {}
    yield "budget_used_usd", status.spend_usd, {}
    for state in get_args(State):
        yield "lineages", status.counts.get(state, 0), {"state": state}
    for member in members:
        if place := member["spec"].get("study"):
            labels = {label: place[label] for label in ("arm", "environment")}
            yield "member", 1, labels | {"lineage": name_of(member)}
    for each in status.comparisons:
        labels = {"arm": each.arm, "environment": each.environment or ""}
        yield "verdict", 1, labels | {"verdict": each.verdict}
        yield "replicates", each.replicates, labels
        for bound, points in ("estimate", each.difference), ("low", each.ci_low), ("high", each.ci_high):
            yield "difference", points, labels | {"bound": bound}


def study_metrics(studies: Iterable[Object], lineages: Iterable[Object]) -> list[Metric]:
    families = {
        name: Metric(f"plasticity_study_{name}", meaning, "gauge") for name, meaning in _FAMILIES.items()
    }
    members: dict[str | None, list[Object]] = {}
    for lineage in lineages:
        members.setdefault(study_uid(lineage), []).append(lineage)
    for study in studies:
        identity = {"namespace": namespace_of(study), "study": name_of(study)}
        for name, value, labels in _samples(study, members.get(uid_of(study), ())):
            if value is not None:
                families[name].add_sample(families[name].name, {**identity, **labels}, value)
    return [family for family in families.values() if family.samples]
