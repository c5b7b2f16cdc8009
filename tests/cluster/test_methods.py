"""The real `gepa` package learns in a pod of its own image, which takes its tenant's one place."""

import os
import sys
from pathlib import Path

import pytest

from tests.cluster.image_engine import image_engine, load_into_node
from tests.cluster.kubectl import Namespace, run
from tests.methods import gepa_arm
from tests.methods.pupil import pupil
from tests.support import program_image
from tests.support.model_server import ModelServer

pytestmark = pytest.mark.cluster
namespace = Namespace("methods")


def test_gepa_learns_on_the_ledger_and_finds_no_marker(store, researcher, tmp_path):
    with image_engine() as engine:
        load_into_node([program_image.build(engine)])
    own = os.environ | {"KUBECONFIG": str(researcher(namespace.name).command[-1])}

    def command(*words):
        return run(Path(sys.executable).with_name("plasticity"), *words, "-n", namespace.name, env=own)

    command("tasks", "push", gepa_arm.write_marked(tmp_path / "marked.jsonl"), "--name", "marked")
    environment = gepa_arm.environment("") | {"options": {"set": "marked", "checker": "number"}}
    with ModelServer(pupil, host=os.environ["CLUSTER_NODE_IP"]) as server:
        model = namespace.key("gepa", server.key, server.model("openai-compatible"))
        reflection = gepa_arm.reflection(server)
        lineage = namespace.lineage(
            "gepa", model, environment, rounds=1, parallelism=1, reflection=reflection
        )
        lineage.wait("Complete")
    transcript = command("transcript", "gepa", "checkpoint_000_reflection_001")
    gepa_arm.check(lambda verb: store.command(verb, lineage), transcript, server)
    lineage.wait_for_no_pods()
