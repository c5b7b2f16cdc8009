"""Pods are deleted in mid-game, and the results are those of an undisturbed run."""

from decimal import Decimal
from types import SimpleNamespace

import pytest

from tests.cluster.installation import spend_of
from tests.cluster.kubectl import OPERATOR_NAMESPACE, Namespace, until
from tests.cluster.scripted_model import hex_games

pytestmark = pytest.mark.cluster
namespace = Namespace("chaos")
operator = Namespace(OPERATOR_NAMESPACE)

PARALLELISM = 2


def uids(lineage, role):
    return {pod["metadata"]["uid"] for pod in lineage.pods(role).values()}


def wait_for_only(lineage, actors):
    """A pod that the new engine started, such as its trial sandbox, takes a moment to go."""
    assert uids(lineage, "actor") >= actors
    until(lambda: uids(lineage, "actor") == actors)


def start(name, model):
    lineage = namespace.lineage(
        name, model.spec(namespace, secret=name), hex_games(1, 1), rounds=1, parallelism=PARALLELISM
    )
    return SimpleNamespace(lineage=lineage, model=model)


@pytest.fixture(scope="module")
def stormy(serve_model):
    """Between tests both games are waiting for the model. Each test lets them make one more call."""
    model = serve_model()
    model.hold("actor", from_call=2)
    run = start("stormy", model)
    model.wait_for_held(2)
    until(lambda: len(uids(run.lineage, "actor")) == 2)
    return run


@pytest.fixture(scope="module", autouse=True)
def calm(turn, serve_model):
    return start("calm", serve_model())


def test_a_new_engine_compiles_nothing(stormy):
    assert namespace.kubectl("exec", "stormy-engine", "--", "find", "/opt/cache", "-type", "f")
    folders = [f"{cache}/plasticity/machine-code" for cache in ("/opt/cache", "/tmp/.cache")]
    namespace.kubectl("exec", "stormy-engine", "--", "diff", "-r", *folders)


def test_a_deleted_engine_lands_its_calls_and_hands_over_its_sandboxes(stormy):
    lineage, model = stormy.lineage, stormy.model
    actors, engine = uids(lineage, "actor"), uids(lineage, "engine")

    log = lineage.follow_engine_log()
    namespace.kubectl("delete", "pod", "stormy-engine", "--wait=false")
    assert "Letting the calls in flight land" in log.stdout.readline()
    model.answer_held()
    model.wait_for_held(2)

    assert uids(lineage, "engine") != engine
    wait_for_only(lineage, actors)
    assert sum(not request.answered for request in model.requests) == 2
    log.communicate()


def test_a_killed_engine_is_replaced_and_reattaches(stormy):
    lineage, model = stormy.lineage, stormy.model
    actors, sent = uids(lineage, "actor"), len(model.requests)

    namespace.kubectl("delete", "pod", "stormy-engine", "--grace-period=1")
    until(lambda: len(model.requests) == sent + 2)
    model.wait_for_held(2)
    model.answer_held()
    model.wait_for_held(2)

    wait_for_only(lineage, actors)
    assert namespace.kubectl("logs", "stormy-engine").count("Reattached") == 2


def test_games_go_on_while_the_operator_is_away(stormy):
    lineage, model = stormy.lineage, stormy.model
    pods, sent = uids(lineage, None), len(model.requests)
    until(lambda: sum(lineage.status["accountsUsd"].values()) > model.bill)

    operator.kubectl("scale", "deployment/plasticity-operator", "--replicas=0")
    try:
        until(lambda: not operator.get("pods", "-l", "plasticity.dev/role=operator")["items"])
        model.answer_held()
        model.wait_for_held(2)
    finally:
        operator.kubectl("scale", "deployment/plasticity-operator", "--replicas=1")

    def metrics_are_right():
        metrics = lineage.metrics()
        assert metrics["spend_usd", "train"] + metrics["spend_usd", "evaluation"] == pytest.approx(
            float(model.bill)
        )
        return True

    until(metrics_are_right)
    assert len(model.requests) == sent + 2
    assert uids(lineage, None) == pods


def test_a_deleted_actor_is_rebuilt(stormy):
    lineage, model = stormy.lineage, stormy.model
    actors = uids(lineage, "actor")

    namespace.kubectl("delete", "pods", *lineage.pods("actor"))
    model.answer_held()

    assert until(lambda: uids(lineage, "actor") - actors)


def test_a_deleted_reflection_is_rebuilt(stormy):
    lineage, model = stormy.lineage, stormy.model
    model.hold("reflection", from_call=2)
    model.answer_held()
    model.wait_for_held()

    (pod,) = lineage.pods("reflection")
    namespace.kubectl("delete", "pod", pod)
    model.release()

    lineage.wait("Complete")
    assert [found["status"]["rejections"] for found in lineage.checkpoints()] == [0, 0]
    lineage.wait_for_no_pods()


def test_the_results_equal_those_of_an_undisturbed_run(stormy, calm, store):
    stormy.model.release()

    def outcome(run):
        run.lineage.wait("Complete")
        games = store.command("games", run.lineage)
        return (
            [(game["id"], game["score"], game["forfeit"], game["moves"]) for game in games],
            [found["status"]["inventory"] for found in run.lineage.checkpoints()],
        )

    games, inventories = outcome(calm)
    assert outcome(stormy) == (games, inventories)
    assert [forfeit for _, _, forfeit, _ in games] == [None] * 4
    assert len(set(inventories)) == 2
    # Only the killed engine had calls in flight that could not land.
    assert len(stormy.model.requests) - len(calm.model.requests) <= PARALLELISM
    costs = store.command("costs", stormy.lineage)
    assert costs["discarded"] == 0
    assert costs["total"] == pytest.approx(float(stormy.model.bill), abs=1e-6)
    store.command("verify", stormy.lineage)
    billed = calm.model.bill + stormy.model.bill + stormy.model.lost_bill
    until(lambda: not spend_of("chaos")["engines"])
    spend = spend_of("chaos")
    assert Decimal(spend["spentUsd"]) + Decimal(spend["lostUsd"]) >= billed
