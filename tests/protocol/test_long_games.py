"""The built-in loop on a game that is played from Bash."""

import re

from tests.support.crowding import crowded_core
from tests.support.lab import Held, bash, keep, kill_at, outputs, scripted
from tests.support.model_server import Answer

SEARCH = bash("./nh.sh keys s")
STOP = Answer("I am done.")


def nethack(lab, policy):
    lab.spec["environment"] = {"preset": "nethack", "train": {"games": 1}}
    return lab.serve(policy)


def in_turn(*answers):
    """For a conversation that starts anew, and so cannot be followed by its length."""
    remaining = iter(answers)
    return lambda _: next(remaining)


def test_there_is_no_ceiling_on_calls_and_a_time_out_is_only_a_message(lab):
    script = [bash("cat GUIDE.md"), bash("sleep 30"), *[SEARCH] * 70, STOP]
    server = nethack(lab, scripted(script))
    lab.run(actor={"toolTimeoutSeconds": 2}, prompts={"guide": "Eat {nothing} green."})
    last = server.requests[-1].conversation
    assert (last.tools, outputs(last)[0]) == (["bash"], "Eat {nothing} green.\n")
    assert re.fullmatch(r"Minutes of play in this game: \d of 120 used, \d+ left\.", last.turns[-1].text)
    game = lab.game()
    assert (game["calls"], game["actions"], game["forfeit"]) == (73, 70, "no-tool-call")


def test_the_clock_counts_thinking_but_not_an_outage(lab):
    server = nethack(lab, scripted([SEARCH, SEARCH, Answer(calls=SEARCH.calls, delay=6), SEARCH]))
    server.retry_after = "7"
    server.fail(None, "rate-limit")
    lab.run(actor={"activeSeconds": 6})
    assert (lab.game()["forfeit"], lab.game()["calls"], lab.game()["actions"]) == ("time-exhausted", 3, 2)
    assert lab.read("verify")["ok"]


def test_the_clock_leaves_out_waiting_for_a_core(lab):
    with crowded_core() as command:
        nethack(lab, scripted([bash(command), SEARCH, STOP]))
        lab.run(actor={"activeSeconds": 5})
    assert (lab.game()["forfeit"], lab.game()["actions"]) == ("no-tool-call", 1)
    assert lab.game()["tool_seconds"] > 6


def test_a_full_context_is_renewed_from_the_agents_notes_also_across_a_crash(lab):
    answers = in_turn(bash("seq 5000"), SEARCH, Answer("Stairs are east."), SEARCH, SEARCH, STOP)
    server = nethack(lab, held := Held(answers, lambda turns: len(turns) == 3 and "east" in turns[0].text))
    server.fail(*[None] * 6, "overflow")
    kill_at(lab, held, actor={"contextTokens": 5000})
    lab.run()
    _, handover, renewed, _, resumed, _, after_overflow = (
        request.conversation.turns for request in server.requests[1:]
    )
    assert "nearly full" in handover[-1].text
    assert [len(turns) for turns in (renewed, resumed, after_overflow)] == [1, 3, 1]
    assert resumed[0] == renewed[0]
    assert "Stairs are east." in renewed[0].text
    assert "Stairs are east." in after_overflow[0].text
    assert lab.game()["actions"] == 3


def test_a_handover_without_notes_keeps_the_previous_ones(lab):
    fill = bash("seq 5000")
    server = nethack(lab, in_turn(fill, SEARCH, Answer("Stairs are east."), fill, SEARCH, SEARCH, STOP))
    lab.run(actor={"contextTokens": 5000})
    (renewed,) = server.requests[-1].conversation.turns
    assert "Stairs are east." in renewed.text


def test_an_interrupted_call_keeps_its_moves_and_is_not_run_again(lab):
    server = nethack(
        lab, scripted([bash("echo kept > note"), bash("./nh.sh keys sss; sleep 100"), bash("cat note")])
    )
    run = lab.start()
    lab.wait_for_moves(1)
    run.kill()
    lab.run()
    _, interrupted, note = outputs(server.requests[-1].conversation)
    assert "was not run again" in interrupted
    assert lab.game()["inexact_resumes"] == 1
    assert (note, lab.game()["moves"], len(server.requests)) == ("kept\n", ["sss"], 4)


def test_reflection_sees_every_earlier_inventory(lab):
    edit = keep("notes.md", "Round") + "cat feedback/summary.json >> inventory/notes.md; "
    nethack(lab, scripted([STOP], [bash(edit + "ls feedback/earlier_inventories")]))
    lab.run(rounds=4)
    assert outputs(lab.conversations(reflection=True)[-1]) == ["checkpoint_001\ncheckpoint_002\n"]
