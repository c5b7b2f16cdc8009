"""An agent that abuses its pod loses its own game, and the lineage goes on."""

import pytest

from tests.cluster.kubectl import Namespace
from tests.cluster.scripted_model import bash, hex_games, play

pytestmark = pytest.mark.cluster
namespace = Namespace("faults")

ABUSES = [
    "python3 -c 'bytearray(b\"x\") * (400 << 20)'",
    "head -c 100M /dev/zero > /session/big; sleep 200",
]


def test_running_out_of_memory_or_disk_is_a_forfeit(serve_model, store):
    abuses = list(ABUSES)
    model = serve_model(
        actor=lambda conversation, call: (
            bash(abuses.pop()) if abuses and not call else play(conversation, call)
        )
    )
    lineage = namespace.lineage("greedy", model.spec(namespace), hex_games(train=3))

    lineage.wait("Complete")

    forfeits = [game["forfeit"] for game in store.command("games", lineage)]
    assert sorted(forfeits, key=str) == [None, "out-of-memory", "sandbox-wrecked"]
    lineage.wait_for_no_pods()
