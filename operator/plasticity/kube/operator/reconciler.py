"""Brings one lineage in line with its plan. This is the only writer of its status and its Checkpoints'."""

import asyncio
import json
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import islice

import msgspec
from pydantic import ValidationError

from plasticity.api.lineage import GROUP, VERSION, Lineage
from plasticity.api.status import LineageStatus
from plasticity.kube.link import Funds, Orders, Want
from plasticity.kube.operator import deletion, pod_plan, status
from plasticity.kube.operator.admission import find_misfit
from plasticity.kube.operator.api import Api, Refused
from plasticity.kube.operator.cache import Cache, Key
from plasticity.kube.operator.crowds import EVERYWHERE, Crowding
from plasticity.kube.operator.endpoints import endpoint_rule
from plasticity.kube.operator.events import announce
from plasticity.kube.operator.link_client import Link
from plasticity.kube.operator.objects import (
    CHECKPOINTS,
    LINEAGE_NAME,
    LINEAGES,
    PODS,
    POLICIES,
    ROLE,
    STUDIES,
    WAITING_FOR_TURN,
    Object,
    Problem,
    child_metadata,
    engine_name,
    is_deleting,
    is_eraser,
    labels_of,
    name_of,
    sandbox_name,
    uid_of,
)
from plasticity.kube.operator.permits import permitted_hosts
from plasticity.kube.operator.pod_plan import Plan, View
from plasticity.kube.operator.pod_state import address_of, is_unschedulable
from plasticity.kube.operator.policies import find_opening, lineage_policies
from plasticity.kube.operator.refusals import problem_from, refusal_of
from plasticity.kube.operator.settings import Settings
from plasticity.kube.operator.status import Standing
from plasticity.kube.operator.study_members import study_uid, within_share
from plasticity.kube.operator.tenancy import Tenancy

RECHECK_SECONDS = 3
ENDPOINT_SECONDS = 60
REFUSED_SPARE_SECONDS = 15
FIGURES_SECONDS = 5
"""Between writes that only count calls and dollars. Each costs the API server far more than it costs us."""


class Reconciler:
    def __init__(
        self,
        key: Key,
        settings: Settings,
        api: Api,
        cache: Cache,
        tenancy: Tenancy | None,
        crowding: Crowding,
        wake: Callable[[], None],
    ) -> None:
        self._key, self._namespace = key, key[0]
        self._settings, self._api, self._cache, self._wake = settings, api, cache, wake
        self._tenancy, self._crowding = tenancy, crowding
        self._spares_resume = self._written_at = 0.0
        self._had_engine = False
        self._checkpoints_written: object = None
        self._link: Link | None = None
        self._endpoints: list[Object] = []
        self._urls: list[str] = []
        self._endpoints_expire = 0.0

    async def reconcile(self) -> float | None:
        """Returns how long the lineage may go without another look, or None once it is gone."""
        lineage = self._cache.one(LINEAGES, self._key)
        self._follow_engine()
        unbooked = await refusal_of(self._tenancy.treasury.open()) if self._tenancy else None
        if lineage is None or is_deleting(lineage):
            return await self._wind_up(lineage)
        try:
            view = self._view(lineage)
        except ValidationError as error:
            self._ask_for_nothing()
            await self._reject(lineage, error)
            return float("inf")

        last = pod_plan.last_exit(view)
        problem, blocked = None, False
        if view.engine or view.sandboxes or pod_plan.has_work(view, last):
            problem, blocked = await self._secure(view)
            problem, blocked = problem or unbooked, blocked or bool(unbooked and not view.engine)
        plan, queued = pod_plan.plan(view, last, blocked=blocked), None
        if self._tenancy:
            await deletion.set_finalizer(self._api, lineage, held=view.spec.deletion_policy == "Delete")
            plan, queued = self._tenancy.ration(self._key[1], self._pods(), view.unplaced, plan)
        await self._delete(plan.delete_sandboxes)
        problem = problem or await refusal_of(self._create(view, plan)) or queued
        crowded = self._is_crowded(view, problem)
        if self._link:
            self._link.send(pod_plan.orders(view, problem, self._funds(), crowded=crowded))
        if not (crowded or problem):
            await self._create_spares(view, plan)

        await self._write_checkpoints(view)
        now = status.standing(view, last, problem)
        news = status.lineage_status(view, last, now)
        early = self._written_at + FIGURES_SECONDS - time.monotonic()
        deferred = early > 0 and not plan.delete_engine and status.only_counts_moved(view.status, news)
        if not deferred:
            await self._write_status(lineage, view.status, news, now)
        # Only now, with its last report safe in status.
        if plan.delete_engine and view.engine:
            await self._delete([view.engine])
        if (problem and problem.reason != WAITING_FOR_TURN) or (self._link and view.report is None):
            return RECHECK_SECONDS
        if deferred:
            return early
        return pod_plan.seconds_to_retry(view, last) or (ENDPOINT_SECONDS if view.engine else float("inf"))

    def close(self) -> None:
        self._crowding.forget(self._key)
        if self._link:
            self._link.close()
            self._link = None

    async def _wind_up(self, lineage: Object | None) -> float | None:
        """The garbage collector removes the pods too, but it can lag, and the engine spends meanwhile."""
        if self._link:
            self._link.send(Orders(0, "", {}, self._funds()))
        self._ask_for_nothing()
        held = lineage is not None and deletion.is_held(lineage)
        await self._delete(
            [pod for pod in self._pods() if not (is_deleting(pod) or (held and is_eraser(pod)))]
        )
        if lineage and held:
            view = self._view(lineage)
            try:
                problem = await deletion.erase(self._api, view, self._pods())
            except Refused as refusal:
                problem = problem_from(refusal)
            if problem:
                await self._restate(lineage, Standing("Stalled", problem.reason, problem.message))
            return RECHECK_SECONDS
        # The link stays until the engine has gone, for it to hand its money back.
        return ENDPOINT_SECONDS if self._link else None

    def _pods(self) -> list[Object]:
        return self._cache.get(PODS, self._key)

    def _ask_for_nothing(self) -> None:
        if self._tenancy:
            self._tenancy.note(self._key[1], self._pods())

    def _follow_engine(self) -> None:
        engine = next((pod for pod in self._pods() if labels_of(pod).get(ROLE) == "engine"), None)
        address = engine and address_of(engine)
        if self._link and not (engine and address and self._link.pod_uid == uid_of(engine)):
            self.close()
        if engine is None and self._had_engine and self._tenancy:
            self._tenancy.treasury.review()
        self._had_engine = engine is not None
        if engine and address and not self._link:
            token = self._settings.token(self._key[1], name_of(engine))
            self._link = Link(
                uid_of(engine), address, token, partial(self._hear, labels_of(engine)[LINEAGE_NAME])
            )

    def _hear(self, name: str) -> None:
        if self._tenancy and self._link and self._link.report:
            self._tenancy.treasury.hear(self._link.pod_uid, name, self._link.report.claim, self._wake)
        self._wake()

    def _funds(self) -> Funds | None:
        return self._tenancy.treasury.funds(self._link.pod_uid) if self._tenancy and self._link else None

    def _view(self, lineage: Object) -> View:
        manifest = {field: lineage[field] for field in ("apiVersion", "kind", "spec")}
        manifest["metadata"] = {"name": name_of(lineage), "namespace": self._namespace}
        found = {name_of(pod): pod for pod in self._pods()}
        engine = found.pop(engine_name(lineage), None)
        study = self._cache.one(STUDIES, (self._namespace, study_uid(lineage) or ""))
        view = View(
            lineage,
            within_share(Lineage.model_validate_json(json.dumps(manifest)), study),
            LineageStatus.model_validate(lineage.get("status", {})),
            self._settings,
            datetime.now(UTC),
            engine,
            {sandbox_name(pod): pod for pod in found.values()},
        )
        if self._tenancy:
            treasury = self._tenancy.treasury
            view = replace(view, room_usd=float(treasury.room), lost_usd=treasury.lost)
        if engine and self._link and self._link.pod_uid == uid_of(engine):
            return replace(view, report=self._link.report, seconds_unlinked=self._link.seconds_down)
        return view

    def _policies(self) -> list[Object]:
        """Its own, and those that are not tied to any one lineage."""
        return self._cache.get(POLICIES, self._key) + self._cache.get(POLICIES, (self._namespace, ""))

    async def _secure(self, view: View) -> tuple[Problem | None, bool]:
        """Puts the policies in place. Returns what is wrong, and whether no pod may run because of it."""
        if misfit := find_misfit(view):
            return misfit, True
        problem = await refusal_of(self._write_policies(view))
        if opening := find_opening(view.lineage, self._policies(), view.sandboxes.values()):
            return opening, True
        # A failed look-up is no reason to stop an engine that is at work under the policies it has.
        return problem, problem is not None and view.engine is None

    async def _write_policies(self, view: View) -> None:
        urls = [self._settings.store.endpoint]
        urls += [model.base_url or "" for model in view.spec.paid_models.values()]
        urls = [self._settings.engine.outbound.first_hop(url) for url in urls]
        hosts = permitted_hosts(self._settings.tenants[self._namespace], view.spec)
        urls += [f"http://{f'[{host}]' if ':' in host else host}:{port}" for host, port in hosts]
        if time.monotonic() >= self._endpoints_expire or urls != self._urls:
            cidrs = self._settings.cluster_cidrs
            self._endpoints = [await endpoint_rule(url, self._namespace, cidrs, self._api) for url in urls]
            self._urls, self._endpoints_expire = urls, time.monotonic() + ENDPOINT_SECONDS
        existing = {name_of(policy): policy for policy in self._policies()}
        for policy in lineage_policies(view.lineage, self._endpoints, self._settings):
            found = existing.get(name_of(policy))
            if (
                found is None
                or found["metadata"].get("ownerReferences") != policy["metadata"]["ownerReferences"]
            ):
                await self._api.create(POLICIES, policy)  # Refused while the name is another's.
            elif found["spec"] != policy["spec"]:
                await self._api.replace(POLICIES, found, "spec", policy["spec"])

    async def _create(self, view: View, plan: Plan) -> None:
        if plan.create_engine:
            await self._api.create(PODS, view.blueprints.engine())
        indexes = {want.checkpoint for want in (plan.create_sandboxes | plan.create_spares).values()}
        if view.report and view.report.progress:
            indexes |= set(range(len(view.report.progress.checkpoints)))
        for index in sorted(indexes - self._checkpoints().keys()):
            await self._api.create(CHECKPOINTS, _checkpoint(view.lineage, index))
        await self._create_sandboxes(view, plan.create_sandboxes.items())

    def _is_crowded(self, view: View, problem: Problem | None) -> bool:
        if any(map(is_unschedulable, view.needed_pods)):
            self._crowding.note_wait(EVERYWHERE)
        # A lineage that is queued for an engine's place would gain nothing from a spare's.
        if problem and (
            problem.reason == "WaitingForRoom" or (problem.reason == WAITING_FOR_TURN and view.engine)
        ):
            self._crowding.note_wait(self._namespace)
        return view.engine is not None and not self._crowding.allows_spares(self._key)

    async def _create_spares(self, view: View, plan: Plan) -> None:
        """A spare that is refused is no problem of its lineage's."""
        if self._tenancy and time.monotonic() >= self._spares_resume:
            room = self._tenancy.sandboxes.take_idle(self._key[1], len(plan.create_spares))
            if await refusal_of(self._create_sandboxes(view, islice(plan.create_spares.items(), room))):
                self._spares_resume = time.monotonic() + REFUSED_SPARE_SECONDS
                self._wake()  # To give back the places that it took.

    async def _create_sandboxes(self, view: View, wants: Iterable[tuple[str, Want]]) -> None:
        owners = self._checkpoints()
        for name, want in wants:
            await self._api.create(PODS, view.blueprints.sandbox(owners[want.checkpoint], name, want))

    async def _delete(self, doomed: list[Object]) -> None:
        await asyncio.gather(*(self._api.delete(PODS, pod) for pod in doomed))

    def _checkpoints(self) -> dict[int, Object]:
        return {found["spec"]["index"]: found for found in self._cache.get(CHECKPOINTS, self._key)}

    async def _write_checkpoints(self, view: View) -> None:
        if not (view.report and view.report.progress):
            return
        existing, progress = self._checkpoints(), view.report.progress
        # Most reports bring only spend, and deriving every status again is a third of a reconcile.
        inputs = existing, progress.checkpoints, progress.rounds, progress.games
        if inputs == self._checkpoints_written:
            return
        for index, wanted in enumerate(status.checkpoint_statuses(progress)):
            value = wanted.model_dump(exclude_none=True)
            if index in existing and msgspec.json.decode(existing[index]["status"]) != value:
                await self._api.replace(CHECKPOINTS, existing[index], "status", value)
        self._checkpoints_written = inputs

    async def _reject(self, lineage: Object, error: ValidationError) -> None:
        """The CRD turns such a spec away, unless it is from another version than the operator."""
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        await self._restate(lineage, Standing("Stalled", "InvalidSpec", faults))

    async def _restate(self, lineage: Object, now: Standing) -> None:
        earlier = LineageStatus.model_validate(lineage.get("status", {}))
        value = status.restate(earlier, now, lineage["metadata"]["generation"], datetime.now(UTC))
        await self._write_status(lineage, earlier, value, now)

    async def _write_status(
        self, lineage: Object, old: LineageStatus, new: LineageStatus, now: Standing
    ) -> None:
        if new == old:
            return
        await self._api.replace(LINEAGES, lineage, "status", new.model_dump(exclude_none=True))
        self._written_at = time.monotonic()
        # Under a quota a running lineage waits for room before every game, which is no event.
        if old.state != now.state or (now.state != "Running" and old.conditions[0].reason != now.reason):
            await announce(self._api, lineage, now)


def _checkpoint(lineage: Object, index: int) -> Object:
    return {
        "apiVersion": f"{GROUP}/{VERSION}",
        "kind": "Checkpoint",
        "metadata": child_metadata(lineage, f"{name_of(lineage)}-{index:03d}"),
        "spec": {"lineage": name_of(lineage), "index": index},
    }
