"""Each fault gives one clear condition and an Event before anything is spent, and clears once it is fixed."""

import os

import pytest

from tests.cluster.installation import UNSERVED
from tests.cluster.kubectl import Namespace, until
from tests.cluster.scripted_model import hex_games

pytestmark = pytest.mark.cluster
namespace = Namespace("stalls")

BASELINE = {"provider": "baseline", "name": "random"}


def test_a_missing_secret_then_a_wrong_key_then_the_right_one(serve_model):
    model = serve_model()
    spec = model.model("openai-compatible", apiKeySecretRef={"name": "late"})
    lineage = namespace.lineage("late-key", spec, hex_games())

    assert 'secret "late" not found' in lineage.wait_for_stall("SecretMissing")
    assert not model.requests

    namespace.key("wrong", "sk-not-the-right-one", spec)
    lineage.patch(model={"apiKeySecretRef": {"name": "wrong"}})
    assert "sk-not-the-right-one" not in lineage.wait_for_stall("BadKey")
    assert model.bill == 0

    namespace.key("wrong", model.key, spec)
    lineage.wait("Complete")
    assert sorted(reason for kind, reason in lineage.events() if kind == "Warning") == [
        "BadKey",
        "SecretMissing",
    ]


def test_an_unknown_model(serve_model):
    model = serve_model()
    spec = model.model("anthropic", name="no-such-model")
    lineage = namespace.lineage("unknown-model", spec, hex_games())

    assert "no-such-model" in lineage.wait_for_stall("UnknownPrices")
    assert not model.requests
    namespace.kubectl("delete", "lineage", lineage.name)


@pytest.mark.parametrize(
    ("where", "model", "reason"),
    [
        (UNSERVED, BASELINE, "NamespaceNotServed"),
        ("stalls", {"provider": "anthropic", "name": "claude-opus-5"}, "KeyMissing"),
        (
            "stalls",
            {
                "provider": "openai-compatible",
                "name": "m",
                "baseUrl": "http://plasticity-store.plasticity:1/v1",
            },
            "EndpointNotFound",
        ),
    ],
)
def test_what_the_operator_can_tell_by_itself_starts_no_pod(where, model, reason):
    lineage = Namespace(where).lineage(reason.lower(), model, hex_games())

    lineage.wait_for_stall(reason)
    assert not lineage.pods()


def test_a_pod_that_no_node_has_room_for():
    lineage = Namespace("roomy").lineage("huge", BASELINE, hex_games(), sandbox={"cpu": 256})

    assert "No node has room for the sandbox pod" in lineage.wait_for_reason("WaitingForRoom")
    lineage.delete()


def test_a_network_that_enforces_no_policy(serve_model):
    if "CLUSTER_DIR" not in os.environ:
        pytest.skip("only the built-in cluster can stop enforcing policies")
    model, unenforced = serve_model(), Namespace("unenforced")
    unenforced.kubectl(
        "label", "--overwrite", "namespace", "unenforced", "test.plasticity.dev/ignore-policies=yes"
    )
    lineage = unenforced.lineage("leaky", model.spec(unenforced), hex_games())

    assert "enforces NetworkPolicy" in lineage.wait_for_stall("NetworkPolicyNotEnforced")
    assert not model.requests

    # The next engine's sandbox gets its policy late.
    earlier = set(lineage.pods("actor"))
    until(
        lambda: [
            name
            for name, pod in lineage.pods("actor").items()
            if name not in earlier and pod["status"].get("podIP")
        ]
    )
    unenforced.kubectl("label", "namespace", "unenforced", "test.plasticity.dev/ignore-policies-")
    lineage.wait("Complete")
