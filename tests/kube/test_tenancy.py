"""A sandbox that no node has room for, among its tenant's other lineages."""

import pytest

from plasticity.kube.link import Pending, Report, Want
from plasticity.kube.operator import tenancy as tenancies
from plasticity.kube.operator.cache import Cache
from plasticity.kube.operator.pod_plan import Plan, orders
from tests.kube.scenes import CHECKPOINT, deleting, new_view, settings, with_engine, with_sandbox

UNSCHEDULABLE = {
    "phase": "Pending",
    "containerStatuses": [],
    "conditions": [{"type": "PodScheduled", "status": "False"}],
}


class Tenant:
    """With two places, both taken by the lineage `huge`."""

    def __init__(self, **state):
        self.woken = []
        self._tenancy = tenancies.Tenancy(
            "default", settings(maxSandboxes=2), None, Cache(), self.woken.append
        )
        self.huge = with_sandbox(with_sandbox(with_engine(new_view()), "a", **state), "b", **state)
        assert self.ask("huge", self.huge) == (0, [], None)

    def ask(self, lineage, view=None, wanted=0, want=None):
        view = view or with_engine(new_view())
        plan = Plan(False, False, dict.fromkeys(map(str, range(wanted)), want or Want("actor", 0)), [])
        pods = [view.engine, *view.sandboxes.values()]
        plan, problem = self._tenancy.ration(lineage, pods, view.unplaced, plan)
        doomed = [pod["metadata"]["name"] for pod in plan.delete_sandboxes]
        return len(plan.create_sandboxes), doomed, problem and problem.reason


def test_it_gives_its_place_to_one_that_waits_and_does_not_take_it_back():
    tenant = Tenant(**UNSCHEDULABLE)
    assert tenant.ask("small", wanted=1) == (0, [], "WaitingForTurn")
    assert ("default", "huge") in tenant.woken
    assert tenant.ask("huge", tenant.huge) == (0, ["actor-a"], None)

    del tenant.huge.sandboxes["a"]
    assert tenant.ask("huge", tenant.huge, wanted=1) == (0, [], "WaitingForRoom")
    assert tenant.ask("small", wanted=1) == (1, [], None)
    assert tenant.ask("huge", tenant.huge, wanted=1) == (0, [], "WaitingForRoom")

    tenant.ask("small")
    assert tenant.ask("huge", tenant.huge, wanted=1) == (1, [], None)


@pytest.mark.parametrize(("seconds", "reason"), [(1000, "WaitingForRoom"), (0, "WaitingForTurn")])
def test_its_lineage_joins_the_queue_again_after_a_while(monkeypatch, seconds, reason):
    monkeypatch.setattr(tenancies, "YIELD_SECONDS", seconds)
    tenant = Tenant(**UNSCHEDULABLE)
    tenant.ask("huge")
    tenant.ask("small", wanted=2)

    assert tenant.ask("huge", wanted=1) == (0, [], reason)


def test_a_sandbox_that_runs_keeps_its_place():
    tenant = Tenant()
    tenant.ask("small", wanted=1)
    assert tenant.ask("huge", tenant.huge) == (0, [], None)


def test_its_engine_just_goes_on_waiting():
    view = with_sandbox(with_engine(new_view(), Report({"a": Want("actor", 0)})), "a", **UNSCHEDULABLE)
    view.sandboxes["a"] = deleting(view.sandboxes["a"])
    assert isinstance(orders(view, None).sandboxes["a"], Pending)


def test_a_full_tenant_still_gives_each_lineage_one_second_sandbox():
    tenant, second = Tenant(), Want("actor", 0, second=True)
    assert tenant.ask("huge", tenant.huge, wanted=2, want=second) == (1, [], "WaitingForTurn")
    tenant.huge.sandboxes["c"] = tenant.huge.blueprints.sandbox(CHECKPOINT, "c", second)
    assert tenant.ask("huge", tenant.huge, wanted=1, want=second) == (0, [], "WaitingForTurn")
