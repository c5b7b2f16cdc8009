"""The Hex opponent: iterative deepening over `negamax.py`.

Each search has a table of its own, so its result depends on the position and the budget alone.
"""

from ctypes import CFUNCTYPE, POINTER, c_int64, c_void_p, cast
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from plasticity.games.hex import machine_code
from plasticity.games.hex.rules import CELLS, Position, names

# A win scores WIN less the stones on the final board, so the winner hurries and the loser stalls.
WIN = 1000
PROVEN = WIN - len(CELLS) - 2

# One array holds all that a search remembers. These are offsets into it.
NODES, BUDGET, STOPPED, ROOT, CHOICE, TABLE_MASK, ADDRESS = range(7)
KILLERS = 8
HISTORY = KILLERS + 64
TABLE = HISTORY + 128
MOST_ENTRIES = 2**20


@cache
def _negamax() -> Any:
    sources = [Path(__file__).with_name(name) for name in ("negamax.py", "rules.py", "search.py")]
    address = machine_code.load("plasticity.games.hex.negamax", sources)
    return CFUNCTYPE(c_int64, POINTER(c_int64), *[c_int64] * 9)(address)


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
    memory, negamax = (c_int64 * (TABLE + 2 * entries))(), _negamax()
    memory[ADDRESS] = cast(negamax, c_void_p).value or 0
    memory[BUDGET], memory[ROOT], memory[TABLE_MASK] = nodes, position.empty, entries - 1
    # The search scores a win in one, or a double threat, without choosing a move.
    urgent = position.winning_moves(mover) or position.winning_moves(other)
    memory[CHOICE] = CELLS[(urgent or position.legal_moves())[0]]
    sides = [cells for side in (mover, other) for cells in (position.stones[side], *position.reaches(side))]

    score = depth = 0
    while depth < max_depth and abs(score) < PROVEN:
        deeper = negamax(memory, *sides, depth + 1, -WIN, WIN)
        if memory[STOPPED]:
            break
        score, depth = deeper, depth + 1
    return SearchResult(names(memory[CHOICE])[0], score, depth, memory[NODES])
