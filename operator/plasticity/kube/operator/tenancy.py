"""What the lineages of one tenant share: its money, and its places for engines and sandboxes."""

import time
from collections.abc import Callable
from dataclasses import replace

from plasticity.kube.operator.api import Api
from plasticity.kube.operator.cache import Cache, Key
from plasticity.kube.operator.objects import (
    LINEAGES,
    PODS,
    ROLE,
    SANDBOX_ROLES,
    SECOND,
    WAITING_FOR_TURN,
    Object,
    Problem,
    annotations_of,
    is_deleting,
    labels_of,
)
from plasticity.kube.operator.pod_plan import Plan
from plasticity.kube.operator.settings import Settings
from plasticity.kube.operator.treasury import Treasury
from plasticity.kube.operator.turns import Turns

YIELD_SECONDS = 30
"""How long a lineage whose sandbox found no node gets only the places that nobody waits for."""


class Tenancy:
    """Made once the cache is filled, so that a restarted operator counts the pods that are there."""

    def __init__(
        self, name: str, settings: Settings, api: Api, cache: Cache, wake: Callable[[Key], None]
    ) -> None:
        def wake_all() -> None:
            for key in cache.keys(LINEAGES):
                if key[0] == name:
                    wake(key)

        tenant = settings.tenants[name]
        self._wake: Callable[[str], None] = lambda uid: wake((name, uid))
        self._unplaced: set[str] = set()
        self._yields_until: dict[str, float] = {}
        self.treasury = Treasury(name, settings, api, cache.has, wake_all)
        self.sandboxes = Turns(tenant.max_sandboxes, self._wake)
        # An engine is of no use without a sandbox.
        self.lineages = Turns(min(tenant.max_lineages, tenant.max_sandboxes), self._wake)
        for namespace, uid in cache.keys(PODS):
            if namespace == name:
                self.note(uid, cache.get(PODS, (namespace, uid)))

    def note(self, lineage: str, pods: list[Object]) -> None:
        """For a lineage that asks for nothing."""
        self._unplaced.discard(lineage)
        self._yields_until.pop(lineage, None)
        self.lineages.take(lineage, int(bool(pods)))
        self.sandboxes.take(lineage, _count_sandboxes(pods))

    def ration(
        self, lineage: str, pods: list[Object], unplaced: list[Object], plan: Plan
    ) -> tuple[Plan, Problem | None]:
        """Cuts the plan down to what it is this lineage's turn to have, and says why if that is less."""
        # A lineage whose engine is being replaced keeps its place, or its sandboxes would sit idle.
        admitted = self.lineages.take(lineage, int(bool(pods)), int(plan.create_engine and not pods))
        yields, wanted = self._yields(lineage, bool(unplaced)), len(plan.create_sandboxes)
        taken = self.sandboxes.take(lineage, _count_sandboxes(pods), 0 if yields else wanted)
        if plan.create_engine and not (pods or admitted):
            why = f"The tenant may run {self.lineages.limit} lineages at once. This one starts in its turn."
            return replace(plan, create_engine=False), Problem(WAITING_FOR_TURN, why, stalls=False)
        if yields:
            taken = self.sandboxes.take_idle(lineage, wanted)
            # It stays while nobody wants its place, as a sign for an autoscaler.
            if self.sandboxes.is_short and not any(map(is_deleting, pods)):
                plan = replace(plan, delete_sandboxes=plan.delete_sandboxes + unplaced[:1])
        if taken == wanted:
            return plan, None
        wants = sorted(plan.create_sandboxes.items(), key=lambda item: not item[1].second)
        if wants[0][1].second and not any(SECOND in annotations_of(pod) for pod in pods):
            taken = max(taken, 1)
        plan = replace(plan, create_sandboxes=dict(wants[:taken]))
        if yields:
            why = "No node has room for the sandbox pod, so the tenant's other lineages go first."
            return plan, Problem("WaitingForRoom", why, stalls=False)
        for holder in self._unplaced:
            self._wake(holder)
        why = (
            f"The tenant may use {self.sandboxes.limit} sandboxes at once. Each that ends goes to the "
            "lineage that has the fewest."
        )
        return plan, Problem(WAITING_FOR_TURN, why, stalls=False)

    def _yields(self, lineage: str, is_unplaced: bool) -> bool:
        self._unplaced.discard(lineage)
        if is_unplaced:
            self._unplaced.add(lineage)
            self._yields_until[lineage] = time.monotonic() + YIELD_SECONDS
        return time.monotonic() < self._yields_until.get(lineage, 0)


def _count_sandboxes(pods: list[Object]) -> int:
    return sum(labels_of(pod).get(ROLE) in SANDBOX_ROLES for pod in pods)
