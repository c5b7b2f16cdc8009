"""One model plays and another reflects, each under the tenant's rules."""

import os
from decimal import Decimal

import pytest

from tests.cluster.installation import spend_of
from tests.cluster.kubectl import Failed, Namespace, until
from tests.cluster.scripted_model import ScriptedModel, hex_games
from tests.support.lab import scripted

pytestmark = pytest.mark.cluster
namespace = Namespace("taught")


def test_each_model_has_its_own_key_way_out_and_price():
    host = os.environ["CLUSTER_NODE_IP"]
    with ScriptedModel(host) as player, ScriptedModel(host, key="sk-teacher-0123456789") as teacher:
        player.policy = scripted()
        playing = player.spec(namespace)
        teaching = teacher.spec(namespace, "teacher", prices={"input": 0, "output": 0}, temperature=0.5)
        borrowed = {"model": teaching | {"apiKeySecretRef": playing["apiKeySecretRef"]}}
        lineage = namespace.lineage("taught", playing, hex_games(), rounds=1, reflection=borrowed)
        assert "spec.reflection.model.apiKeySecretRef is not marked" in lineage.wait("Stalled")["message"]
        assert not player.requests + teacher.requests

        with pytest.raises(Failed, match="immutable"):
            lineage.patch(reflection={"model": {"temperature": 1}})
        lineage.patch(reflection={"model": {"apiKeySecretRef": teaching["apiKeySecretRef"]}})
        until(lambda: lineage.status["state"] == "Complete")

    assert {request.body["temperature"] for request in teacher.requests} == {0.5}
    assert lineage.status["spendUsd"] == pytest.approx(float(player.bill), abs=1e-4)
    lineage.wait_for_no_pods()
    assert Decimal(spend_of("taught")["spentUsd"]) == player.bill + teacher.bill
