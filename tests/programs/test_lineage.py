import json

import pytest

from tests.support.coding_agents import LESSON, PROVIDERS, QUIT, SKILL, is_reflection, learn, scripted
from tests.support.lab import outputs
from tests.support.model_server import Answer, Call

SURROUNDINGS = (
    "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline | tr '\\0' ' '; grep -rs sk-tes[t] /tmp /session"
)


def test_it_plays_reflects_and_inherits(lab, agent):
    actor = ["./nh.sh keys s | tee seen; mkdir /workspace/inventory/new", SURROUNDINGS, QUIT]
    reflection = ["cd feedback/games/*; cat session/seen; head -1 trace.jsonl | tail -c 300", learn(agent)]
    server = lab.serve(scripted(actor, reflection), PROVIDERS[agent])
    if agent == "codex":
        lab.spec["model"]["name"] = "gpt-5.6-luna"  # It calls tools from code, as no other test's model does.
    server.fail(None, "rate-limit", "overloaded")
    lab.run(rounds=1)

    assert [request.refused for request in server.requests if request.refused] == []
    assert [(game["forfeit"], len(game["moves"])) for game in lab.read("games")] == [(None, 2)] * 2
    answered = [request for request in server.requests if request.answered]
    assert [is_reflection(each.conversation) for each in answered] == [False] * 3 + [True] * 3 + [False] * 3
    first, inherited = (json.dumps(answered[at].body) for at in (0, -3))
    assert [word in first for word in (LESSON, SKILL)] == [False, False]
    assert [word in inherited for word in (LESSON, SKILL)] == [True, True]

    screen, surroundings = outputs(answered[-1].conversation)
    assert "Dlvl:1" in screen
    assert "Read-only file system" in screen
    assert "TMPDIR" in surroundings
    assert server.key not in surroundings
    evidence = outputs(answered[4].conversation)[0]
    assert "Dlvl:1" in evidence
    assert '"moves": ["s"]' in evidence

    costs = lab.read("costs")
    assert costs["total"] == pytest.approx(float(server.bill), abs=1e-12)
    assert costs["reflection"] == pytest.approx(float(sum(each.usd for each in answered[3:6])), abs=1e-12)
    assert (costs["discarded"], costs["unconfirmed"]) == (0, 0)
    assert any(each.tokens.read for each in answered)
    turns = lab.read("transcript", "checkpoint_001_train_000")
    assert [turn["tool_calls"][0]["output"] for turn in turns[:2]] == [screen, surroundings]
    assert agent in json.dumps(lab.read("describe")["versions"])
    lab.command("verify", lab.name)


@pytest.mark.parametrize("agent", ["claude-code"], indirect=True)
def test_a_sub_agents_turns_are_billed_and_each_call_keeps_its_own_output(lab):
    task = {"description": "Search", "prompt": "Search once.", "model": "haiku", "run_in_background": False}
    main = scripted([lambda _: Answer(calls=[Call("Agent", task)]), QUIT])
    helper = scripted(["./nh.sh keys s", lambda _: Answer("Found nothing.")])
    server = lab.serve(lambda seen: (helper if "Search once." in seen.turns[0].text else main)(seen))
    lab.run()
    turns = lab.read("transcript", "checkpoint_000_train_000")
    assert "Found nothing." in turns[0]["tool_calls"][0]["output"]
    assert "Dlvl:1" in turns[1]["tool_calls"][0]["output"]
    assert lab.read("costs")["total"] == pytest.approx(float(server.bill), abs=1e-12)
    lab.command("verify", lab.name)


def test_a_missing_program_is_named_before_anything_is_spent(lab, agent, tmp_path):
    server = lab.serve(scripted([QUIT]), PROVIDERS[agent])
    lab.environment["XDG_CACHE_HOME"] = str(tmp_path / "empty")
    assert f"plasticity install-agent {agent}" in lab.run(ends_with=2)
    assert server.requests == []
