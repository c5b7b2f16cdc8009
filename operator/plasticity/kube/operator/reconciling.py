"""Brings one lineage in line with its plan. This is the only writer of its status and its Checkpoints'."""

import asyncio
import json
import logging
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import UTC, datetime

from pydantic import ValidationError

from plasticity.api.lineage import GROUP, VERSION, Lineage
from plasticity.api.status import LineageStatus
from plasticity.errors import BadInput
from plasticity.kube.operator import planning, status
from plasticity.kube.operator.api import Api, Refused
from plasticity.kube.operator.cache import Cache, Key
from plasticity.kube.operator.endpoints import endpoint_rule
from plasticity.kube.operator.linking import Link
from plasticity.kube.operator.objects import (
    CHECKPOINTS,
    EVENTS,
    LINEAGES,
    PODS,
    POLICIES,
    Object,
    Problem,
    child_metadata,
    engine_name,
    is_deleting,
    name_of,
    reference_to,
    sandbox_name,
    uid_of,
)
from plasticity.kube.operator.observing import address_of
from plasticity.kube.operator.planning import Plan, View
from plasticity.kube.operator.policies import find_opening, lineage_policies
from plasticity.kube.operator.settings import Settings
from plasticity.kube.operator.status import Standing

logger = logging.getLogger(__name__)

RECHECK_SECONDS = 3
ENDPOINT_SECONDS = 60


class Reconciler:
    def __init__(
        self, key: Key, settings: Settings, api: Api, cache: Cache, wake: Callable[[], None]
    ) -> None:
        self._key, self._namespace = key, key[0]
        self._settings, self._api, self._cache, self._wake = settings, api, cache, wake
        self._link: Link | None = None
        self._endpoints: list[Object] = []
        self._urls: list[str] = []
        self._endpoints_expire = 0.0

    async def reconcile(self) -> float | None:
        """Returns how long the lineage may go without another look, or None once it is gone."""
        lineage = next(iter(self._cache.get(LINEAGES, self._key)), None)
        if lineage is None or is_deleting(lineage):
            # The garbage collector would do this too, but it can lag, and the engine spends meanwhile.
            self.close()
            await self._delete([pod for pod in self._cache.get(PODS, self._key) if not is_deleting(pod)])
            return None
        try:
            view = self._view(lineage)
        except ValidationError as error:
            await self._reject(lineage, error)
            return float("inf")

        last = planning.last_exit(view)
        problem, blocked = None, False
        if view.engine or view.sandboxes or planning.has_work(view, last):
            problem, blocked = await self._secure(view)
        plan = planning.plan(view, last, blocked=blocked)
        await self._delete(plan.delete_sandboxes)
        problem = problem or await _refusal_of(self._create(view, plan))
        if self._link:
            self._link.send(planning.orders(view, problem))

        await self._write_checkpoints(view)
        now = status.standing(view, last, problem)
        await self._write_status(lineage, view.status, status.lineage_status(view, last, now), now)
        # Only now, with its last report safe in status.
        if plan.delete_engine and view.engine:
            await self._delete([view.engine])
        if problem or (self._link and view.report is None):
            return RECHECK_SECONDS
        return planning.seconds_to_retry(view, last) or (ENDPOINT_SECONDS if view.engine else float("inf"))

    def close(self) -> None:
        if self._link:
            self._link.close()
            self._link = None

    def _view(self, lineage: Object) -> View:
        manifest = {field: lineage[field] for field in ("apiVersion", "kind", "spec")}
        manifest["metadata"] = {"name": name_of(lineage), "namespace": self._namespace}
        found = {name_of(pod): pod for pod in self._cache.get(PODS, self._key)}
        engine = found.pop(engine_name(lineage), None)
        view = View(
            lineage,
            Lineage.model_validate_json(json.dumps(manifest)),
            LineageStatus.model_validate(lineage.get("status", {})),
            self._settings,
            datetime.now(UTC),
            engine,
            {sandbox_name(pod): pod for pod in found.values()},
        )
        address = engine and address_of(engine)
        if self._link and not (engine and address and self._link.pod_uid == uid_of(engine)):
            self.close()
        if engine and address:
            token = self._settings.token(uid_of(lineage), name_of(engine))
            self._link = self._link or Link(uid_of(engine), address, token, self._wake)
            return replace(view, report=self._link.report, seconds_unlinked=self._link.seconds_down)
        return view

    async def _secure(self, view: View) -> tuple[Problem | None, bool]:
        """Puts the policies in place. Returns what is wrong, and whether no pod may run because of it."""
        if misfit := planning.find_misfit(view):
            return misfit, True
        problem = await _refusal_of(self._write_policies(view))
        policies = self._cache.get(POLICIES, (self._namespace, ""))
        if opening := find_opening(view.lineage, policies, view.sandboxes.values()):
            return opening, True
        # A failed look-up is no reason to stop an engine that is at work under the policies it has.
        return problem, problem is not None and view.engine is None

    async def _write_policies(self, view: View) -> None:
        urls = [self._settings.store.endpoint]
        urls += [model.base_url or "" for model in view.spec.paid_models.values()]
        if time.monotonic() >= self._endpoints_expire or urls != self._urls:
            cidrs = self._settings.cluster_cidrs
            self._endpoints = [await endpoint_rule(url, self._namespace, cidrs, self._api) for url in urls]
            self._urls, self._endpoints_expire = urls, time.monotonic() + ENDPOINT_SECONDS
        existing = {name_of(policy): policy for policy in self._cache.get(POLICIES, (self._namespace, ""))}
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
        indexes = {want.checkpoint for want in plan.create_sandboxes.values()}
        if view.report and view.report.progress:
            indexes |= set(range(len(view.report.progress.checkpoints)))
        for index in sorted(indexes - self._checkpoints().keys()):
            await self._api.create(CHECKPOINTS, _checkpoint(view.lineage, index))
        owners = self._checkpoints()
        for name, want in plan.create_sandboxes.items():
            await self._api.create(PODS, view.blueprints.sandbox(owners[want.checkpoint], name, want.role))

    async def _delete(self, doomed: list[Object]) -> None:
        await asyncio.gather(*(self._api.delete(PODS, pod) for pod in doomed))

    def _checkpoints(self) -> dict[int, Object]:
        return {found["spec"]["index"]: found for found in self._cache.get(CHECKPOINTS, self._key)}

    async def _write_checkpoints(self, view: View) -> None:
        if not (view.report and view.report.progress):
            return
        existing = self._checkpoints()
        for index, wanted in enumerate(status.checkpoint_statuses(view.report.progress)):
            value = wanted.model_dump(exclude_none=True)
            if index in existing and existing[index].get("status") != value:
                await self._api.replace(CHECKPOINTS, existing[index], "status", value)

    async def _reject(self, lineage: Object, error: ValidationError) -> None:
        """The CRD turns such a spec away, unless it is from another version than the operator."""
        earlier = LineageStatus.model_validate(lineage.get("status", {}))
        faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        now = Standing("Stalled", "InvalidSpec", faults)
        value = status.restate(earlier, now, lineage["metadata"]["generation"], datetime.now(UTC))
        await self._write_status(lineage, earlier, value, now)

    async def _write_status(
        self, lineage: Object, old: LineageStatus, new: LineageStatus, now: Standing
    ) -> None:
        if new == old:
            return
        await self._api.replace(LINEAGES, lineage, "status", new.model_dump(exclude_none=True))
        # Under a quota a running lineage waits for room before every game, which is no event.
        if old.state != now.state or (now.state != "Running" and old.conditions[0].reason != now.reason):
            logger.info("Lineage %s/%s is %s: %s", self._namespace, name_of(lineage), now.state, now.message)
            await self._api.create(EVENTS, _event(lineage, now))


async def _refusal_of(action: Awaitable[None]) -> Problem | None:
    try:
        await action
    except BadInput as error:
        return Problem(error.reason, str(error))
    except Refused as refusal:
        if refusal.status == 409:
            return Problem("NameTaken", f"Waiting for an older object to go: {refusal}", stalls=False)
        if "exceeded quota" in str(refusal):
            return Problem("WaitingForRoom", str(refusal).partition("is forbidden: ")[2], stalls=False)
        if refusal.status in (400, 403, 422):
            return Problem("RefusedByCluster", str(refusal))
        raise
    return None


def _checkpoint(lineage: Object, index: int) -> Object:
    return {
        "apiVersion": f"{GROUP}/{VERSION}",
        "kind": "Checkpoint",
        "metadata": child_metadata(lineage, f"{name_of(lineage)}-{index:03d}"),
        "spec": {"lineage": name_of(lineage), "index": index},
    }


def _event(lineage: Object, now: Standing) -> Object:
    namespace, at = lineage["metadata"]["namespace"], planning.timestamp(datetime.now(UTC))
    return {
        "metadata": {"name": f"{name_of(lineage)}.{time.time_ns():x}", "namespace": namespace},
        "involvedObject": reference_to(lineage) | {"namespace": namespace},
        "type": "Warning" if now.state in ("Stalled", "BudgetReached") else "Normal",
        "reason": now.reason,
        "message": now.message[:1000],
        "source": {"component": "plasticity"},
        "firstTimestamp": at,
        "lastTimestamp": at,
        "count": 1,
    }
