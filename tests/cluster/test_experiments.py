"""Forks and added games on the cluster, read with a researcher's kubeconfig alone."""

import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.cluster.kubectl import Failed, Namespace, run
from tests.cluster.scripted_model import hex_games

pytestmark = pytest.mark.cluster
namespace = Namespace("experiments")

LEARNER = {"provider": "baseline", "name": "learner"}


@pytest.fixture(scope="module")
def environment(researcher):
    kubeconfig = str(researcher(namespace.name).command[-1])
    return {"PATH": os.environ["PATH"], "KUBECONFIG": kubeconfig, "AWS_EC2_METADATA_DISABLED": "true"}


@pytest.fixture(scope="module")
def plasticity(environment):
    return lambda *arguments: run(Path(sys.executable).with_name("plasticity"), *arguments, env=environment)


@pytest.fixture(scope="module")
def parent():
    lineage = namespace.lineage(
        "parent", LEARNER, hex_games(1), rounds=1, startFrom={"files": {"notes.md": "Hi."}}
    )
    lineage.wait("Complete")
    return lineage


def test_a_fork_starts_from_its_own_tenants_lineage_and_from_no_others(parent, plasticity):
    start = {"lineage": "parent", "checkpoint": 1, "without": ["AR-0002"]}
    fork = namespace.lineage("fork", LEARNER, hex_games(0, 1), startFrom=start)
    stranger = Namespace("chess").lineage("stranger", LEARNER, hex_games(0, 1), startFrom=start)

    fork.wait("Complete")

    artifacts = json.loads(plasticity("inventory", "show", "fork", "-n", namespace.name, "--format", "json"))
    assert [artifact["id"] for artifact in artifacts] == ["AR-0001"]
    assert "no lineage 'parent'" in stranger.wait_for_stall("ParentMissing")
    stranger.namespace.kubectl("delete", "lineage", "stranger")
    with pytest.raises(Failed, match="Forbidden"):
        plasticity("results", "stranger", "-n", "chess")


def test_the_view_reads_a_tenants_store_as_its_researcher(parent, environment):
    command = [Path(sys.executable).with_name("plasticity"), "view", "-n", namespace.name]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as view:
        try:
            address, read = view.stdout.readline().strip(), build_opener(ProxyHandler({})).open
            assert b'href="parent/"' in read(address).read()
            assert read(f"{address}parent/pack?name=game:parent/checkpoint_000_train_000").read()
        finally:
            view.terminate()
    assert view.returncode == 0


def test_games_added_to_a_finished_lineage_can_be_watched_exported_and_verified(parent, plasticity, tmp_path):
    parent.patch(moreGames=[{"checkpoints": [1], "games": 2}])
    parent.wait("Complete")

    plasticity("watch", "parent", "-n", namespace.name)
    plasticity("export", "parent", tmp_path, "-n", namespace.name)

    assert json.loads(plasticity("verify", "parent", "--store", tmp_path, "--format", "json"))["games"] == 4
