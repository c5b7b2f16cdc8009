"""Prints Hex's bank of fresh openings: `python scripts/openings/hex.py > …/games/hex/fresh_openings.txt`.

The opponent's search proves a result too slowly for so many, so this has a prover of its own.
"""

import random
from collections.abc import Iterator, Sequence

import numba
import numpy as np
from numba.extending import register_jitable

from plasticity.api.splits import SPLITS
from plasticity.games.hex.generate_openings import PROOF_NODES, TOO_SHALLOW, shape
from plasticity.games.hex.openings import PLIES, bank
from plasticity.games.hex.rules import BOARD, CELLS, EDGES, Position, reach, spread, surround
from plasticity.games.hex.search import search

PER_SIDE = 2400
MOST_NODES = 20_000
SAMPLES = 24
SLOTS = 1 << 15
NODES, DICE, PLANS = range(3)

for rule in (reach, spread, surround):
    register_jitable(rule)


@numba.njit("i8(i8, i8)")
def _joining(stones, side):
    return reach(EDGES[side][0], stones) & reach(EDGES[side][1], stones)


@numba.njit("UniTuple(i8, 2)(i8, i8, i8)")
def _slot(stones, side, to_move):
    key = stones << 2 | side << 1 | to_move
    return key, (key * 0x2545F4914F6CDD1D >> 40) & (SLOTS - 1)


@numba.njit("i8(i8[::1], i8[:, ::1], i8, i8, i8, i8)")
def _recall(heads, plans, stones, side, to_move, others):
    """A plan still wins wherever the loser's stones are, so long as they are outside it."""
    key, slot = _slot(stones, side, to_move)
    at = heads[slot]
    while at and (plans[at, 0] != key or plans[at, 1] & others):
        at = plans[at, 2]
    return plans[at, 1]


@numba.njit("void(i8[::1], i8[::1], i8[:, ::1], i8, i8, i8, i8)")
def _remember(counts, heads, plans, stones, side, to_move, plan):
    key, slot = _slot(stones, side, to_move)
    counts[PLANS] += 1
    plans[counts[PLANS]] = key, plan, heads[slot]
    heads[slot] = counts[PLANS]


@numba.njit("i8[::1](i8[::1], i8, i8, i8)")
def _decisive_first(counts, mine, theirs, side):
    """The empty cells, by how often each decides the game when coin tosses fill the board."""
    empty = BOARD ^ mine ^ theirs
    ranks = np.arange(42)
    for _ in range(SAMPLES):
        counts[DICE] = counts[DICE] * 6364136223846793005 + 1442695040888963407
        filled = mine | counts[DICE] >> 20 & empty
        cells = _joining(filled, side)
        if cells & filled:
            cells = _joining(BOARD ^ filled, side ^ 1)
        for index in range(42):
            ranks[index] += ((cells & empty) >> index & 1) << 6
    return ranks


@numba.njit("i8(i8[::1], i8[::1], i8[:, ::1], i8, i8, i8)")
def _solve(counts, heads, plans, mine, theirs, side):
    """The empty cells that the winner needs: negated if the mover loses, and 0 if the nodes ran out."""
    known = _recall(heads, plans, mine, side, 1, theirs)
    if not known:
        known = -_recall(heads, plans, theirs, side ^ 1, 0, mine)
    if known:
        return known
    counts[NODES] += 1
    if counts[NODES] > MOST_NODES:
        return 0
    empty = BOARD ^ mine ^ theirs
    wins = _joining(mine, side) & empty
    if wins:
        return wins & -wins
    threats = _joining(theirs, side ^ 1) & empty
    needed = threats & -threats
    candidates = needed or empty
    ranks = np.arange(42) if needed else _decisive_first(counts, mine, theirs, side)
    while candidates:
        best = 0
        for index in range(42):
            best = max(best, ranks[index] * (candidates >> index & 1))
        cell = 1 << (best & 63)
        plan = _solve(counts, heads, plans, theirs, mine | cell, side ^ 1)
        if not plan:
            return 0
        if plan < 0:
            _remember(counts, heads, plans, mine, side, 1, -plan | cell)
            return -plan | cell
        candidates &= plan  # Any move outside the opponent's plan loses to that plan.
        needed |= plan
    _remember(counts, heads, plans, theirs, side ^ 1, 0, needed)
    return -needed


def _nodes_to_prove_a_win(position: Position, side: int) -> int:
    """If that side were to move. 0 if it loses, or if the proof is too long."""
    counts, heads = np.zeros(3, np.int64), np.zeros(SLOTS, np.int64)
    plans = np.empty((MOST_NODES + 1, 3), np.int64)
    plans[0] = 0
    plan = _solve(counts, heads, plans, position.stones[side], position.stones[side ^ 1], side)
    return int(counts[NODES]) if plan > 0 else 0


def _difficulty(moves: Sequence[str]) -> int:
    """0 unless the mover wins, but neither quickly nor after a pass."""
    position = Position(moves)
    if position.winning_moves(position.mover ^ 1):
        return 0
    nodes = _nodes_to_prove_a_win(position, position.mover)
    earned = nodes and _nodes_to_prove_a_win(position, position.mover ^ 1)
    return nodes if earned and not search(position, PROOF_NODES, TOO_SHALLOW).won else 0


def openings(side: str) -> Iterator[tuple[int, str]]:
    """Each with the length of its proof. None is one of the paper's design."""
    dice = random.Random(f"fresh {side}")
    seen = {shape(opening) for split in SPLITS for opening in bank(split, side)}
    while True:
        moves = dice.sample(list(CELLS), PLIES[side])
        if Position(moves).winner is None and shape(moves) not in seen and (nodes := _difficulty(moves)):
            seen.add(shape(moves))
            yield nodes, " ".join(moves)


def main() -> None:
    for side in PLIES:
        supply = openings(side)
        print("\n".join(opening for _, opening in sorted(next(supply) for _ in range(PER_SIDE))))


if __name__ == "__main__":
    main()
