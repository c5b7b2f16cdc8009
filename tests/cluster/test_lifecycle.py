"""Pausing, going on, extending and deleting."""

from decimal import Decimal

import pytest

from tests.cluster.installation import spend_of
from tests.cluster.kubectl import Namespace, until
from tests.cluster.scripted_model import hex_games

pytestmark = pytest.mark.cluster
namespace = Namespace("lifecycle")


def test_a_lineage_pauses_at_its_budget_and_when_suspended_and_can_be_extended(serve_model, store):
    model = serve_model()
    # A call's worst case is about a cent, so the budget has room for only the first few.
    lineage = namespace.lineage("paused", model.spec(namespace), hex_games(), budget={"maxUsd": 0.012})

    assert lineage.wait("Paused")["reason"] == "BudgetReached"
    assert 0 < model.bill <= 0.012
    assert lineage.status["spendUsd"] == pytest.approx(float(model.bill), abs=1e-4)
    lineage.wait_for_no_pods()

    model.hold("actor")
    lineage.patch(budget={"maxUsd": 10})
    model.wait_for_held()
    lineage.patch(suspend=True)
    until(lambda: lineage.status["state"] == "Pausing")
    sent = len(model.requests)
    model.release()
    assert lineage.wait("Paused")["reason"] == "Suspended"
    assert len(model.requests) == sent
    lineage.wait_for_no_pods()

    lineage.patch(suspend=False)
    lineage.wait("Complete")
    assert lineage.status["checkpoint"] == 0

    lineage.patch(rounds=1)
    lineage.wait("Complete")
    assert lineage.status["checkpoint"] == 1
    lineage.wait_for_no_pods()
    costs = store.command("costs", lineage)
    assert costs["total"] == pytest.approx(float(model.bill), abs=1e-6)
    assert costs["discarded"] == costs["unconfirmed"] == 0


def test_a_missing_price_and_a_bill_are_added_to_a_lineage_that_has_begun(serve_model, store):
    model = serve_model()
    model.fail("dropped")
    spec = model.spec(namespace, prices={"input": 0.3, "output": 1.2})
    lineage = namespace.lineage("amended", spec, hex_games())
    assert lineage.wait("Stalled")["reason"] == "UnpricedCache"

    lineage.patch(model={"prices": {"cacheRead": 0.03}})
    lineage.wait("Complete")
    lineage.patch(settlements=[{"through": "2999-01-01T00:00:00Z", "billedUsd": 0.001}])
    lineage.wait("Complete")
    costs = store.command("costs", lineage)
    assert (costs["unconfirmed"], costs["discarded"]) == (0, 0.001)
    assert costs["train"] == pytest.approx(float(model.bill), abs=1e-6)


def test_another_egress_rule_stops_a_lineage_and_deleting_it_removes_its_pods(serve_model, store):
    model, opened = serve_model(), Namespace("opened")
    model.hold("actor", from_call=2)
    lineage = opened.lineage("opened", model.spec(opened), hex_games())
    model.wait_for_held()

    policy = {
        "podSelector": {},
        "policyTypes": ["Egress"],
        "egress": [{"ports": [{"protocol": "UDP", "port": 53}]}],
    }
    opened.apply(
        {
            "apiVersion": "networking.k8s.io/v1",
            "kind": "NetworkPolicy",
            "metadata": {"name": "allow-dns"},
            "spec": policy,
        }
    )
    assert "allow-dns" in lineage.wait_for_stall("SandboxEgressAllowed")
    until(lambda: not lineage.pods("actor"))
    model.answer_held()
    lineage.wait_for_no_pods()

    opened.kubectl("delete", "networkpolicy", "allow-dns")
    model.wait_for_held()
    assert lineage.status["state"] != "Stalled"

    opened.kubectl("delete", "lineage", lineage.name)
    until(lambda: all("deletionTimestamp" in pod["metadata"] for pod in lineage.pods().values()))
    sent = len(model.requests)
    model.release()
    lineage.wait_for_no_pods()
    assert len(model.requests) == sent
    assert store.objects(lineage)
    until(lambda: not spend_of("opened")["engines"])
    assert [Decimal(spend_of("opened")[field]) for field in ("spentUsd", "lostUsd")] == [model.bill, 0]
    until(lambda: not opened.get("checkpoints,networkpolicies", "-l", lineage.selector)["items"])


def test_a_lineage_waits_for_room_and_can_be_suspended_meanwhile():
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "one-pod"}}
    namespace.apply(quota | {"spec": {"hard": {"pods": "1"}}})
    lineage = namespace.lineage("cramped", {"provider": "baseline", "name": "random"}, hex_games())

    until(lambda: lineage.checkpoints() and lineage.wait("Reconciling")["reason"] == "WaitingForRoom")
    assert "quota one-pod is full (pods=1)" in lineage.wait("Reconciling")["message"]
    lineage.patch(suspend=True)
    lineage.wait("Paused", 120)  # Less than an engine would wait for its first sandbox.
    lineage.wait_for_no_pods()

    namespace.kubectl("delete", "resourcequota", "one-pod")
    lineage.patch(suspend=False)
    lineage.wait("Complete")
