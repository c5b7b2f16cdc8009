"""The runner is killed 30 times while a fifth of the model calls fail and S3 goes away for a while."""

import random
import time

import pytest

from tests.support.lab import bash, calls_made, is_reflection, keep, python, wait_until
from tests.support.s3_server import S3Server

KILLS = 30
PARALLELISM = 3
ROUNDS = 2

# Each move depends on the inventory, on a session file and on the interpreter's state.
PREPARE = bash('echo "salt = $(cat /workspace/inventory/* 2>/dev/null | cksum | cut -c-6)" > salt.py')
PLAYER = """
load_python("/session/salt.py")
def step():
    global salt
    salt = (salt * 7919 + {noise}) % 1000003
    if legal := game_api["get_legal_actions"]():
        game_api["submit_action"](legal[salt % len(legal)])
"""
AGAINST_THE_CLOCK = """
import time
def noise():
    deadline, nodes = time.monotonic() + 0.02, 0
    while time.monotonic() < deadline:
        nodes += 1
    return nodes
"""
REFLECTION = [
    bash("cat feedback/games/*/game.json feedback/games/*/session/* | cksum > /tmp/seen"),
    bash("cat inventory/notes.md >> /tmp/seen; " + keep("notes.md", "Seen:")),
    bash("cat /tmp/seen >> inventory/notes.md"),
]


def agent(clock):
    player = python(AGAINST_THE_CLOCK + PLAYER.format(noise="noise()") if clock else PLAYER.format(noise=1))

    def policy(conversation):
        made = calls_made(conversation)
        if is_reflection(conversation):
            return REFLECTION[made]
        if made < 2:
            return (PREPARE, player)[made]
        return bash(f"echo {made} >> log") if made % 2 else python("step(); step()")

    return policy


def outcome(lab):
    games = [(game["id"], game["score"], game["moves"], game["calls"]) for game in lab.read("games")]
    return games, [row["digest"] for row in lab.read("inventory list")]


@pytest.mark.parametrize("clock", [False, True], ids=["repeatable", "against-the-clock"])
def test_no_paid_work_is_lost(lab, clock):
    lab.games(train=4, id=3, ood=2)
    lab.spec |= {"rounds": ROUNDS, "parallelism": PARALLELISM, "reflection": {"maxCalls": len(REFLECTION)}}
    lab.spec["sandbox"] = {"allowImports": clock}
    if not clock:
        lab.serve(agent(clock))
        lab.run()
        undisturbed = outcome(lab)

    s3 = lab.enter_context(S3Server(lab.folder / "s3"))
    lab.store, lab.environment = s3.location(), s3.environment.copy()
    server = lab.serve(agent(clock), failure_rate=0.2, seed=1)
    chance = random.Random(2)
    for kill in range(KILLS):
        run, goal = lab.start(), len(server.requests) + chance.choice([0, 1, 1, 2, 3, 4])
        wait_until(lambda run=run, goal=goal: len(server.requests) >= goal or not run.process.is_alive())
        if kill % 10 == 5:
            s3.stop()
            time.sleep(2)
            s3.start()
            goal = len(server.requests) + 1
            wait_until(lambda run=run, goal=goal: len(server.requests) >= goal or not run.process.is_alive())
        time.sleep(chance.choice([0.02, 0.1, 0.3]) * chance.random())
        assert run.process.is_alive(), run.output
        run.kill()
    lab.run()

    costs, ledger, games = lab.read("costs"), lab.read("ledger"), lab.read("games")
    assert lab.read("verify")["problems"] == []
    assert len(games) == 9 * (ROUNDS + 1)
    assert [game["forfeit"] for game in games] == [None] * len(games)
    assert costs["discarded"] == 0
    answered = sum(request.answered for request in server.requests)
    repeated = answered - sum(line["account"] != "unconfirmed" for line in ledger)
    assert 0 <= repeated <= min(KILLS * PARALLELISM, sum(line["account"] == "unconfirmed" for line in ledger))
    assert (
        costs["total"]
        <= float(server.bill)
        <= costs["total"] + costs["unconfirmed"] - float(server.lost_bill)
    )
    if not clock:
        assert outcome(lab) == undisturbed
        assert len(set(undisturbed[1])) == ROUNDS + 1
    print(f"{len(server.requests)} requests, {answered} answered, {repeated} repeated")
