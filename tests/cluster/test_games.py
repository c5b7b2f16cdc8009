"""Go and NetHack in pods, played by the baseline learner."""

import pytest

from tests.cluster.kubectl import Namespace

pytestmark = pytest.mark.cluster
namespace = Namespace("faults")

ENVIRONMENTS = {
    "go": {"train": {"games": 1}, "id": {"games": 1}, "ood": {"games": 0}},
    "nethack": {"train": {"games": 1}},
}


@pytest.mark.parametrize("preset", ENVIRONMENTS)
def test_two_rounds_complete_and_replay(preset, store):
    model, environment = (
        {"provider": "baseline", "name": "learner"},
        {"preset": preset, **ENVIRONMENTS[preset]},
    )
    lineage = namespace.lineage(preset, model, environment, rounds=2, sandbox={"cpu": 0.5, "memory": "200Mi"})

    lineage.wait("Complete")

    games, audit = store.command("games", lineage), store.command("verify", lineage)
    assert {(game["checkpoint"], game["forfeit"]) for game in games} == {(0, None), (1, None), (2, None)}
    assert (audit["ok"], audit["games"], audit["inventories"]) == (True, len(games), 3)
    lineage.wait_for_no_pods()
