import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from plasticity.games.hex.openings import bank
from plasticity.games.hex.rules import CELLS, Position
from plasticity.games.hex.search import search
from tests.games.hex_solver import mover_wins, read


def random_positions(count, plies):
    chance = random.Random(plies)
    for _ in range(count):
        position = Position()
        while len(position.moves) < plies and position.winner is None:
            position.play(chance.choice(position.legal_moves()))
        if position.winner is None:
            yield position


@pytest.mark.parametrize("budget", [1, 2, 37, 10_000, 1_234_567, 10_000_000])
def test_the_budget_is_spent_exactly(budget):
    result = search(Position(["a1"]), budget)
    assert result.nodes == budget
    assert result.move in set(CELLS) - {"a1"}


def test_proofs_agree_with_an_independent_solver():
    verdicts = set()
    for position in [*random_positions(40, 16), *random_positions(40, 21)]:
        result = search(position, 10_000_000)
        assert result.won != result.lost
        assert result.won == mover_wins(*read(position.moves))
        verdicts.add(result.won)
        position.play(result.move)
        if result.won and position.winner is None:
            assert not mover_wins(*read(position.moves))
    assert verdicts == {True, False}


def test_a_result_depends_on_nothing_that_ran_before_or_beside_it():
    positions = [Position(opening) for opening in bank("id", "red")[:12]]
    alone = [search(position, 50_000) for position in positions]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(search, positions[::-1], [50_000] * 12)) == alone[::-1]


def converted(nodes, defender_nodes):
    wins = 0
    for opening in bank("train", "red")[:30]:
        position = Position(opening)
        while position.winner is None:
            position.play(search(position, (nodes, defender_nodes)[position.mover]).move)
        wins += position.winner == 0
    return wins


def test_more_nodes_win_more_games():
    assert converted(100, 100_000) < converted(10_000, 100_000) < converted(1_000_000, 100_000)


def test_it_compiles_where_no_cache_can_be_written():
    # Root can write anywhere, so leave numba only a kind of cache folder that does not apply here.
    environment = os.environ | {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    script = (
        "from plasticity.games.hex import search as s;"
        "print(s.search(s.Position(), 500).nodes, s._negamax.stats.cache_path)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], env=environment).split() == [
        b"500",
        b"None",
    ]
