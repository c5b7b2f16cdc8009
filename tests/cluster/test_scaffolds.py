"""The real mini-swe-agent runs in a pod of its own image, and works on tasks in theirs. None is root."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.cluster.image_engine import image_engine, load_into_node
from tests.cluster.kubectl import Namespace, run
from tests.scaffolds import mini
from tests.support import program_image
from tests.support.model_server import ModelServer

pytestmark = pytest.mark.cluster
namespace = Namespace("scaffolds")


def test_mini_swe_agent_learns_on_the_ledger_and_finds_no_marker(store, researcher, tmp_path):
    mini.write(tmp_path / "tasks")
    own = {"KUBECONFIG": str(researcher(namespace.name).command[-1]), "XDG_CACHE_HOME": str(tmp_path)}
    push = [
        Path(sys.executable).with_name("plasticity"),
        "tasks",
        "push",
        tmp_path / "tasks",
        "--name",
        "two",
    ]
    with image_engine() as engine:
        pushed = run(*engine, *push, "-n", namespace.name, "--format", "json", env=os.environ | own)
        load_into_node({program_image.build(engine), *(row["image"] for row in json.loads(pushed))})
    environment = {"preset": "tasks", "options": {"set": "two", **mini.OPTIONS}}
    with ModelServer(mini.policy(), host=os.environ["CLUSTER_NODE_IP"]) as server:
        model = namespace.key("mini", server.key, server.model("openai-compatible"))
        sandbox = {"cpu": 0.5, "memory": "500Mi"}
        lineage = namespace.lineage("mini", model, environment, rounds=1, sandbox=sandbox, **mini.spec())
        lineage.wait("Complete")
    mini.check(lambda verb: store.command(verb, lineage), server)
    lineage.wait_for_no_pods()
