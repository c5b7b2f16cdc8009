"""The rules of 6x6 Hex, for referee, search and sandbox. Needs only `notation` and the standard library.

A set of cells is an integer with bit `7 * row + column` for each. The unused seventh column keeps a
shift from wrapping onto the next row.
"""

from collections.abc import Iterable
from typing import Any

from plasticity.games.notation import bare_point

SIZE = 6
STRIDE = SIZE + 1
COLUMNS = "abcdef"
PLAYERS = ("red", "blue")
CELLS = {
    f"{letter}{row + 1}": 1 << STRIDE * row + column
    for row in range(SIZE)
    for column, letter in enumerate(COLUMNS)
}
BOARD = sum(CELLS.values())
NORTH = (1 << SIZE) - 1
WEST = sum(1 << STRIDE * row for row in range(SIZE))
EDGES = ((NORTH, NORTH << STRIDE * (SIZE - 1)), (WEST, WEST << SIZE - 1))


def spread(cells: int) -> int:
    """The cells and their neighbours, including some off the board that callers mask away."""
    eastward = cells | cells << 1
    westward = cells | cells >> 1
    return eastward | westward | eastward >> STRIDE | westward << STRIDE


def surround(cells: int, stones: int) -> int:
    """The cells, the chains of stones that touch them, and every neighbour of either."""
    while True:
        around = spread(cells)
        joined = around & stones & ~cells
        if not joined:
            return around
        cells |= joined


def reach(edge: int, stones: int) -> int:
    """Where a stone is, or would be, connected to the edge."""
    return edge | surround(edge & stones, stones)


def stones_needed(start: int, goal: int, stones: int, empty: int) -> tuple[int, int]:
    """The fewest new stones that join two reaches, and the cells where such a chain can end.

    Neither player may have won yet: that guarantees a way through.
    """
    needed = 1
    reached = start & empty
    while not reached & goal:
        reached = surround(reached, stones) & empty
        needed += 1
    return needed, reached & goal


def names(cells: int) -> list[str]:
    return [name for name, cell in CELLS.items() if cell & cells]


class Position:
    """Players are 0 for red, who starts, and 1 for blue."""

    def __init__(self, moves: Iterable[str] = ()) -> None:
        self.moves: list[str] = []
        self.stones = [0, 0]
        self.mover = 0
        self.winner: int | None = None
        for move in moves:
            self.play(move)

    @property
    def empty(self) -> int:
        return BOARD ^ self.stones[0] ^ self.stones[1]

    def legal_moves(self) -> list[str]:
        return names(self.empty) if self.winner is None else []

    def parse(self, text: str) -> str:
        if self.winner is not None:
            raise ValueError("The game is over.")
        if (move := str(text)) not in CELLS:
            move = bare_point(move, (PLAYERS[self.mover], PLAYERS[self.mover][0]))
        if move not in CELLS:
            raise ValueError(f"{text!r:.40} is not a cell. Cells run from a1 to f6.")
        if not CELLS[move] & self.empty:
            raise ValueError(f"{move} is occupied.")
        return move

    def play(self, text: str) -> None:
        move = self.parse(text)
        self.moves.append(move)
        self.stones[self.mover] |= CELLS[move]
        stones = self.stones[self.mover]
        chain = surround(CELLS[move], stones) & stones
        start, goal = EDGES[self.mover]
        if chain & start and chain & goal:
            self.winner = self.mover
        self.mover ^= 1

    def undo(self) -> None:
        self.mover ^= 1
        self.stones[self.mover] ^= CELLS[self.moves.pop()]
        self.winner = None

    def reaches(self, player: int) -> tuple[int, int]:
        start, goal = EDGES[player]
        return reach(start, self.stones[player]), reach(goal, self.stones[player])

    def winning_moves(self, player: int) -> list[str]:
        """What would win at once, were it this player's turn."""
        start, goal = self.reaches(player)
        return names(start & goal & self.empty)

    def distance(self, player: int) -> int | None:
        """The fewest stones that this player still needs; None once the other has connected."""
        if self.winner is not None:
            return 0 if self.winner == player else None
        return stones_needed(*self.reaches(player), self.stones[player], self.empty)[0]

    def state(self) -> dict[str, Any]:
        red, blue = self.stones
        marks = "".join("X" if cell & red else "O" if cell & blue else "." for cell in CELLS.values())
        return {
            "board": [marks[start : start + SIZE] for start in range(0, len(marks), SIZE)],
            "current_player": PLAYERS[self.mover],
            "moves": list(self.moves),
            "winner": None if self.winner is None else PLAYERS[self.winner],
        }
