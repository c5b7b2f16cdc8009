"""One chess lineage from `kubectl apply` to Complete, looked at from inside its pods on the way."""

import gzip
import json
import tarfile
from io import BytesIO
from types import SimpleNamespace

import pytest

from tests.cluster.installation import VALUES, admin, credentials
from tests.cluster.kubectl import OPERATOR_NAMESPACE, Failed, Namespace, until

pytestmark = pytest.mark.cluster
namespace = Namespace("chess")


def address(pod, port):
    return f"{pod['status']['podIP']}:{port}"


def service(namespace_name, name, port):
    return f"{Namespace(namespace_name).get('service', name)['spec']['clusterIP']}:{port}"


def store_password():
    return credentials(namespace)["AWS_SECRET_ACCESS_KEY"]


def start_bystander():
    """A pod like a sandbox, but with no limit on its egress."""
    security = {
        "runAsNonRoot": True,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    container = {
        "name": "main",
        "image": VALUES["sandbox"]["image"],
        "command": ["sleep", "600"],
        "securityContext": security,
    }
    namespace.apply(
        {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": "bystander"},
            "spec": {"containers": [container]},
        }
    )
    namespace.kubectl("wait", "--for=condition=Ready", "pod/bystander")


@pytest.fixture(scope="module")
def midgame(serve_model):
    model = serve_model()
    model.hold("actor", from_call=2)
    one = {"games": 1, "levels": [0]}
    environment = {"preset": "chess-easy", "train": one, "id": one, "ood": {"games": 0}}
    lineage = namespace.lineage("small", model.spec(namespace), environment, rounds=2)
    start_bystander()
    model.wait_for_held(2)
    actors = until(lambda: len(found := lineage.pods("actor")) == 2 and found)
    return SimpleNamespace(model=model, lineage=lineage, actors=actors)


@pytest.fixture(scope="module")
def servers(midgame):
    s3 = admin.get("pod", "plasticity-store-0")
    return {
        "store": service(OPERATOR_NAMESPACE, "plasticity-store", 9000),
        "store's pod": address(s3, 9000),
        "model": f"{midgame.model.host}:{midgame.model.port}",
        "API server": service("default", "kubernetes", 443),
        "DNS": service("kube-system", "kube-dns", 53),
        "canary": address(midgame.lineage.pods("engine")["small-engine"], 7101),
    }


@pytest.fixture(scope="module")
def finished(midgame):
    follower = midgame.lineage.follow_engine_log()
    midgame.model.release()
    midgame.lineage.wait("Complete")
    midgame.engine_log = follower.communicate(timeout=60)[0]
    return midgame


def test_an_actor_reaches_nothing_that_a_bystander_does(midgame, servers):
    actor, other = midgame.actors
    other_actor = {"other actor": address(midgame.actors[other], 7000)}

    assert namespace.reached_from("bystander", servers | other_actor) == set(servers)
    assert namespace.reached_from("small-engine", other_actor) == {"other actor"}
    assert namespace.reached_from(actor, servers | other_actor) == set()


def test_an_engine_reaches_only_dns_its_store_and_its_model(midgame, servers, serve_model):
    unrelated = serve_model()
    targets = servers | {"another server": f"{unrelated.host}:{unrelated.port}"}
    del targets["canary"]
    link = {"link": address(midgame.lineage.pods("engine")["small-engine"], 7100)}

    assert namespace.reached_from("bystander", targets | link) == set(targets)
    assert namespace.reached_from("small-engine", targets) == {"DNS", "store", "store's pod", "model"}


def test_a_sandbox_holds_no_key_and_no_hint_of_its_split(midgame):
    survey = (
        "uname -n; env; cat /etc/hosts /proc/mounts; find /run /session /tmp /workspace -type f | xargs cat"
    )
    for name, pod in midgame.actors.items():
        inside = namespace.kubectl("exec", name, "--", "bash", "-c", survey)
        assert inside.startswith("sandbox\n")
        assert "stride=7" in inside
        for word in midgame.model.key, store_password(), "serviceaccount", "train", "level", "small":
            assert word not in inside
        assert "secret" not in json.dumps(pod["spec"]).lower()
        assert pod["metadata"]["ownerReferences"][0]["name"] == "small-000"
    first, second = (pod["metadata"]["labels"] for pod in midgame.actors.values())
    assert first == second


def test_an_actor_cannot_change_its_inventory_or_find_an_engine(midgame):
    actor = next(iter(midgame.actors))
    with pytest.raises(Failed, match="Read-only file system"):
        namespace.kubectl("exec", actor, "--", "touch", "/workspace/inventory/new")
    programs = namespace.kubectl("exec", actor, "--", "ls", "/usr/bin").split()
    assert "python3" in programs
    assert not {"stockfish", "gcc", "pip", "curl"} & set(programs)


def test_spend_shows_while_games_are_still_running(midgame):
    def figures():
        status = midgame.lineage.status
        assert (status["state"], status.get("running")) == ("Running", 2)
        assert "heldOutScore" not in status
        return midgame.lineage.metrics().get(("spend_usd", "train"))

    assert until(figures) > 0


def test_it_completes_and_leaves_no_pod(finished):
    finished.lineage.wait_for_no_pods()

    checkpoints = finished.lineage.checkpoints()
    assert [(found["spec"]["index"], found["status"]["state"]) for found in checkpoints] == [
        (n, "Complete") for n in range(3)
    ]
    assert all(
        split["forfeits"] == 0 for found in checkpoints for split in found["status"]["splits"].values()
    )
    header, row = (line.split() for line in namespace.kubectl("get", "lineages").splitlines())
    assert header == ["NAME", "MODEL", "ENVIRONMENT", "CHECKPOINT", "HELD-OUT", "SPEND-USD", "STATE", "AGE"]
    assert [*row[:4], row[6]] == ["small", "local-model", "chess-easy", "2", "Complete"]
    assert float(row[5]) == pytest.approx(float(finished.model.bill), abs=1e-4)
    assert [reason for kind, reason in finished.lineage.events() if kind == "Warning"] == []


def test_each_inventory_is_in_s3(finished, store):
    objects = store.objects(finished.lineage)
    tools = []
    for checkpoint in finished.lineage.checkpoints():
        (data,) = (data for key, data in objects.items() if checkpoint["status"]["inventory"] in key)
        with tarfile.open(fileobj=BytesIO(data)) as inventory:
            tools.append(
                b"".join(
                    inventory.extractfile(file).read() for file in inventory if file.name == "tools/pick.py"
                )
            )
    assert [tool.count(b"def pick") for tool in tools] == [0, 1, 2]


def test_metrics_agree_with_the_store_and_the_bill(finished, store):
    metrics = until(finished.lineage.metrics)
    first, _, last = (row for row in store.command("results", finished.lineage) if row["split"] == "id")

    assert metrics["score", "id"] == last["score"]
    assert metrics["learning_cost_usd", None] == pytest.approx(last["learning_cost_usd"])
    average = pytest.approx(1000 * (last["score"] - first["score"]) / last["learning_cost_usd"])
    assert finished.lineage.status["plasticity"] == {"checkpoint": 2, "average": average}
    assert metrics["plasticity", "average"] == average
    spend = sum(value for (name, _), value in metrics.items() if name == "spend_usd")
    assert spend == pytest.approx(float(finished.model.bill), abs=1e-6)


def test_no_key_is_in_a_log_a_status_or_the_store(finished, store):
    operator_log = until(
        lambda: Namespace(OPERATOR_NAMESPACE).kubectl("logs", "deployment/plasticity-operator")
    )
    resources = namespace.kubectl("get", "lineages,checkpoints,events,networkpolicies", "-o", "yaml")
    objects = store.objects(finished.lineage)
    stored = b"".join(gzip.decompress(data) if key.endswith(".gz") else data for key, data in objects.items())

    lines = [json.loads(line) for line in (finished.engine_log + operator_log).splitlines()]
    assert "The run has ended." in [line["message"] for line in lines if line.get("lineage") == "small"]
    assert b"stride=7" in stored
    for secret in finished.model.key, store_password():
        assert secret not in finished.engine_log + operator_log + resources
        assert secret.encode() not in stored
