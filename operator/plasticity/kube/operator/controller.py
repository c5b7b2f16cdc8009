"""Gives each lineage and Study a task that reconciles it, and wakes that when anything of its changes."""

import asyncio
import logging
import random
import time
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from functools import partial
from itertools import cycle

from prometheus_client import Histogram

from plasticity.kube.operator.api import Api, Refused
from plasticity.kube.operator.cache import Cache, Key, key_of
from plasticity.kube.operator.crowds import Crowding
from plasticity.kube.operator.objects import CHECKPOINTS, LINEAGES, POLICIES, STUDIES, WATCHED, Kind, Object
from plasticity.kube.operator.reconciler import Reconciler
from plasticity.kube.operator.refusals import refusal_of
from plasticity.kube.operator.settings import Settings
from plasticity.kube.operator.study_members import study_uid
from plasticity.kube.operator.study_reconciler import StudyReconciler
from plasticity.kube.operator.tenancy import Tenancy

logger = logging.getLogger(__name__)

RESYNC_SECONDS = 120
CHECKPOINT_RESYNCS = 15
"""Checkpoints are most of a listing, and the operator alone writes them, so they join one in this many."""
LONGEST_BACKOFF_SECONDS = 30
CRD_SECONDS = 5
STUDY_GATHER_SECONDS = 1
"""A Study hears of every change to every member, and most are over in a moment."""


class Controller:
    def __init__(self, settings: Settings, api: Api, cache: Cache) -> None:
        self._settings, self._api, self._cache = settings, api, cache
        self._alarms: dict[Key, asyncio.Event] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._turn = asyncio.Lock()
        self._crowding = Crowding(partial(self._wake, LINEAGES))
        self.resynced_at = time.monotonic()
        self.tenancies: dict[str, Tenancy] = {}
        self.errors = 0
        self._lacks_studies = False
        self.outdated = asyncio.Event()
        """Set when the Study's CRD has come since the start. Only a new process can watch it."""
        self.durations = Histogram(
            "plasticity_operator_reconcile_duration_seconds", "How long reconciles take.", registry=None
        )

    async def resync(self, kinds: Sequence[Kind] = WATCHED) -> None:
        """Lists everything, since a watch can fall silent. Nothing is reconciled before the first listing."""
        missed = [(kind, key) for kind in kinds for key in await self._list(kind)]
        # Oldest first, so that a restart keeps the order of a queue. Those with a task wake by themselves.
        lineages = sorted(
            (key for key in self._cache.keys(LINEAGES) if key not in self._alarms), key=self._created
        )
        for kind, key in [(LINEAGES, key) for key in lineages] + missed:
            self._wake(kind, key)
        # A tenant whose lineages are all deleted still has its spend to show in the metrics.
        for tenancy in filter(None, map(self._tenancy, self._settings.tenants)):
            await refusal_of(tenancy.treasury.open())
        self.resynced_at = time.monotonic()

    async def keep_resyncing(self) -> None:
        for turn in cycle(range(1, CHECKPOINT_RESYNCS + 1)):
            await asyncio.sleep(RESYNC_SECONDS)
            try:
                await self.resync(
                    [kind for kind in WATCHED if kind != CHECKPOINTS or turn == CHECKPOINT_RESYNCS]
                )
            except Exception:
                self.errors += 1
                logger.exception("Listing failed.")

    async def _list(self, kind: Kind) -> set[Key]:
        """Helm adds no CRD in an upgrade, and lineages must go on without the Study's."""
        try:
            return await self._api.resync(kind)
        except Refused as refusal:
            if (kind, refusal.status) != (STUDIES, 404):
                raise
            if not self._lacks_studies:
                logger.warning("No Study can be run until the admin has run `kubectl apply -f crds/`.")
                self._lacks_studies = True
                self._start(self._wait_for_studies())
            return set()

    async def _wait_for_studies(self) -> None:
        while not self.outdated.is_set():
            await asyncio.sleep(CRD_SECONDS)
            with suppress(Exception):  # The listings report an API server that fails.
                await self._api.resync(STUDIES)
                logger.info("Restarting, as the Study's CRD has come.")
                self.outdated.set()

    def _start(self, work: Coroutine[None, None, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    def observe(self, kind: Kind, item: Object, *, deleted: bool) -> None:
        if deleted:
            self._cache.remove(kind, item)
        elif not self._cache.put(kind, item) and kind == CHECKPOINTS:
            return  # The echo of a write, or the watch's own first listing. There are thousands.
        self._wake(kind, key := key_of(kind, item))
        if kind == LINEAGES and (study := study_uid(item)):
            self._wake(STUDIES, (key[0], study))

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for tenancy in self.tenancies.values():
            tenancy.treasury.close()

    def _created(self, key: Key) -> str:
        return str(self._cache.get(LINEAGES, key)[0]["metadata"]["creationTimestamp"])

    def _tenancy(self, name: str) -> Tenancy | None:
        if name in self._settings.tenants and name not in self.tenancies:
            wake = partial(self._wake, LINEAGES)
            self.tenancies[name] = Tenancy(name, self._settings, self._api, self._cache, wake)
        return self.tenancies.get(name)

    def _wake(self, kind: Kind, key: Key) -> None:
        if kind == POLICIES and not key[1]:
            for (namespace, _), alarm in self._alarms.items():
                if namespace == key[0]:
                    alarm.set()
        elif key in self._alarms:
            self._alarms[key].set()
        elif key[1]:
            self._alarms[key] = asyncio.Event()
            self._start(self._work(kind, key))

    async def _work(self, kind: Kind, key: Key) -> None:
        alarm, shared = self._alarms[key], (key, self._settings, self._api, self._cache)
        reconciler = (
            StudyReconciler(*shared)
            if kind == STUDIES
            else Reconciler(*shared, self._tenancy(key[0]), self._crowding, alarm.set)
        )
        backoff = 0.25
        try:
            while True:
                # Kopf hands over one event in each pass of the event loop. If a pass held every reconcile
                # that is due, an operator that is short of CPU would fall minutes behind its watches.
                async with self._turn:
                    await asyncio.sleep(0)
                alarm.clear()
                try:
                    with self.durations.time():
                        rest = await reconciler.reconcile()
                except Exception:
                    self.errors += 1
                    logger.exception("Reconciling failed.", extra={"tenant": key[0], "uid": key[1]})
                    await asyncio.sleep(backoff)
                    backoff = min(2 * backoff, LONGEST_BACKOFF_SECONDS)
                    continue
                backoff = 0.25
                if rest is None and not alarm.is_set():
                    return
                # Spread out, or an edit would wait behind all the lineages that started together.
                longest = random.uniform(RESYNC_SECONDS / 4, RESYNC_SECONDS)
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(rest or longest, longest)):
                        await alarm.wait()
                if kind == STUDIES:
                    await asyncio.sleep(STUDY_GATHER_SECONDS)
        finally:
            reconciler.close()
            del self._alarms[key]
