import asyncio
import signal

import psutil
import pytest
import uvloop

from plasticity.errors import BadInput
from plasticity.games.go.review import GoReviewer, verdict
from plasticity.games.interface import GameSetup, OpponentFailed
from tests.support.katago import use_katago

BLACK, WHITE = GameSetup("id", 0, 5, "black", 0), GameSetup("id", 1, 5, "white", 0)


@pytest.fixture
def reviewer(go_environment, monkeypatch):
    use_katago(monkeypatch)
    return go_environment.reviewer()


def engines():
    return [child for child in psutil.Process().children() if child.name() == "katago"]


def summary(reviews):
    return [(review.move, review.disposition, review.severity) for review in reviews]


async def test_prepare_names_the_version_and_the_network(reviewer):
    versions = await reviewer.prepare()
    assert (versions["katago"], versions["katago-network"][:12]) == ("1.16.4", "f5d32604e367")


async def test_a_planted_blunder_is_refined_and_later_moves_of_the_lost_game_are_no_failures(reviewer):
    reviews, again = await asyncio.gather(
        *(reviewer.review(BLACK, ["A1", "C3", "E5"], None) for _ in range(2))
    )
    assert reviews == again
    assert summary(reviews) == [("A1", "stable", "blunder"), ("E5", "not-a-failure", None)]
    assert reviews[0].best == "C3"
    assert [look["visits"] for look in reviews[0].evidence["searches"]] == [64, 512]
    assert not engines()


async def test_good_moves_pass(reviewer):
    reviews = await reviewer.review(BLACK, ["C3", "C2", "B2"], None)
    assert summary(reviews) == [("C3", "not-a-failure", None), ("B2", "not-a-failure", None)]
    assert reviews[1].position == "...../...../..X../..O../....."


async def test_whites_values_are_whites(reviewer):
    [review] = await reviewer.review(WHITE, ["A1", "pass"], None)
    assert (review.ply, review.severity, review.best) == (1, "blunder", "C3")
    look = review.evidence["searches"][-1]
    assert review.evidence["perspective"] == "white"
    assert look["played"]["winrate"] < 0.5 < look["alternatives"][0]["winrate"]


async def test_a_pass_that_ends_the_game_is_worth_what_the_referee_gave(reviewer, go_environment):
    for setup, moves in [(BLACK, ["C3", "pass", "pass"]), (WHITE, ["C3", "A1", "pass", "pass"])]:
        game = go_environment.new_game(setup)
        for move in moves:
            await game.play(move)
        *_, last = await reviewer.review(setup, moves, None)
        assert (last.disposition, last.evidence["ends_game"]) == ("not-a-failure", True)
        assert last.evidence["searches"][-1]["played"]["winrate"] == game.outcome().score == (len(moves) == 3)


async def test_a_stone_played_after_the_opponents_pass_is_valued(reviewer):
    *_, review = await reviewer.review(BLACK, ["C3", "pass", "A1"], None)
    played = review.evidence["searches"][0]["played"]
    assert (played["move"], played["visits"], played["winrate"] > 0.5) == ("A1", 64, True)


@pytest.mark.parametrize(
    ("regrets", "ply", "expected"),
    [
        ([0.04], 0, ("not-a-failure", None)),
        ([0.14, 0.14], 0, ("not-a-failure", None)),
        ([0.9, 0.14], 0, ("uncertain", None)),
        ([0.05, 0.9], 0, ("uncertain", None)),
        ([0.15, 0.9], 0, ("stable", "mistake")),
        ([0.3, 0.3], 64, ("stable", "blunder")),
        ([0.9, 0.9], 65, ("uncertain", None)),
    ],
)
def test_a_failure_needs_both_searches_and_room_before_the_cap(regrets, ply, expected):
    assert verdict(regrets, ply) == expected


@pytest.mark.parametrize(
    ("binary", "network", "problem"),
    [
        ("/no/such/katago", __file__, "'/no/such/katago' is not an executable file.*micromamba create"),
        ("/bin/true", "", "PLASTICITY_KATAGO_MODEL is not set.*micromamba create"),
        ("/bin/true", "/no/such.gz", "'/no/such.gz' is not a readable file.*micromamba create"),
        ("/bin/false", __file__, "KataGo.*Check PLASTICITY_KATAGO"),
    ],
)
async def test_a_missing_engine_is_bad_input(monkeypatch, binary, network, problem):
    monkeypatch.setenv("PLASTICITY_KATAGO", binary)
    monkeypatch.setenv("PLASTICITY_KATAGO_MODEL", network)
    with pytest.raises(BadInput, match=problem):
        await GoReviewer(1).prepare()


async def test_a_file_that_is_no_network_is_bad_input(reviewer, monkeypatch):
    monkeypatch.setenv("PLASTICITY_KATAGO_MODEL", __file__)
    with pytest.raises(BadInput, match="test_go_review"):
        await reviewer.prepare()


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run])
@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_a_crashed_or_hung_engine_is_reported_and_gone(monkeypatch, run, fault):
    use_katago(monkeypatch)

    async def scenario():
        reviewer = GoReviewer(1)
        reviewer.katago.patience_seconds = 0.5 if fault == signal.SIGSTOP else 60
        review = asyncio.create_task(reviewer.review(BLACK, ["A1"], None))
        async with asyncio.timeout(120):
            while not (started := engines()):
                await asyncio.sleep(0.01)
        assert started[0].environ() == {}
        started[0].send_signal(fault)
        with pytest.raises(OpponentFailed, match="KataGo"):
            await review
        assert not started[0].is_running()
        assert await reviewer.review(BLACK, [], None) == []

    run(scenario())
