"""The Hex opponent: iterative-deepening alpha-beta on bitboards, compiled by numba.

Importing this module compiles it, or loads it from numba's cache. Each search has a table of its own, so
its result depends on the position and the budget alone.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from plasticity.games.hex.rules import BOARD, CELLS, Position, names, spread, stones_needed, surround

# A win scores WIN less the stones on the final board, so the winner hurries and the loser stalls.
WIN = 1000
PROVEN = WIN - len(CELLS) - 2
CENTRE = sum(CELLS[name] for name in ("c3", "d3", "c4", "d4", "d2", "e2", "e3", "b4", "b5", "c5"))

# One array holds all that a search remembers. These are offsets into it.
NODES, BUDGET, STOPPED, ROOT, CHOICE, TABLE_MASK = range(6)
KILLERS = 8
HISTORY = KILLERS + 64
TABLE = HISTORY + 128

# A table entry is two words. Each has one player's stones, whole, so that no collision can fake a proof.
# Above them, the first has the score and its bound, and the second has the depth and the best move.
DATA = BOARD.bit_length()
LOWER, UPPER = 1, 2
MOST_ENTRIES = 2**20

for _rule in (spread, surround, stones_needed):
    register_jitable(_rule)


def _compiled(signature: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def compile_now(function: Callable[..., Any]) -> Any:
        # Nothing here allocates, and counting references to the array would slow every node.
        options: dict[str, Any] = {"nogil": True, "_nrt": False}
        try:
            return numba.njit(signature, cache=True, **options)(function)
        except RuntimeError:  # numba found no writable folder for its cache
            return numba.njit(signature, **options)(function)

    return compile_now


_inlined = cast(Callable[[Callable[..., int]], Callable[..., int]], register_jitable(_nrt=False))


@_inlined
def _count(cells: int) -> int:
    # The compiler turns this loop into one instruction.
    count = 0
    while cells:
        cells &= cells - 1
        count += 1
    return count


@_inlined
def _lowest_index(cells: int) -> int:
    return _count(~cells & cells - 1)


@_inlined
def _promise(start: int, goal: int, stones: int, empty: int) -> int:
    """Favours a short way across, with several ways to finish it, and stones in the centre."""
    needed, endings = stones_needed(start, goal, stones, empty)
    return 2 * _count(endings) + 3 * _count(stones & CENTRE) - 12 * needed


@_inlined
def _most_successful(memory: NDArray[np.int64], history: int, moves: int) -> int:
    best = 0
    while moves:
        index = _lowest_index(moves)
        best = max(best, memory[history + index] << 6 | index)
        moves &= moves - 1
    return 1 << (best & 63)


@_compiled("i8(i8[::1], i8, i8, i8, i8, i8, i8, i8, i8, i8)")
def _negamax(
    memory: NDArray[np.int64],
    mine: int,
    my_start: int,
    my_goal: int,
    theirs: int,
    their_start: int,
    their_goal: int,
    depth: int,
    alpha: int,
    beta: int,
) -> Any:
    """The mover's score. Starts and goals are reaches, which are kept up to date move by move."""
    if memory[NODES] == memory[BUDGET]:
        memory[STOPPED] = 1
        return 0
    memory[NODES] += 1

    empty = BOARD ^ mine ^ theirs
    ply = _count(mine | theirs)
    at_root = empty == memory[ROOT]
    if my_start & my_goal & empty:
        return WIN - ply - 1
    threats = their_start & their_goal & empty
    if threats & (threats - 1):
        return ply + 2 - WIN
    if depth == 0 and not threats:
        return _promise(my_start, my_goal, mine, empty) - _promise(their_start, their_goal, theirs, empty)

    favourite = 0
    slot = 0
    tabled = (depth > 1 and not threats) or at_root
    if tabled:
        mixed = mine * 0x2545F4914F6CDD1D + theirs * 0x369DEA0F31A53F85
        slot = TABLE + 2 * (mixed >> 40 & memory[TABLE_MASK])
        first, second = memory[slot], memory[slot + 1]
        if first & BOARD == mine and second & BOARD == theirs and first >> DATA:
            known, bound = (first >> DATA + 2) - WIN, first >> DATA & 3
            deep_enough = second >> DATA + 6 >= depth
            if bound & LOWER and known >= beta and (deep_enough or known >= PROVEN):
                return known
            if bound & UPPER and known <= alpha and (deep_enough or known <= -PROVEN):
                return known
            favourite = 1 << (second >> DATA & 63)

    moves = threats if threats else empty
    next_depth = depth if threats else depth - 1  # a forced block costs no depth
    history = HISTORY + 64 * (ply & 1)
    best, best_move = -WIN, 0
    while moves:
        move = moves & favourite
        if not move:
            move = moves & memory[KILLERS + ply]
        if not move:
            move = _most_successful(memory, history, moves) if depth > 1 else moves & -moves
        moves ^= move
        if at_root and best <= -PROVEN:
            memory[CHOICE] = move  # if the budget ends here, an untried move beats a lost one

        start, goal = my_start, my_goal
        if move & (start | goal):
            around = surround(move, mine)
            start |= around if move & start else 0
            goal |= around if move & goal else 0
        score = -_negamax(
            memory, theirs, their_start, their_goal, mine | move, start, goal,
            next_depth, -beta, -max(alpha, best),
        )  # fmt: skip
        if memory[STOPPED]:
            return 0
        if score > best:
            best, best_move = score, move
        if at_root:
            memory[CHOICE] = best_move
        if best >= beta:
            if not threats:
                memory[KILLERS + ply] = move
                memory[history + _lowest_index(move)] += depth * depth
            break

    if tabled:
        bound = (LOWER if best > alpha else 0) | (UPPER if best < beta else 0)
        memory[slot] = mine | ((best + WIN) << 2 | bound) << DATA
        memory[slot + 1] = theirs | (depth << 6 | _lowest_index(best_move)) << DATA
    return best


class SearchResult(NamedTuple):
    move: str
    score: int
    """For the side to move, at `depth`."""
    depth: int
    """The last depth searched in full, in plies. Forced blocks are free."""
    nodes: int
    """The budget exactly, unless the search ended in a proof or at `max_depth`."""

    @property
    def won(self) -> bool:
        return self.score >= PROVEN

    @property
    def lost(self) -> bool:
        return self.score <= -PROVEN


def search(position: Position, nodes: int, max_depth: int = len(CELLS)) -> SearchResult:
    """Visits at most `nodes` positions. The game must not be over."""
    mover, other = position.mover, position.mover ^ 1
    entries = min(1 << (nodes // 16).bit_length(), MOST_ENTRIES)
    memory = np.zeros(TABLE + 2 * entries, np.int64)
    memory[BUDGET], memory[ROOT], memory[TABLE_MASK] = nodes, position.empty, entries - 1
    # The search scores a win in one, or a double threat, without choosing a move.
    urgent = position.winning_moves(mover) or position.winning_moves(other)
    memory[CHOICE] = CELLS[(urgent or position.legal_moves())[0]]
    sides = [cells for side in (mover, other) for cells in (position.stones[side], *position.reaches(side))]

    score = depth = 0
    while depth < max_depth and abs(score) < PROVEN:
        deeper = _negamax(memory, *sides, depth + 1, -WIN, WIN)
        if memory[STOPPED]:
            break
        score, depth = deeper, depth + 1
    return SearchResult(names(int(memory[CHOICE]))[0], score, depth, int(memory[NODES]))
