"""Sets that a researcher pushes: tasks in pods of their own images, and a file of problems."""

import json
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.cluster.image_engine import image_engine, load_into_node
from tests.cluster.installation import INDEX_PORT, VALUES
from tests.cluster.kubectl import Namespace, run, until
from tests.support.lab import Held, call_number
from tests.support.model_server import Answer, ModelServer
from tests.tasks import small_set
from tests.tasks.task_folders import BASE, rewarding, write_task

pytestmark = pytest.mark.cluster
rooted, rootless = Namespace("tasks"), Namespace("rootless")

REFERENCE = {"provider": "baseline", "name": "reference"}
PLASTICITY = Path(sys.executable).with_name("plasticity")


def playing(name, preset="tasks", **options):
    return {"preset": preset, "options": {"set": name, **options}}


def write_rootless(folder):
    """Its solution also outgrows its memory, but not its pod's. The guest must end that one process."""
    image = f"FROM {BASE}\nRUN install -d -o 1234 /app\nWORKDIR /app\nUSER 1234"
    write_task(
        folder,
        "apart",
        toml='artifacts = ["/app/who"]\n[verifier]\nenvironment_mode = "separate"',
        files={"environment/Dockerfile": image},
        solution="python3 -c 'import time; held = b\"x\" * (250 << 20); time.sleep(60)' || id -u > who",
        test=rewarding('[ "$(cat who)" = 1234 -a ! -e /solution/solve.sh ]'),
    )


@pytest.fixture(scope="module")
def lab(tmp_path_factory, researcher):
    """Pushes the sets with a researcher's rights, into namespaces that have no Lineage yet."""
    folder, address = tmp_path_factory.mktemp("sets"), os.environ["CLUSTER_NODE_IP"]

    def command(namespace, *words, engine=()):
        own = {
            "KUBECONFIG": str(researcher(namespace.name).command[-1]),
            "XDG_CACHE_HOME": str(folder / "cache"),
        }
        options = ["-n", namespace.name, "--format", "json"]
        return json.loads(run(*engine, PLASTICITY, *words, *options, env=os.environ | own) or "[]")

    with small_set.package_index(address, INDEX_PORT) as listed, small_set.package_index(address) as other:
        small_set.write(folder / "small", listed, other)
        write_rootless(folder / "plain")
        with image_engine() as engine:
            rows = []
            for namespace, name in ((rooted, "small"), (rootless, "plain"), (rootless, "small")):
                rows += command(namespace, "tasks", "push", folder / name, "--name", name, engine=engine)
            load_into_node({row["image"] for row in rows})
        yield SimpleNamespace(command=command, listed=listed, other=other, address=address)


@pytest.fixture(scope="module")
def small(lab):
    """Its first game of the task `server` waits, with that server up."""

    def is_serving(turns):
        return "TASK-server" in turns[0].text and call_number(3)(turns)

    held = Held(small_set.policy(lab.listed), is_serving)
    with ModelServer(held, host=lab.address) as model:
        spec = rooted.key("small", model.key, model.model("openai-compatible"))
        environment = playing("small", **small_set.options(lab.listed))
        lineage = rooted.lineage("small", spec, environment, rounds=2, parallelism=3)
        yield SimpleNamespace(lineage=lineage, model=model, held=held)


@pytest.fixture(scope="module")
def plain(lab):
    return rootless.lineage("plain", REFERENCE, playing("plain", train=["*"]))


def test_a_killed_engine_finds_its_task_alive_and_proves_nothing_again(small, plain):
    until(lambda: small.held.reached)
    strict = "pod-security.kubernetes.io/enforce=restricted"
    said = run("sh", "-c", f"kubectl label --dry-run=server --overwrite namespace tasks {strict} 2>&1")
    assert "actor-" in said and "engine" not in said
    rooted.kubectl("delete", "pod", "small-engine", "--grace-period=1")
    log = until(lambda: "Reattached" in (log := rooted.kubectl("logs", "small-engine")) and log)
    small.held.released = True
    assert "Proving" not in log


def test_a_task_of_one_numbered_user_needs_no_root_and_one_place_is_enough(lab, plain):
    plain.wait("Complete")
    assert [(row["task"], row["score"]) for row in lab.command(rootless, "games", "plain")] == [("apart", 1)]
    labels = rootless.get("namespace", "rootless")["metadata"]["labels"]
    assert labels["pod-security.kubernetes.io/enforce"] == "restricted"


def test_what_the_admin_has_not_allowed_stalls_before_any_call(lab, small):
    with ModelServer(lambda _: Answer("Done."), host=lab.address) as model:
        spec = rootless.key("refused", model.key, model.model("openai-compatible"))
        hosts = rootless.lineage("hosts", spec, playing("small", allowHosts={"agent": [lab.other.host]}))
        root = rootless.lineage("root", spec, playing("small"))
        assert lab.other.host in hosts.wait_for_stall("HostNotAllowed")
        assert "allowRoot" in root.wait_for_stall("RootNotAllowed")
        assert not model.requests
    root.wait_for_no_pods()
    root.delete()


def test_a_pushed_file_of_problems_is_checked_as_mathematics(lab, tmp_path):
    (file := tmp_path / "roots.jsonl").write_text(
        json.dumps({"problem": "Simplify.", "answer": "3\\sqrt{13}"})
    )
    lab.command(rootless, "tasks", "push", file, "--name", "roots")
    with ModelServer(lambda _: Answer("\\boxed{\\sqrt{117}}"), host=lab.address) as model:
        spec = rootless.key("roots", model.key, model.model("openai-compatible"))
        rootless.lineage("roots", spec, playing("roots", "problems")).wait("Complete")
    assert [row["score"] for row in lab.command(rootless, "games", "roots")] == [1]


def test_two_rounds_on_the_small_set_leak_nothing(lab, small):
    small.lineage.wait("Complete")
    small_set.check(lambda verb: lab.command(rooted, verb, "small"), small.model, lab.listed, lab.other)
    assert not any(game["inexact_resumes"] for game in lab.command(rooted, "games", "small"))
    assert small.lineage.status["images"]["sandbox"] == VALUES["sandbox"]["image"]
    lab.command(rooted, "verify", "small")
