"""A program of the user's plays games, in the usual sandbox."""

import asyncio
import re
import signal
from pathlib import Path

import pytest
import yaml

from tests.problems.sums import answer_to, problems, write_sums
from tests.scaffolds.scaffold import asked, costs_match, echo, use_program
from tests.support.lab import Held, bash, is_reflection, keep, scripted, wait_until
from tests.support.model_server import Answer

EXAMPLE = Path(__file__).parents[2] / "examples/own-agent.yaml"
FIRST_GAME = "checkpoint_000_train_000"


def test_the_example_plays_hex_and_inherits_a_tool_that_imports(lab):
    learn = scripted(
        reflection=[bash("cat feedback/games/*/game.json"), bash(keep("a.py", "import os", entrypoint="x"))]
    )

    def policy(conversation):
        if is_reflection(conversation):
            return learn(conversation)
        return Answer("I play " + re.search(r"one of \['(\w+)", conversation.turns[0].text)[1])

    server = lab.serve(policy, "openai")
    lab.games(train=2)
    lab.run(rounds=1, agent="program", actor=yaml.safe_load(EXAMPLE.read_text())["spec"]["actor"])
    games = lab.read("games")
    assert [game["forfeit"] for game in games] == [None] * 4
    assert len(lab.conversations(reflection=True)) == 3, "its first attempt is accepted"
    assert {row["reused"] for row in lab.read("reuse")} == {None}, "its reuse is unknown, not 0"
    assert "reuse is unknown" in lab.command("reuse", lab.name).stderr
    judge = ("--provider", "anthropic", "--model", "claude-opus-5", "--estimate")
    assert "would count as missed" in lab.command("diagnose", lab.name, *judge, ends_with=2).stderr
    assert "You play through the command `game`" in server.requests[0].conversation.turns[0].text
    assert costs_match(lab)


def test_it_is_shown_only_what_the_built_in_agent_is(lab):
    look = "env; cat /proc/[0-9]*/environ; ls -R /session /program/; "
    look += "game; game position; game play z9; game state"
    server = use_program(
        lab, f"print(run('bash', '-c', {look!r})); play_out(); print(run('game', 'play', 'a1'))"
    )
    lab.games(level=777, id=1)
    lab.run()
    said = lab.command("transcript", lab.name, "checkpoint_000_id_000").stdout
    assert all(
        text in said for text in ("Usage: game", "Error: ", '"game_over":false', "Error: The game is over.")
    )
    assert not any(secret in said for secret in (server.key, "777", str(lab.game()["seed"]), "_id_"))
    assert lab.game()["forfeit"] is None


def test_it_plays_nethack_and_problems(lab):
    use_program(lab, r"print(run('./nh.sh', 'keys', '\\e#quit\\ry'))")
    lab.run(environment={"preset": "nethack", "train": {"games": 1}})
    assert (lab.game()["forfeit"], len(lab.game()["moves"])) == (None, 1)

    lab.name = "sums"
    use_program(lab, "ask(prompt)", lambda seen: Answer(f"\\boxed{{{answer_to(seen)}}}"))
    lab.run(environment=problems(write_sums(lab.folder / "sums.jsonl", 8), train=1, id=0))
    assert lab.game()["score"] == 1
    assert costs_match(lab)


@pytest.mark.parametrize(
    ("code", "forfeit", "calls"),
    [
        ("ask('a')", "no-tool-call", 1),
        ("ask('a'); ask('b'); 1 / 0", "crashed", 2),
        ("while True: ask('a')", "calls-exhausted", 3),
        ("ask('a'); run('sleep', '600')", "tool-timeout", 1),
    ],
)
def test_how_it_forfeits(lab, code, forfeit, calls):
    use_program(lab, code, maxCalls=3, toolTimeoutSeconds=5 if "sleep" in code else 200)
    lab.run()
    assert (lab.game()["forfeit"], len(asked(lab))) == (forfeit, calls)
    for form in ("text", "json", "atif"):
        said = lab.command("transcript", lab.name, FIRST_GAME, "--format", form).stdout
        assert said.count("ZeroDivisionError") == (3 if forfeit == "crashed" else 0)
    assert '"source":"system"' not in said, "its model was given no system prompt of ours"
    assert costs_match(lab)


def test_a_crash_that_does_not_come_back_is_no_forfeit(lab):
    use_program(lab, "if 'interrupted' not in prompt: run('game', 'play', 'c3'); sys.exit(1)\nplay_out()")
    lab.run()
    assert (lab.game()["forfeit"], "c3" in lab.game()["moves"]) == (None, True)


def test_giving_up_on_a_slow_provider_is_no_forfeit(lab):
    async def slow(conversation):
        await asyncio.sleep(2.5)
        return echo(conversation)

    code = "import signal\nfor text in 'abc': signal.alarm(2); ask(text); signal.alarm(0)\nplay_out()"
    use_program(lab, code, slow, maxCalls=3)
    lab.run()
    assert (lab.game()["forfeit"], asked(lab)) == (None, ["a", "b", "c"])
    assert costs_match(lab)


def test_one_that_cannot_start_is_not_scored_and_can_be_mended(lab):
    for code, said in {"sys.exit('No luck')": "No luck", "": "(none)"}.items():
        use_program(lab, code)
        assert said in lab.run(ends_with=2)
        assert lab.read("games") == []
    use_program(lab, "ask('a'); play_out()")
    lab.run()
    lab.spec["actor"]["program"]["files"]["main.py"] += "\n"
    assert "spec.actor.program.files.main.py" in lab.run(ends_with=2)


@pytest.mark.parametrize("repeatable", [True, False])
def test_after_a_pause_it_pays_only_for_what_it_asks_anew(lab, repeatable):
    second = "'b'" if repeatable else "os.urandom(8).hex()"
    held = Held(echo, lambda turns: turns[0].text == "c")
    server = use_program(lab, f"ask('a'); ask({second}); ask('c'); ask('d'); play_out()", held, maxCalls=4)
    run = lab.start()
    wait_until(lambda: held.reached)
    run.signal(signal.SIGINT)
    held.released = True
    run.ends_with(3)
    lab.run()
    assert (lab.game()["forfeit"], len(asked(lab))) == (None, 4 if repeatable else 5)
    assert costs_match(lab, discarded=0 if repeatable else float(server.requests[1].usd))
    assert [row["call"] for row in lab.read("transcript", FIRST_GAME) if not row["printed_by"]] == [
        1,
        2,
        3,
        4,
    ]


def test_after_a_kill_its_moves_stand_and_its_files_come_back(lab):
    code = """
if not os.path.exists('note'):
    open('note', 'w').write(run('game', 'play', 'c3'))
    ask('first')
ask(prompt + open('note').read())
play_out()
"""
    held = Held(echo, lambda turns: 'opponent_move":' in turns[0].text)
    use_program(lab, code, held)
    run = lab.start()
    wait_until(lambda: held.reached)
    run.kill()
    lab.run()
    assert ["Your work was interrupted" in text for text in asked(lab)] == [False, False, True]
    assert lab.game()["inexact_resumes"] == 1
    assert (lab.game()["forfeit"], "c3" in lab.game()["moves"]) == (None, True)
    lab.command("verify", lab.name)
