"""Claude Code and Codex outside NetHack, and in one role alone."""

import json
import signal

import pytest

from tests.support import lab as builtin
from tests.support.coding_agents import LESSON, PROVIDERS, is_reflection, learn, scripted
from tests.support.lab import Held, wait_until
from tests.tasks.task_folders import use_tasks, write_task

PLAY_OUT = """python3 -c 'from game import game_api as api
while legal := api["get_legal_actions"](): api["submit_action"](legal[0])'"""


@pytest.mark.parametrize("agent", ["claude-code"], indirect=True)
def test_it_plays_hex_and_the_built_in_agent_reflects(lab, agent):
    plays, reflects = scripted([PLAY_OUT]), builtin.scripted(reflection=[builtin.bash(learn(agent))])
    server = lab.serve(lambda seen: (reflects if is_reflection(seen) else plays)(seen))
    lab.games(train=1)
    lab.run(rounds=1, reflection={"agent": "builtin"})
    assert [game["forfeit"] for game in lab.read("games")] == [None, None]
    _, reflection, _, inherited = server.requests
    assert list(reflection.conversation.tools) == ["bash"]
    assert "Its CLAUDE.md is loaded" in reflection.conversation.turns[0].text
    assert LESSON in json.dumps(inherited.body)
    lab.command("verify", lab.name)


@pytest.mark.parametrize("agent", ["codex"], indirect=True)
def test_it_reflects_for_the_built_in_agent_with_a_model_of_its_own(lab, agent):
    reflects = scripted([], [builtin.keep("a.md", LESSON)])
    plays = builtin.scripted([builtin.bash("cat /workspace/inventory/a.md"), builtin.PLAY_OUT])
    server = lab.serve(lambda seen: (reflects if is_reflection(seen) else plays)(seen))
    lab.games(train=1)
    model = server.model("openai", maxOutputTokens=2000)
    lab.run(rounds=1, agent="builtin", reflection={"agent": agent, "model": model})
    assert LESSON in json.dumps(server.requests[-1].body)
    assert not any("is loaded at the start" in json.dumps(request.body) for request in server.requests)
    assert agent in lab.read("describe")["versions"]
    assert lab.read("costs")["total"] == pytest.approx(float(server.bill), abs=1e-12)


@pytest.mark.usefixtures("docker_engine")
@pytest.mark.parametrize("agent", ["claude-code"], indirect=True)  # Each needs an image of its own.
def test_it_works_in_a_tasks_image_and_a_pause_loses_nothing(lab, agent):
    write_task(use_tasks(lab, train=["*"]), "one")
    held = Held(scripted(["touch half", "mv half done"]), lambda turns: any(turn.calls for turn in turns))
    server = lab.serve(held, PROVIDERS[agent])
    run = lab.start()
    wait_until(lambda: held.reached or not run.process.is_alive(), 300)
    run.signal(signal.SIGINT)
    held.released = True
    run.ends_with(3)
    lab.run()
    assert (lab.game()["score"], lab.game()["ending"], lab.game()["calls"]) == (1, "finished", 3)
    assert lab.read("costs")["total"] == pytest.approx(float(server.bill), abs=1e-12)
    assert len(server.requests) == 3
    assert "Your work was interrupted" in json.dumps(server.requests[-1].body)
    lab.command("verify", lab.name)
