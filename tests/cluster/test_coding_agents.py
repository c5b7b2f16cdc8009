"""The real Claude Code and Codex play and reflect in pods of the agents' image."""

import os

import pytest

from tests.cluster.installation import VALUES
from tests.cluster.kubectl import Namespace
from tests.support.coding_agents import LESSON, PROVIDERS, QUIT, SKILL, learn, scripted
from tests.support.lab import outputs
from tests.support.model_server import ModelServer

pytestmark = pytest.mark.cluster
namespace = Namespace("agents")


@pytest.mark.parametrize("agent", PROVIDERS)
def test_it_plays_reflects_and_inherits(agent, store):
    policy = scripted(["./nh.sh keys s; mkdir /workspace/inventory/new; env", QUIT], [learn(agent)])
    with ModelServer(policy, host=os.environ["CLUSTER_NODE_IP"]) as server:
        model = namespace.key(agent, server.key, server.model(PROVIDERS[agent], maxOutputTokens=2000))
        environment = {"preset": "nethack", "train": {"games": 1}}
        sandbox = {"cpu": 0.5, "memory": "1Gi"}
        lineage = namespace.lineage(agent, model, environment, agent=agent, rounds=1, sandbox=sandbox)

        lineage.wait("Complete")

    assert lineage.status["images"]["sandbox"] == VALUES["sandbox"]["agentsImage"]
    assert [(game["forfeit"], len(game["moves"])) for game in store.command("games", lineage)] == [
        (None, 2)
    ] * 2
    last = server.requests[-1]
    assert LESSON in str(last.body)
    assert SKILL in str(last.body)
    (seen,) = outputs(last.conversation)
    assert "Dlvl:1" in seen
    assert "Read-only file system" in seen
    assert server.key not in seen
    assert store.command("costs", lineage)["total"] == pytest.approx(float(server.bill), abs=1e-12)
    store.command("verify", lineage)
    lineage.wait_for_no_pods()
