"""Looking at a lineage while it runs."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.lab import PLAY_OUT, Held, bash, call_number, scripted, wait_until

GAME = "checkpoint_000_train_000"


@pytest.fixture
def midgame(lab):
    lab.serve(held := Held(scripted([bash("echo first-$((6 * 7))"), PLAY_OUT]), call_number(2)))
    lab.held, lab.running = held, lab.start(rounds=1)
    wait_until(lambda: held.reached)
    return lab


def start_watching(lab, *arguments):
    command = [
        Path(sys.executable).with_name("plasticity"),
        "watch",
        "trial",
        *arguments,
        "--store",
        lab.store,
    ]
    return lab.enter_context(
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    )


def test_watch_follows_a_game_and_a_lineage_to_their_ends(midgame):
    game, lineage = start_watching(midgame, GAME), start_watching(midgame)
    assert any("first-42" in line for line in game.stdout)
    assert GAME in lineage.stdout.readline()
    midgame.held.released = True

    rest, progress = game.stdout.read(), lineage.stdout.read()

    assert (game.wait(), lineage.wait()) == (0, 0)
    assert "first-42" not in rest
    assert "── played" in rest
    assert rest.rstrip().endswith(f"score {midgame.read('games')[0]['score']:g}")
    assert midgame.command("transcript", "trial", GAME).stdout.endswith(rest[rest.index("── result") :])
    assert "checkpoint  1   train" in progress


def test_watch_says_when_the_runner_has_died(midgame):
    midgame.running.kill()
    assert "no live runner" in midgame.command("watch", "trial", ends_with=1).stderr
    assert f"Under way: {GAME}" in midgame.command("watch", "trial", "game-1", ends_with=2).stderr


def test_an_export_of_a_running_lineage_verifies_and_can_be_resumed(midgame):
    costs, copy = midgame.read("costs"), str(midgame.folder / "copy")
    midgame.command("export", "trial", copy)
    assert "already" in midgame.command("export", "trial", copy, ends_with=2).stderr
    midgame.running.kill()
    midgame.store = copy

    assert midgame.read("verify")["ok"]
    assert midgame.read("costs") == costs
    midgame.run()
    assert [game["calls"] for game in midgame.read("games")] == [2, 2]
    midgame.command("export", "trial", again := str(midgame.folder / "again"))
    midgame.store = again
    assert midgame.read("verify")["games"] == 2
