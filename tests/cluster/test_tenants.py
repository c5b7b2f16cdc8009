"""Two tenants at work at once. Each crossing is tried with a tenant's own token and credentials."""

from decimal import Decimal
from types import SimpleNamespace

import pytest
from botocore.exceptions import ClientError

from tests.cluster.installation import forwarded_store, spend_of
from tests.cluster.kubectl import OPERATOR_NAMESPACE, Failed, Namespace, manifest, until
from tests.cluster.scripted_model import hex_games

pytestmark = pytest.mark.cluster

BASELINE = {"provider": "baseline", "name": "random"}
EDIT = "--type merge -p {}"


@pytest.fixture(scope="module")
def teams(researcher, serve_model):
    """Both are in mid-game. Blue uses all its sandboxes, and has a third game to play."""
    started = {}
    for tenant, games in ("red", 1), ("blue", 3):
        model = serve_model(key=f"sk-{tenant}-0123456789")
        model.hold("actor", from_call=2)
        researcher(tenant).lineage("first", model.spec(Namespace(tenant)), hex_games(games), parallelism=3)
        started[tenant] = SimpleNamespace(model=model, lineage=Namespace(tenant).existing("first"))
    started["red"].model.wait_for_held()
    started["blue"].model.wait_for_held(2)
    return SimpleNamespace(**started)


def test_a_researcher_can_follow_its_own_work(teams, researcher):
    red = researcher("red")
    assert "first-000" in red.kubectl("get", "lineages,checkpoints,events")
    red.kubectl("annotate", "lineage", "first", "note=mine")
    assert until(lambda: Decimal(spend_of("red", researcher("red", OPERATOR_NAMESPACE))["spentUsd"])) > 0
    assert Namespace("red", "--as", "someone", "--as-group", "red-team").get("lineage", "first")


@pytest.mark.parametrize(
    ("namespace", "attempt"),
    [
        ("blue", "get lineages"),
        ("blue", "delete lineage first"),
        ("blue", "get secret plasticity-store"),
        ("blue", "get secret model"),
        ("blue", "port-forward pod/first-engine :7100"),
        ("red", "get secret model"),
        ("red", f"patch secret model {EDIT}"),
        ("red", "create secret generic mine --from-literal endpoint=anywhere"),
        ("red", "get pod first-engine"),
        ("red", "exec first-engine -- env"),
        ("red", "run mine --image localhost/busybox:cluster"),
        ("red", "create token plasticity-engine"),
        ("red", f"patch lineage first --subresource status {EDIT}"),
        ("red", f"patch checkpoint first-000 {EDIT}"),
        ("red", "delete networkpolicy first-sandboxes"),
        ("red", "delete resourcequota plasticity"),
        ("red", f"patch namespace red {EDIT}"),
        (OPERATOR_NAMESPACE, f"patch configmap plasticity-spend-red {EDIT}"),
        (OPERATOR_NAMESPACE, "delete configmap plasticity-spend-red"),
        (OPERATOR_NAMESPACE, "get configmap plasticity-spend-blue"),
        (OPERATOR_NAMESPACE, "get secret plasticity-store"),
        (OPERATOR_NAMESPACE, "exec plasticity-store-0 -- env"),
        (OPERATOR_NAMESPACE, f"patch deployment plasticity-operator {EDIT}"),
    ],
)
def test_the_api_server_refuses(teams, researcher, namespace, attempt):
    with pytest.raises(Failed, match=r'User "system:serviceaccount:red:plasticity-researcher" cannot'):
        researcher("red", namespace).kubectl(*attempt.split())


def test_the_store_gives_a_tenant_its_own_bucket_alone(teams, researcher):
    with forwarded_store(researcher("red", OPERATOR_NAMESPACE)) as store:
        red, blue = store.client(researcher("red")), store.client(researcher("blue"))
        key = blue.list_objects_v2(Bucket="plasticity-blue")["Contents"][0]["Key"]
        assert red.list_objects_v2(Bucket="plasticity-red")["Contents"]
        red.put_object(Bucket="plasticity-red", Key="note", Body=b"mine")

        theirs = {"Bucket": "plasticity-blue", "Key": key}
        for attempt in [
            lambda: red.list_objects_v2(Bucket="plasticity-blue"),
            lambda: red.get_object(**theirs),
            lambda: red.put_object(**theirs, Body=b""),
            lambda: red.delete_object(**theirs),
            lambda: red.copy_object(Bucket="plasticity-red", Key="copy", CopySource=theirs),
            lambda: red.create_bucket(Bucket="plasticity-another"),
            lambda: red.delete_bucket_policy(Bucket="plasticity-red"),
        ]:
            with pytest.raises(ClientError, match="AccessDenied"):
                attempt()


def test_an_engine_reaches_no_pod_of_another_tenant(teams):
    def actor(team):
        return next(iter(team.lineage.pods("actor").values()))["status"]["podIP"] + ":7000"

    link = teams.blue.lineage.pods("engine")["first-engine"]["status"]["podIP"] + ":7100"
    targets = {"red": actor(teams.red), "blue": actor(teams.blue), "blue's engine": link}
    assert Namespace("red").reached_from("first-engine", targets) == {"red"}
    assert "blue" in Namespace("blue").reached_from("first-engine", targets)


def test_a_key_goes_only_where_its_secret_is_marked_for(teams, researcher, serve_model):
    elsewhere = serve_model()
    attempts = {
        "redirected": ({"name": "model"}, "KeyNotForEndpoint"),
        "store-key": ({"name": "plasticity-store", "key": "AWS_SECRET_ACCESS_KEY"}, "KeyNotForEndpoint"),
    }
    for name, (secret, reason) in attempts.items():
        lineage = researcher("red").lineage(
            name, elsewhere.model("openai-compatible", apiKeySecretRef=secret), hex_games()
        )
        lineage.wait_for_stall(reason)
        lineage.delete()
    assert not elsewhere.requests
    assert teams.red.model.bill > 0


def test_a_manifest_gets_no_server_or_pod_setting_that_the_admin_has_not_allowed(researcher):
    red = researcher("red")
    neighbour = {"provider": "openai-compatible", "name": "m", "baseUrl": "http://vllm.blue:8000/v1"}
    red.lineage("neighbour", neighbour, hex_games()).wait_for_stall("EndpointNotAllowed")
    assert "maxSandboxCpu allows at most 2" in red.lineage(
        "large", BASELINE, hex_games(), sandbox={"cpu": 3}
    ).wait_for_stall("SandboxTooLarge")
    with pytest.raises(Failed, match=r"unknown field .spec\.sandbox\.image"):
        red.apply(
            manifest("own", {"model": BASELINE, "environment": hex_games(), "sandbox": {"image": "mine"}})
        )


def test_work_that_does_not_fit_waits_its_turn_and_holds_up_no_other_tenant(teams, researcher, store):
    blue, first = researcher("blue"), teams.blue.lineage
    second = blue.lineage("second", BASELINE, hex_games())
    assert "2 sandboxes at once" in second.wait_for_reason("WaitingForTurn")
    third = blue.lineage("third", BASELINE, hex_games())
    assert "2 lineages at once" in third.wait_for_reason("WaitingForTurn")
    assert third.status["state"] == "Queued"

    teams.red.model.release()
    teams.red.lineage.wait("Complete")
    assert len(Namespace("blue").get("pods", "-l", "plasticity.dev/role=actor")["items"]) == 2

    teams.blue.model.release()
    for lineage in first, second, third:
        lineage.wait("Complete")
    for tenant, team in vars(teams).items():
        until(lambda tenant=tenant: not spend_of(tenant)["engines"])
        assert [Decimal(spend_of(tenant)[field]) for field in ("spentUsd", "lostUsd")] == [team.model.bill, 0]
        store.command("verify", team.lineage)


def test_neither_own_prices_nor_deleting_a_lineage_gets_past_the_ceiling(researcher, serve_model, store):
    model, poor = serve_model(), researcher("poor")
    free = model.spec(Namespace("poor"), prices={"input": 0, "output": 0})

    # A call's worst case is about a cent, so the ceiling has room for only the first few.
    lineage = poor.lineage("cheap", free, hex_games(3), parallelism=3, deletionPolicy="Delete")
    assert lineage.wait("Paused")["reason"] == "CeilingReached"
    assert lineage.status["spendUsd"] == 0
    assert 0 < (bill := model.bill) <= Decimal("0.013")
    assert store.objects(lineage)

    lineage.delete()
    assert not store.objects(lineage)
    lineage = poor.lineage("cheap", free | {"maxOutputTokens": 10_000}, hex_games())
    assert lineage.wait("Paused")["reason"] == "CeilingReached"
    assert model.bill == bill == Decimal(spend_of("poor")["spentUsd"])
    Namespace("poor").existing("cheap").wait_for_no_pods()
