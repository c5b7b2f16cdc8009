"""The heart of the Hex search: alpha-beta on bitboards. Importing this module has numba compile it."""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir  # type: ignore[import-untyped]
from numba import cfunc, int64
from numba.extending import intrinsic, register_jitable

from plasticity.games.hex.rules import BOARD, CELLS, spread, stones_needed, surround
from plasticity.games.hex.search import (
    ADDRESS,
    BUDGET,
    CHOICE,
    HISTORY,
    KILLERS,
    NODES,
    PROVEN,
    ROOT,
    STOPPED,
    TABLE,
    TABLE_MASK,
    WIN,
)

CENTRE = sum(CELLS[name] for name in ("c3", "d3", "c4", "d4", "d2", "e2", "e3", "b4", "b5", "c5"))

# A table entry is two words. Each has one player's stones, whole, so that no collision can fake a proof.
# Above them, the first has the score and its bound, and the second has the depth and the best move.
DATA = BOARD.bit_length()
LOWER, UPPER = 1, 2

for _rule in (spread, surround, stones_needed):
    register_jitable(_rule)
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
def _most_successful(memory: Any, history: int, moves: int) -> int:
    best = 0
    while moves:
        index = _lowest_index(moves)
        best = max(best, memory[history + index] << 6 | index)
        moves &= moves - 1
    return 1 << (best & 63)


def _calling(_: Any, address: Any, memory: Any, numbers: Any) -> Any:
    """Calls the C function at an address. Numba's own recursion would tie the code to its process."""

    def write(_: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = [values[1], *(builder.extract_value(values[2], at) for at in range(len(numbers)))]
        kind = ir.FunctionType(values[0].type, [argument.type for argument in arguments])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), arguments)

    return int64(address, memory, numbers), write


_call: Any = intrinsic(_calling)


def _negamax(
    memory: Any,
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
        sides = theirs, their_start, their_goal, mine | move, start, goal
        score = -_call(memory[ADDRESS], memory, (*sides, next_depth, -beta, -max(alpha, best)))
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


_SIGNATURE = "i8(CPointer(i8), i8, i8, i8, i8, i8, i8, i8, i8, i8)"
FUNCTION = cfunc(_SIGNATURE, _nrt=False)(_negamax)  # type: ignore[call-arg]
