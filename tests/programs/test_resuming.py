import asyncio
import signal
import threading
from dataclasses import replace

import pytest

from tests.support.coding_agents import LESSON, PROVIDERS, QUIT, learn, scripted, shell
from tests.support.lab import outputs

GAME = ["./nh.sh keys s; echo kept > note", "echo second", "cat note; ./nh.sh look", QUIT]


def slow(command, reached):
    """A step that thinks for a while, the first time that it is reached."""

    async def step(conversation):
        if not reached.is_set():
            await asyncio.sleep(1.5)  # The snapshot reaches the store meanwhile.
            reached.set()
            await asyncio.sleep(0.7)
        return shell(conversation, command)

    return step


def check_game(lab):
    last = lab.server.requests[-1].conversation
    first, _, third = outputs(last)
    assert "Actions: 1 of" in first
    assert "kept" in third
    assert "Actions: 1 of" in third
    assert "Your work was interrupted" in "".join(turn.text for turn in last.turns)
    assert (lab.game()["forfeit"], len(lab.game()["moves"])) == (None, 2)
    costs = lab.read("costs")
    assert costs["total"] == pytest.approx(float(lab.server.bill), abs=1e-12)
    assert (costs["discarded"], costs["unconfirmed"], len(lab.server.requests)) == (0, 0, len(GAME))
    lab.command("verify", lab.name)


@pytest.mark.parametrize("agent", ["codex"], indirect=True)
def test_a_budget_pause_loses_nothing(lab, agent):
    def dear(conversation):
        return replace(shell(conversation, GAME[1]), output_tokens=32_000)

    server = lab.serve(scripted([GAME[0], dear, *GAME[2:]]), PROVIDERS[agent])
    lab.spec["model"]["maxOutputTokens"] = 32_000
    lab.run(ends_with=3, budget={"maxUsd": 1.85})
    assert len(server.requests) == 2
    lab.run(budget={"maxUsd": 100})
    check_game(lab)


def test_ctrl_c_lets_the_reply_in_flight_reach_the_session(lab, agent):
    reached = threading.Event()
    lab.serve(scripted([GAME[0], slow(GAME[1], reached), *GAME[2:]]), PROVIDERS[agent])
    run = lab.start()
    assert reached.wait(300)
    run.signal(signal.SIGINT)
    run.ends_with(3)
    lab.run()
    check_game(lab)


def test_a_killed_reflection_loses_only_its_last_reply(lab, agent):
    reached = threading.Event()

    def hang(conversation):
        if reached.is_set():
            return shell(conversation, "true")
        threading.Timer(1, reached.set).start()
        return shell(conversation, "sleep 25")

    server = lab.serve(scripted([QUIT], [f"{learn(agent)}sleep 0.5", hang]), PROVIDERS[agent])
    run = lab.start(rounds=1)
    assert reached.wait(300)
    run.kill()
    lab.run()
    _, _, lost, redone, _, inherited = server.requests
    assert [call.id for turn in redone.conversation.turns for call in turn.calls] == ["call_000001_0"]
    assert LESSON in str(inherited.body)
    costs = lab.read("costs")
    assert costs["discarded"] == pytest.approx(float(lost.usd), abs=1e-12)
    assert costs["total"] == pytest.approx(float(server.bill), abs=1e-12)
    lab.command("verify", lab.name)
