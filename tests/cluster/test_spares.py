"""Pods that are started ahead of their games, in tenants with little room."""

from types import SimpleNamespace

import pytest

from tests.cluster.kubectl import Namespace, until
from tests.cluster.scripted_model import bash, hex_games
from tests.support.model_server import Answer

pytestmark = pytest.mark.cluster
ALONE = True  # Another file's pod that finds no node would send every spare away.


def call_once(_, call):
    return Answer("I resign.") if call else bash("echo played >> /session/marks")


def actors(lineage):
    pods = lineage.pods("actor").items()
    return {name for name, pod in pods if "deletionTimestamp" not in pod["metadata"]}


def marks(lineage, pod):
    return lineage.namespace.kubectl("exec", pod, "--", "bash", "-c", "cat /session/* 2>/dev/null || true")


def game_and_spare(lineage):
    def found():
        pods = {marks(lineage, pod): pod for pod in actors(lineage)}
        assert pods.keys() == {"played\n", ""}
        return pods["played\n"], pods[""]

    return until(found)


@pytest.fixture(scope="module")
def tenants(serve_model):
    started = {}
    for tenant in "pair", "shared", "single":
        model, namespace = serve_model(actor=call_once), Namespace(tenant)
        model.hold("actor", from_call=1)
        lineage = namespace.lineage("ahead", model.spec(namespace), hex_games(3), parallelism=1)
        started[tenant] = model, lineage
    return SimpleNamespace(**started)


def test_a_spare_is_replaced_then_plays_one_game_and_is_reattached(tenants, store):
    model, lineage = tenants.pair
    model.wait_for_held()
    first, lost = game_and_spare(lineage)
    lineage.namespace.kubectl("delete", "pod", lost)
    _, spare = game_and_spare(lineage)

    # With the first game's pod still there, the next spare has to wait for a place.
    model.answer_held()
    model.wait_for_held()
    until(lambda: first not in lineage.pods("actor"))
    assert game_and_spare(lineage)[0] == spare

    # The tenant is full, so the next engine has room for its trial only once it has let the spare go.
    lineage.namespace.kubectl("delete", "pod", "ahead-engine", "--grace-period=1")
    until(lambda: spare.removeprefix("actor-") in lineage.namespace.kubectl("logs", "ahead-engine"))
    assert marks(lineage, spare) == "played\n"
    model.release()
    lineage.wait("Complete")
    lineage.wait_for_no_pods()
    assert [reason for kind, reason in lineage.events() if kind == "Warning"] == []
    store.command("verify", lineage)


def test_a_spare_makes_way_for_another_lineage(tenants):
    model, lineage = tenants.shared
    model.wait_for_held()
    game, _ = game_and_spare(lineage)

    lineage.namespace.lineage("late", {"provider": "baseline", "name": "random"}, hex_games()).wait(
        "Complete"
    )
    assert actors(lineage) == {game}
    lineage.delete()


def test_a_ceiling_of_one_leaves_no_room_for_a_spare_and_stops_nothing(tenants):
    model, lineage = tenants.single
    model.wait_for_held()
    assert len(actors(lineage)) == 1
    assert lineage.wait("Ready")["reason"] == "Running"

    model.release()
    lineage.wait("Complete")
