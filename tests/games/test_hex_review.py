import asyncio
import random
from collections import Counter

import msgspec
import pytest

from plasticity.games.hex.adjudication import adjudicate, compare
from plasticity.games.hex.openings import bank
from plasticity.games.hex.rules import CELLS, Position
from plasticity.games.hex.search import PROVEN, search
from plasticity.games.interface import GameSetup
from tests.games.hex_solver import mover_wins, read

SMALL_BUDGETS = (1000, 10_000, 100_000)
# The last move of each is the one reviewed.
CASES = {
    "e6 d2 d1 c6 c4 e3 e4 e1 b6 a5 b5 a2 e2 b4 d3 d4 f4": ("exact", "blunder"),
    "d3 e1 c1 f1 c2 c6 a6 f3 a2 b6 a5 e2 b4 e3 c5 f2 b5 f4 d1 d2 b2": ("exact", "mistake"),
    "f1 e5 c6 a2 e2 e3 c5 a3 f2 d3 f4 a1 f5": ("proven", "blunder"),
    "e1 e3 b2 b6 e5": ("stable", "mistake"),
    "c3 f5 a4 b1 c5": ("uncertain", None),
    "c4 b6 a6 b2 b1 d2 a3 e2 b3 b5 a2 c2 d1 a5 e3 c5 b4": ("uncertain", None),
    "d4 f3 c3 d1 e1 a5 e3 c4 f2 f1 f5 a6 a2 d2 e4 f6 e6": ("uncertain", None),
    "b4 b5 e2": ("not-a-failure", None),
    "a5 b3 a2 b6 b1 e5 c5 a3 e6 b4 f6 b5 a1 e4 c3 c2 b2": ("not-a-failure", None),
}


def wins_after(moves):
    return Position(moves).winner is not None or not mover_wins(*read(moves))


def late_decisions(count):
    chance = random.Random(0)
    while count:
        *moves, move = chance.sample(list(CELLS), chance.randrange(20, 27))
        position = Position()
        while moves and position.winner is None:
            position.play(moves.pop())
        if position.winner is None:
            count -= 1
            yield position, move


@pytest.mark.parametrize("line", CASES)
def test_the_dispositions_are_kept_apart(line):
    *moves, move = line.split()
    review = adjudicate(Position(moves), move, budgets=SMALL_BUDGETS)
    assert (review.disposition, review.severity) == CASES[line]
    if review.disposition in ("stable", "uncertain"):
        assert tuple(look["nodes"] for look in review.evidence["searches"]) == SMALL_BUDGETS


def test_verdicts_agree_with_an_independent_solver():
    seen = Counter()
    for position, move in late_decisions(120):
        review = adjudicate(position, move)
        was_won, still_won = mover_wins(*read(position.moves)), wins_after([*position.moves, move])
        if was_won and not still_won:
            assert (review.disposition in ("exact", "proven"), review.severity) == (True, "blunder")
        elif review.evidence["missed_immediate_win"]:
            assert (review.disposition, review.severity) == ("exact", "mistake")
        else:
            assert (review.disposition, review.severity) == ("not-a-failure", None)
        assert wins_after([*position.moves, review.best]) == was_won
        seen[review.disposition, was_won, review.evidence["preventable_immediate_loss"]] += 1
    assert {
        ("exact", True, True),
        ("exact", True, False),
        ("proven", True, False),
        ("not-a-failure", True, False),
        ("not-a-failure", False, False),
        ("not-a-failure", False, True),  # an open threat, where blocking would have lost too
    } <= set(seen)


def test_every_move_is_valued_at_the_same_depth():
    position = Position(["c3", "d4", "b5", "e2"])
    depth, values = compare(position, 20_000)
    assert 2 < depth < compare(position, 400_000)[0]
    assert list(values) == position.legal_moves()
    for move, value in values.items():
        assert value == -search(Position([*position.moves, move]), 10**6, depth - 1).score
    assert max(map(abs, values.values())) < PROVEN


async def test_a_planted_blunder_is_the_one_failure_in_its_game(hex_environment):
    position = Position(bank("id", "blue")[0])
    position.play(search(position, 10**7).move)
    position.play(search(position, 10**5).move)
    planted = len(position.moves)
    position.play(next(move for move in position.legal_moves() if mover_wins(*read([*position.moves, move]))))
    while position.winner is None:
        position.play(search(position, 10**7).move)

    reviewer, setup = hex_environment.reviewer(), GameSetup("id", 1, 1, "blue", 0)
    assert await reviewer.prepare() == {"hex-engine": (await hex_environment.prepare({}))["hex-engine"]}
    reviews, again = await asyncio.gather(*(reviewer.review(setup, position.moves, None) for _ in range(2)))
    await reviewer.close()
    assert msgspec.json.encode(reviews) == msgspec.json.encode(again)
    assert [review.ply for review in reviews] == list(range(11, len(position.moves), 2))
    failures = [review for review in reviews if review.disposition != "not-a-failure"]
    assert [(review.ply, review.disposition) for review in failures] == [(planted, "proven")]
    assert failures[0].evidence["perspective"] == "blue"
