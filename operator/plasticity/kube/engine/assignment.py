"""Runs the lineage as the operator orders, and says how it goes."""

import asyncio
import logging
from contextlib import AsyncExitStack, closing
from typing import Any

from msgspec.structs import asdict, replace

from plasticity.api.lineage import Lineage
from plasticity.api.path_options import SET
from plasticity.errors import BadInput, Stalled
from plasticity.kube.engine.grants import Grants
from plasticity.kube.engine.purse import Purse
from plasticity.kube.engine.sandboxes import PodSandboxes
from plasticity.kube.engine.stored_proofs import stored_proofs
from plasticity.kube.engine.terms import Key, TenantAllowance, check_destination, tenant_prices
from plasticity.kube.link import Farewell, Orders, Report
from plasticity.kube.tariffs import Tariff
from plasticity.money.budget import Allowance
from plasticity.protocol.gauge import Gauge
from plasticity.protocol.progress import Progress
from plasticity.run.lineage import DiagnosingRunner
from plasticity.run.study_curves import curve_of_member
from plasticity.store.interface import Store
from plasticity.store.locations import open_store
from plasticity.store.patient_store import PatientStore
from plasticity.tasks.harbor.task import hashed

logger = logging.getLogger(__name__)

# Besides bad input. After any other stall, such as a changed model, each new engine could pay for a call.
_FREE_TO_RETRY = {
    "AlreadyRunning",
    "NetworkPolicyNotEnforced",
    "NodeReachable",
    "OpponentFailed",
    "ProviderUnreachable",
    "SandboxesKilled",
    "SandboxLost",
    "SandboxNotSealed",
    "SandboxUnavailable",
    "StoreUnavailable",
}


def _answered_calls(progress: Progress) -> int:
    played = sum(spend.calls for account, spend in progress.accounts.items() if account != "unconfirmed")
    return played + (progress.diagnosis.answered if progress.diagnosis else 0)


async def _study_curve(records: Store, lineage: Lineage) -> list[dict[str, Any]] | None:
    if not lineage.spec.study:
        return None
    with closing(PatientStore(records)) as store:
        return await store.do(lambda: curve_of_member(records, lineage.metadata.name))


class Engine:
    def __init__(self, address: str) -> None:
        self.news = asyncio.Event()
        self.terminated = asyncio.Event()
        self.purse = Purse(self.news.set)
        self._grants = Grants(self.news.set)
        self._sandboxes = PodSandboxes(self._grants, address)
        self._orders: Orders | None = None
        self._awake = asyncio.Event()
        self._runner: DiagnosingRunner | None = None
        self._cut_short: asyncio.Timeout | None = None
        self._farewell: Farewell | None = None
        self._calls_at_start: int | None = None
        self._gauge = Gauge()

    def obey(self, orders: Orders | None) -> None:
        if orders and not orders.manifest:
            self.terminate()
        else:
            self._grants.hear(orders.sandboxes if orders else None)
        if orders:
            self._sandboxes.spares.hear(crowded=orders.crowded)
        if orders and orders.funds:
            self.purse.hear(orders.funds)
        if orders and orders.manifest:
            earlier, self._orders = self._orders, orders
            self._awake.set()
            if self.purse.shortfall or (earlier and earlier.generation != orders.generation):
                self._adjust()

    def terminate(self) -> None:
        if self.terminated.is_set():
            return
        self.purse.close()
        self._sandboxes.hand_over()
        self.terminated.set()
        self._awake.set()
        self._adjust()
        logger.info("Letting the calls in flight land, as the pod is being deleted.")

    def report(self) -> Report:
        progress = self._runner.progress() if self._runner else None
        if progress:
            progress = replace(progress, plasticity=self._gauge.read(progress))
        if progress and self.purse.is_denied:
            progress = replace(
                progress, notice="Near the tenant's ceiling: waiting for calls in flight to end."
            )
        if progress and self._calls_at_start is None:
            self._calls_at_start = _answered_calls(progress)
        answered = progress is not None and _answered_calls(progress) != self._calls_at_start
        return Report(
            self._grants.wanted,
            self._grants.held,
            progress,
            answered,
            self._farewell,
            self._sandboxes.starts,
            self.purse.claim(),
            sorted(self._grants.spares),
        )

    async def run(self, store: str, keys: dict[str, Key], seat: str) -> None:
        """`keys` are by the path of their model under `spec`."""
        await self._awake.wait()
        if self._orders is None or self.terminated.is_set():
            return
        # The generation at the start: an edit that comes as the run ends is then never taken for obeyed.
        generation, lineage = self._orders.generation, Lineage.model_validate_json(self._orders.manifest)
        self._sandboxes.memory_bytes = lineage.spec.sandbox.memory_bytes
        try:
            allowances = self._accept_terms(lineage, keys, self._orders.tariffs)
            self._runner = DiagnosingRunner(
                lineage,
                records := open_store(store),
                self._sandboxes,
                keys={field: key.value for field, key in keys.items()},
                seat=seat,
                allowances=allowances,
            )
            async with asyncio.timeout(None) as self._cut_short, AsyncExitStack() as stack:
                if SET in (options := lineage.spec.environment.options):
                    prefix = f"_proofs/{self._orders.permit}/{hashed(options[SET])}/"
                    await stack.enter_async_context(
                        stored_proofs(records, prefix, lambda: self._calls_at_start is not None)
                    )
                self._adjust()
                ending = await self._runner.run()
            curve = await _study_curve(records, lineage) if ending == "complete" else None
        except TimeoutError:
            if not (self._cut_short and self._cut_short.expired()):
                raise
            self._farewell = Farewell(generation, "suspended")
        except Stalled as stall:
            free = isinstance(stall, BadInput) or stall.reason in _FREE_TO_RETRY or not self.report().progress
            self._farewell = Farewell(generation, "stalled", stall.reason, str(stall), retry=free)
        else:
            if progress := self._runner.progress():
                await self._gauge.catch_up(progress)
            message = (progress and progress.notice) or ""
            needed = progress.unaffordable_usd if progress and ending == "budget" else None
            self._farewell = Farewell(
                generation,
                ending,
                message=message,
                needed_usd=float(needed) if needed else None,
                diagnosed=self._runner.diagnosed,
                curve=curve,
            )
        if self._farewell.outcome == "suspended" and self.purse.shortfall:
            self._farewell = Farewell(
                generation, "ceiling", "CeilingReached", needed_usd=float(self.purse.shortfall)
            )
        self.purse.close()
        logger.info("The run has ended.", extra={"farewell": asdict(self._farewell)})
        self.news.set()

    def _accept_terms(
        self, lineage: Lineage, keys: dict[str, Key], offered: list[str]
    ) -> dict[str, Allowance]:
        tariffs = [Tariff.model_validate_json(tariff) for tariff in offered]
        allowances: dict[str, Allowance] = {}
        for field, model in lineage.spec.paid_models.items():
            check_destination(field, model, keys[field])
            allowances[field] = TenantAllowance(self.purse, tenant_prices(field, model, tariffs))
        return allowances

    def _adjust(self) -> None:
        if (
            not (self._runner and self._orders and self._cut_short)
            or self._farewell
            or self._cut_short.expired()
        ):
            return
        spec = Lineage.model_validate_json(self._orders.manifest).spec
        suspend = spec.suspend or self.terminated.is_set() or self.purse.shortfall is not None
        self._runner.adjust(spec.model_copy(update={"suspend": suspend}))
        # Before the start no call is in flight, and the runner may be waiting for a pod that will never come.
        if suspend and self._runner.progress() is None:
            self._cut_short.reschedule(0)
