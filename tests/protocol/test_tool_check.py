"""A set-up in which no tool call gets through is not a score of 0."""

from itertools import count

import pytest

from tests.support.lab import PLAY_OUT, Held, bash, calls_made, kill_at, scripted
from tests.support.model_server import Answer, Call

TALKS, PLAYS = scripted([]), scripted([PLAY_OUT])


def forfeits(lab):
    return [game["forfeit"] for game in lab.read("games")]


def test_eight_games_without_a_call_stall_and_are_played_again_after_the_fix(lab):
    lab.games(train=10)
    server = lab.serve(TALKS)
    assert "first 8 games (8 no-tool-call)" in lab.run(ends_with=1, parallelism=1)
    assert (len(server.requests), forfeits(lab)) == (8, [])
    assert "Done." in lab.command("transcript", lab.name, "checkpoint_000_train_000").stdout

    server.policy = PLAYS
    lab.run(model=lab.spec["model"] | {"textToolCalls": True}, parallelism=4)
    assert forfeits(lab) == [None] * 10
    assert [line["account"] for line in lab.read("ledger")].count("discarded") == 8
    assert lab.read("verify")["ok"]
    assert "textToolCalls" in lab.run(ends_with=2, model=lab.spec["model"] | {"textToolCalls": False})


def test_malformed_calls_prove_nothing_and_no_reflection_learns_from_a_small_checkpoint(lab):
    lab.games(train=2)
    server = lab.serve(scripted([Answer(calls=[Call("functions.bash", {"command": "true"})])]))
    assert "first 2 games" in lab.run(ends_with=1, rounds=3)
    assert (len(server.requests), forfeits(lab)) == (4, [])


def test_one_valid_call_makes_the_silent_games_forfeits(lab):
    games = count()
    lab.games(train=8)
    server = lab.serve(lambda conversation: (PLAYS if next(games) == 7 else TALKS)(conversation))
    assert "87.5% forfeited" in lab.run(parallelism=1)
    assert forfeits(lab) == ["no-tool-call"] * 7 + [None]
    assert (len(server.requests), lab.read("costs")["discarded"]) == (8, 0)


def test_a_server_that_loses_its_tools_later_scores_no_forfeit(lab):
    lab.games(train=8)
    unparsed, calls = Answer('<tool_call>\n{"name": "python", "arguments": {}}'), count()
    working = scripted([bash("true"), PLAY_OUT])
    server = lab.serve(lambda conversation: working(conversation) if next(calls) < 3 else unparsed)
    pong, server.pong = server.pong, Answer("I would call ping.")
    assert "nor when 3 trials asked it to" in " ".join(lab.run(ends_with=1, parallelism=1).split())
    server.policy = lambda conversation: unparsed if calls_made(conversation) else Answer("I cannot.")
    lab.run(ends_with=1, parallelism=3)
    assert forfeits(lab) == [None]

    server.policy, server.pong = working, pong
    lab.run()
    assert forfeits(lab) == [None] * 8
    assert lab.read("costs")["total"] == pytest.approx(float(server.bill))
    assert lab.read("verify")["ok"]


def test_a_silence_is_the_models_own_if_a_trial_gets_a_call(lab):
    games = count()
    lab.games(train=8)
    lab.serve(lambda conversation: (TALKS if next(games) == 7 else PLAYS)(conversation))
    lab.run(parallelism=1)
    assert forfeits(lab) == [None] * 7 + ["no-tool-call"]
    assert [line["account"] for line in lab.read("ledger")].count("discarded") == 1


def test_silent_games_from_before_a_kill_are_not_scored_after_the_fix(lab):
    games = count()
    lab.games(train=8)
    server = lab.serve(Held(TALKS, lambda _: next(games) == 2))
    kill_at(lab, server.policy, parallelism=1)
    server.policy = PLAYS
    lab.run(parallelism=4)
    assert forfeits(lab) == [None] * 8


def test_a_trial_too_short_to_tell_is_scored_but_never_starts_a_curve(lab):
    lab.serve(TALKS)
    assert "100% forfeited" in lab.run()
    assert "cannot be extended" in lab.run(ends_with=2, rounds=10)
