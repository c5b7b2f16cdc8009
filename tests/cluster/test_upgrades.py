"""An upgrade, a restart of the API server and a new install, all in the middle of one lineage's games."""

import os
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from types import SimpleNamespace

import pytest

from tests.cluster.installation import HERE, VALUES, admin, forwarded_store, helm, spend_of, uninstall
from tests.cluster.kubectl import Failed, Namespace, run, until
from tests.cluster.scripted_model import hex_games

pytestmark = pytest.mark.cluster
namespace = Namespace("upgrades")

ALONE = True


def uids(lineage):
    return {pod["metadata"]["uid"] for pod in lineage.pods().values()}


@pytest.fixture(scope="module")
def old(serve_model):
    model = serve_model()
    model.hold("actor", from_call=2)
    lineage = namespace.lineage(
        "old", model.spec(namespace), hex_games(train=3), parallelism=1, deletionPolicy="Delete"
    )
    model.wait_for_held()
    lineage.wait("Ready")
    return SimpleNamespace(
        model=model, lineage=lineage, pods=until(lambda: len(found := uids(lineage)) == 3 and found)
    )


def test_new_values_reach_only_lineages_that_have_not_started(old):
    helm("upgrade", "engine.image=localhost/absent:test", "sandbox.image=localhost/absent:test")
    new = namespace.lineage("new", {"provider": "baseline", "name": "random"}, hex_games())

    assert "engine image localhost/absent:test" in new.wait_for_stall("ImageUnavailable")
    new.delete()
    old.model.answer_held()
    old.model.wait_for_held()
    assert uids(old.lineage) == old.pods
    assert old.lineage.status["images"] == {part: VALUES[part]["image"] for part in ("engine", "sandbox")}


def test_a_tenant_at_work_cannot_be_removed(old):
    place = VALUES["tenants"].index({"name": "upgrades"})
    with pytest.raises(Failed, match="Before you remove the tenant upgrades"):
        helm("upgrade", f"tenants[{place}].name=another")


def test_games_go_on_through_a_restart_of_the_api_server(old):
    if "CLUSTER_DIR" not in os.environ:
        pytest.skip("only the built-in cluster's API server can be restarted")
    run(HERE / "node/cluster", "kill-apiserver")
    old.model.answer_held()
    old.model.wait_for_held()

    until(lambda: Decimal(spend_of("upgrades")["spentUsd"]) == old.model.bill)
    assert uids(old.lineage) == old.pods


def test_uninstalling_strands_nothing_and_the_next_install_goes_on(old):
    def landed_once_pausing():
        until(lambda: old.lineage.status["state"] == "Pausing")
        old.model.release()

    with ThreadPoolExecutor() as threads:
        landing = threads.submit(landed_once_pausing)
        uninstall()
        landing.result()
    try:
        assert not run("kubectl", "get", "pods", "-A", "-l", "app.kubernetes.io/managed-by=plasticity")
        assert not admin.kubectl("get", "jobs,deployments,statefulsets,secrets")
        assert old.lineage.status["state"] == "Suspended"
        assert not namespace.get("lineage", "old")["metadata"].get("finalizers")
    finally:
        helm("install")

    old.lineage.patch(suspend=False)
    old.lineage.wait("Complete")
    with forwarded_store() as store:
        costs = store.command("costs", old.lineage)
        assert store.command("verify", old.lineage)["games"] == 3
    assert costs["total"] == pytest.approx(float(old.model.bill), abs=1e-9)
    assert costs["discarded"] == costs["unconfirmed"] == 0
    until(lambda: not spend_of("upgrades")["engines"])
    assert [Decimal(spend_of("upgrades")[field]) for field in ("spentUsd", "lostUsd")] == [old.model.bill, 0]
