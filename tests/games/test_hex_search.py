import os
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import Mock

import pytest

from plasticity.files import cache_folder
from plasticity.games.hex.openings import bank
from plasticity.games.hex.rules import CELLS, Position
from plasticity.games.hex.search import _negamax, search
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


def searched_apart(cache):
    """Its result, and whether it needed numba."""
    script = (
        "import sys; from plasticity.games.hex.search import *;"
        "print(search(Position(), 5000), 'numba' in sys.modules)"
    )
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    return subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).strip()


def test_a_compiled_search_runs_without_numba():
    result = search(Position(), 5000)
    assert searched_apart(cache_folder().parent) == f"{result} False"


def test_it_compiles_anew_if_what_was_kept_is_damaged_and_cannot_be_replaced(tmp_path, monkeypatch):
    result, code = search(Position(), 5000), tmp_path / "plasticity/machine-code"
    for kept in shutil.copytree(cache_folder() / "machine-code", code).iterdir():
        kept.write_bytes(kept.read_bytes()[:-100])
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(Path, "write_bytes", Mock(side_effect=PermissionError))
    _negamax.cache_clear()
    assert search(Position(), 5000) == result
    Path.write_bytes.assert_called_once()
