"""Nodes per CPU second of the Hex opponent and of OpenSpiel's alpha-beta, on the same openings.

OpenSpiel's search is the one in its Python package, over its C++ Hex. It is given a free evaluation, and its
nodes are counted in a separate, untimed pass. On both sides a node is one position visited.
"""

import time
from unittest.mock import patch

import pyspiel
from open_spiel.python.algorithms import minimax

from plasticity.games.hex.openings import bank
from plasticity.games.hex.rules import CELLS, Position
from plasticity.games.hex.search import search

OPENINGS = bank("id", "red")[:10] + bank("id", "blue")[:10]
HEX = pyspiel.load_game("hex", {"board_size": 6})


def ours(budget: int) -> float:
    started = time.process_time()
    nodes = sum(search(Position(opening), budget).nodes for opening in OPENINGS)
    return nodes / (time.process_time() - started)


def run_open_spiel() -> None:
    for opening in OPENINGS:
        state = HEX.new_initial_state()
        for move in opening:
            state.apply_action(list(CELLS).index(move))
        minimax.alpha_beta_search(HEX, state, value_function=lambda _: 0, maximum_depth=5)


def open_spiel() -> float:
    nodes = 0
    visit = minimax._alpha_beta

    def counting(*arguments, **named):
        nonlocal nodes
        nodes += 1
        return visit(*arguments, **named)

    with patch.object(minimax, "_alpha_beta", counting):
        run_open_spiel()
    started = time.process_time()
    run_open_spiel()
    return nodes / (time.process_time() - started)


def main() -> None:
    theirs = open_spiel()
    print(f"{'OpenSpiel, depth 5':<30}{theirs / 1e6:6.2f}M nodes/s")
    for budget in (10_000, 1_000_000, 10_000_000):
        rate = ours(budget)
        print(f"{f'Plasticity, {budget:,} nodes':<30}{rate / 1e6:6.2f}M nodes/s {rate / theirs:5.1f}x")


if __name__ == "__main__":
    main()
