"""A diagnosis is added to a finished lineage, with a judge that has its own endpoint and key."""

import os
from decimal import Decimal

import pytest

from tests.cluster.installation import spend_of
from tests.cluster.kubectl import Namespace, until
from tests.cluster.scripted_model import hex_games
from tests.support.judge import judging
from tests.support.model_server import ModelServer

pytestmark = pytest.mark.cluster
namespace = Namespace("diagnosis")


def test_a_finished_lineage_is_diagnosed_within_a_budget_of_its_own(store):
    lineage = namespace.lineage("judged", {"provider": "baseline", "name": "random"}, hex_games())
    lineage.wait("Complete")
    played_usd = lineage.status["spendUsd"]

    with ModelServer(judging(), host=os.environ["CLUSTER_NODE_IP"], key="sk-judge-0123456789") as server:
        judge = namespace.key("judge", server.key, server.model("openai-compatible"))
        lineage.patch(diagnosis={"judge": judge, "budget": {"maxUsd": 0.001}})
        assert "spec.diagnosis.budget.maxUsd" in lineage.wait("Paused")["message"]
        assert not server.requests

        lineage.patch(diagnosis={"budget": {"maxUsd": 1}})
        until(lambda: lineage.status["state"] == "Complete")

    diagnosis = lineage.status["diagnosis"]
    assert (diagnosis["games"], diagnosis["labelled"], diagnosis["unlabelled"]) == (1, 1, 0)
    assert diagnosis["spendUsd"] == pytest.approx(float(server.bill), abs=1e-4)
    assert lineage.status["spendUsd"] == played_usd
    assert store.command("costs", lineage)["diagnosis"] == pytest.approx(float(server.bill))
    lineage.wait_for_no_pods()
    assert Decimal(spend_of("diagnosis")["spentUsd"]) == server.bill
