"""Brings one Study's Lineages in line with its spec. This is the only writer of its status.

A share is written into that status before any Lineage hears of it, and the write is refused if the Study has
changed since it was read. So neither a restart nor a stale cache can give out the same dollar twice.
"""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from plasticity.api.expansion import budget_for, replicates_of, with_share
from plasticity.api.lineage import Lineage
from plasticity.api.manifest import read_part
from plasticity.api.membership import Membership, Replicates
from plasticity.api.status import LineageStatus
from plasticity.api.study import Study
from plasticity.api.study_status import StudyStatus
from plasticity.errors import BadInput
from plasticity.kube.operator.admission import find_misfit
from plasticity.kube.operator.api import Api, Refused
from plasticity.kube.operator.cache import Cache, Key
from plasticity.kube.operator.events import announce
from plasticity.kube.operator.nulls import spec_with_nulls
from plasticity.kube.operator.objects import LINEAGES, STUDIES, Object, Problem, is_deleting, name_of, uid_of
from plasticity.kube.operator.pod_plan import View
from plasticity.kube.operator.reconciler import FIGURES_SECONDS, RECHECK_SECONDS
from plasticity.kube.operator.refusals import problem_from, refusal_of
from plasticity.kube.operator.settings import Settings
from plasticity.kube.operator.status import Standing
from plasticity.kube.operator.study_ledger import StudyLedger
from plasticity.kube.operator.study_members import (
    new_member,
    revision,
    share_of,
    study_uid,
    template_digest,
)
from plasticity.kube.operator.study_plan import (
    StudyView,
    only_spend_moved,
    standing_of,
    stays_stopped,
    study_status,
)
from plasticity.run.verdict import Entry, check_places, contrasts_of
from plasticity_analysis.errors import AnalysisError
from plasticity_analysis.verdicts import Contrast

logger = logging.getLogger(__name__)

REFUSED_SECONDS = 30

_TAKEN = Problem("NameTaken", "A Lineage of that name is not this Study's. Delete it, or rename the arm.")


@dataclass(frozen=True)
class _Expansion:
    """What one spec stands for, or what is wrong with it."""

    spec: Object | None = None
    problem: Problem | None = None
    wanted: Replicates | None = None
    names: Sequence[Sequence[str]] = ()
    lineages: dict[str, tuple[Lineage, str]] = field(default_factory=dict)
    """Each with the digest of its template."""

    @property
    def places(self) -> dict[str, Membership]:
        return {name: each.spec.study for name, (each, _) in self.lineages.items() if each.spec.study}


class StudyReconciler:
    def __init__(self, key: Key, settings: Settings, api: Api, cache: Cache) -> None:
        self._key, self._settings, self._api, self._cache = key, settings, api, cache
        self._expansion = _Expansion()
        self._ledger: StudyLedger | None = None
        self._refusals: dict[str, Problem] = {}
        self._compared: tuple[object, list[Contrast]] = None, []
        self._written_at = self._retry_at = 0.0

    async def reconcile(self) -> float | None:
        """Returns how long the Study may go without another look, or None once it is gone."""
        study = self._cache.one(STUDIES, self._key)
        if study is None or is_deleting(study):
            return None  # The garbage collector deletes its Lineages.
        await self._follow_spec(study)
        view = self._view(study)
        old, early = view.status, self._written_at + FIGURES_SECONDS - time.monotonic()
        try:
            view, status, now = await self._share_out(view, early)
        except (BadInput, Refused) as error:  # No share may grow that a successor would not hear of.
            problem = problem_from(error) if isinstance(error, Refused) else Problem(error.reason, str(error))
            status, now = study_status(view := replace(view, problem=view.problem or problem, replicates=()))
        deferred = early > 0 and only_spend_moved(old, status)
        try:
            if not deferred:
                await self._write_status(study, old, status, now)
        except Refused as refusal:
            if refusal.status not in (404, 409):
                raise
            return RECHECK_SECONDS  # The watch brings the newer Study sooner.
        await self._hand_out(view, status)
        if deferred:
            return early
        passing = view.obstacles or self._refusals or view.problem != self._expansion.problem
        return RECHECK_SECONDS if passing else float("inf")

    def close(self) -> None:
        """It holds nothing open."""

    async def _share_out(self, view: StudyView, early: float) -> tuple[StudyView, StudyStatus, Standing]:
        ledger = self._ledger = self._ledger or StudyLedger(self._api, self._key[0], name_of(view.study))
        if not (view.status.lineages or view.problem):
            view = replace(view, status=await ledger.recall(view.status, self._expansion.lineages))
        status, now = study_status(view)
        if status.lineages and not status.planned:
            status = status.model_copy(update={"planned": self._expansion.wanted})
        if early <= 0 or not only_spend_moved(view.status, status):
            await ledger.keep(status)
        return view, status, now

    async def _follow_spec(self, study: Object) -> None:
        """Nothing more begins under a spec that a lineage which exists cannot take on."""
        spec, known = spec_with_nulls(study), self._expansion
        try:
            if known.spec != spec or (known.problem and time.monotonic() >= self._retry_at):
                await self._check(study, known := self._expand(study, spec))
            await self._revise(known)
        except BadInput as error:
            known = _Expansion(spec, Problem(error.reason, str(error)))
            self._retry_at = time.monotonic() + REFUSED_SECONDS
        self._expansion = known

    def _expand(self, study: Object, spec: Object) -> _Expansion:
        document = {"apiVersion": study["apiVersion"], "kind": study["kind"], "spec": spec}
        manifest = read_part(
            Study, document | {"metadata": {"name": name_of(study), "namespace": self._key[0]}}, ()
        )
        replicates = replicates_of(manifest)
        return _Expansion(
            spec,
            None,
            manifest.spec.replicate_range,
            [[lineage.metadata.name for lineage in each] for each in replicates],
            {one.metadata.name: (one, template_digest(one)) for each in replicates for one in each},
        )

    async def _check(self, study: Object, expansion: _Expansion) -> None:
        """Tries the first replicate, so that no arm is paid for while another cannot run."""
        begun = {name: each["spec"].get("study") for name, each in self._lineages()[0].items()}
        check_places({name: Membership(**place) for name, place in begun.items() if place}, expansion.places)
        for name in expansion.names[0]:
            wanted = expansion.lineages[name][0]
            member = new_member(study, wanted)
            problem = find_misfit(View(member, wanted, LineageStatus(), self._settings, datetime.now(UTC)))
            problem = problem or await refusal_of(self._api.rehearse(LINEAGES, member))
            if problem and problem.stalls:
                raise BadInput(problem.reason, f"The lineage {name} cannot run. {problem.message}")

    async def _revise(self, expansion: _Expansion) -> None:
        for name, member in self._lineages()[0].items():
            if name in expansion.lineages and not is_deleting(member):
                for path, value in revision(member, *expansion.lineages[name]).items():
                    if problem := await refusal_of(self._api.replace(LINEAGES, member, path, value)):
                        message = f"{name} has begun. Undo the edit, or use a new Study. {problem.message}"
                        raise BadInput("ExperimentChanged", message)

    def _lineages(self) -> tuple[dict[str, Object], set[str]]:
        """Its own, and the names of the others in its namespace."""
        keys = (key for key in self._cache.keys(LINEAGES) if key[0] == self._key[0])
        found = [lineage for key in keys for lineage in self._cache.get(LINEAGES, key)]
        own = {name_of(lineage): lineage for lineage in found if study_uid(lineage) == self._key[1]}
        return own, set(map(name_of, found)) - own.keys()

    def _view(self, study: Object) -> StudyView:
        expansion, (members, others) = self._expansion, self._lineages()
        return StudyView(
            study,
            StudyStatus.model_validate(study.get("status", {})),
            datetime.now(UTC),
            members,
            self._refusals | dict.fromkeys(others & expansion.lineages.keys(), _TAKEN),
            expansion.names,
            expansion.wanted.min if expansion.wanted else 0,
            self._contrasts(members),
            expansion.problem,
            list(expansion.places.values()),
        )

    def _contrasts(self, members: dict[str, Object]) -> list[Contrast]:
        complete = [
            member
            for _, member in sorted(members.items())
            if standing_of(member).state == "Complete" and "study" in member["spec"]
        ]
        inputs = [(uid_of(member), member["metadata"]["generation"]) for member in complete]
        if inputs != self._compared[0]:
            entries = [
                Entry(
                    name_of(each), Membership(**each["spec"]["study"]), each["status"].get("curve", []), True
                )
                for each in complete
            ]
            try:
                self._compared = inputs, contrasts_of(sorted(entries, key=lambda each: each.place.replicate))
            except AnalysisError:
                # No more replicates are added, and `plasticity compare` gives the same reason.
                logger.exception("The arms cannot be compared.", extra={"tenant": self._key[0]})
                self._compared = inputs, []
        return self._compared[1]

    async def _write_status(self, study: Object, old: StudyStatus, new: StudyStatus, now: Standing) -> None:
        if new == old:
            return
        await self._api.replace(STUDIES, study, "status", new.model_dump(exclude_none=True), unchanged=True)
        self._written_at = time.monotonic()
        if old.state != now.state or old.conditions[0].reason != now.reason:
            await announce(self._api, study, now)

    async def _hand_out(self, view: StudyView, status: StudyStatus) -> None:
        refusals = {}
        for entry in status.lineages:
            if member := view.members.get(entry.name):
                # Only a valid spec tells which of those that are suspended should stay so.
                left = view.problem is not None and member["spec"].get("suspend", False)
                await self._adjust(
                    member, entry.share_usd, view.suspended or left or view.has_dropped(entry.name)
                )
            elif view.suspended or view.obstacles.get(entry.name) is _TAKEN:
                continue
            elif entry.name in self._expansion.lineages:
                wanted = with_share(self._expansion.lineages[entry.name][0], share_of(entry.share_usd))
                if problem := await refusal_of(self._create(view.study, wanted, status)):
                    refusals[entry.name] = problem
        self._refusals = refusals

    async def _create(self, study: Object, wanted: Lineage, status: StudyStatus) -> None:
        member = new_member(study, wanted)
        if status.planned and member["spec"]["study"]["replicate"] == 1:
            member["spec"]["study"]["replicates"] = status.planned.model_dump()
        await self._api.create(LINEAGES, member)

    async def _adjust(self, member: Object, share: float | None, suspend: bool) -> None:
        """A complete lineage is left alone: any edit could start an engine, and `within_share` holds it."""
        if is_deleting(member) or standing_of(member).state == "Complete":
            return
        if member["spec"].get("suspend", False) != suspend:
            await self._api.replace(LINEAGES, member, "spec/suspend", suspend)
        budget = budget_for(share_of(share))
        written = budget and budget.model_dump()
        if member["spec"].get("budget") != written and not stays_stopped(member, share):
            await self._api.replace(LINEAGES, member, "spec/budget", written)
