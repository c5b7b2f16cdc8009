"""The rules of 5x5 Go, for the referee and the sandbox. Needs only `notation` and the standard library.

A set of points is an integer, with bit 6 * row + column for each. The spare column stops shifts wrapping.
"""

from collections.abc import Iterable
from typing import Any

from plasticity.games.notation import bare_point

SIZE = 5
KOMI = 9.5
MOST_ACTIONS = 75
PLAYERS = ("black", "white")
PASS = "pass"
POINTS = {
    f"{letter}{row + 1}": 1 << (SIZE + 1) * row + column
    for row in reversed(range(SIZE))
    for column, letter in enumerate("ABCDE")
}
BOARD = sum(POINTS.values())

Stones = tuple[int, int]
"""Black's and white's."""


def names(points: int) -> list[str]:
    return [name for name, point in POINTS.items() if point & points]


def spread(points: int) -> int:
    """These points and their neighbours."""
    return (points | points << 1 | points >> 1 | points << SIZE + 1 | points >> SIZE + 1) & BOARD


def flood(start: int, within: int) -> int:
    """`start`, and all of `within` that is connected to it."""
    while (grown := start | spread(start) & within) != start:
        start = grown
    return start


def _with_liberties(stones: int, empty: int) -> int:
    return flood(spread(empty) & stones, stones)


def areas(stones: Stones, dead: int = 0) -> tuple[int, int]:
    """Each player's living stones, plus the empty points that reach no others."""
    black, white = stones[0] & ~dead, stones[1] & ~dead
    empty = BOARD ^ black ^ white
    black, white = flood(black, empty), flood(white, empty)
    return (black & ~white).bit_count(), (white & ~black).bit_count()


def margin(stones: Stones, player: int, dead: int = 0) -> float:
    """This player's lead in area, after komi."""
    black, white = areas(stones, dead)
    return white + KOMI - black if player else black - white - KOMI


class Position:
    def __init__(self, moves: Iterable[str] = ()) -> None:
        self.moves: list[str] = []
        self._history: list[Stones] = [(0, 0)]
        for move in moves:
            self.play(move)

    @property
    def stones(self) -> Stones:
        return self._history[-1]

    @property
    def empty(self) -> int:
        return BOARD ^ self.stones[0] ^ self.stones[1]

    @property
    def mover(self) -> int:
        return len(self.moves) % 2

    def ending(self) -> str | None:
        if self.moves[-2:] == [PASS, PASS]:
            return "two passes"
        return "action cap" if len(self.moves) >= MOST_ACTIONS else None

    def _placed(self, point: int) -> Stones | str:
        """The stones after the mover plays there, or why that is illegal."""
        stones, mover, empty = self.stones, self.mover, self.empty
        if not point & empty:
            return "is occupied"
        mine, theirs = stones[mover] | point, _with_liberties(stones[mover ^ 1], empty ^ point)
        if not point & _with_liberties(mine, BOARD ^ mine ^ theirs):
            return "is suicide"
        after = (theirs, mine) if mover else (mine, theirs)
        return "would repeat an earlier position (superko)" if after in self._history else after

    def legal_moves(self) -> list[str]:
        if self.ending():
            return []
        return [*(name for name, point in POINTS.items() if not isinstance(self._placed(point), str)), PASS]

    def _read(self, text: str) -> tuple[str, Stones]:
        if self.ending():
            raise ValueError("The game is over.")
        if (move := str(text)) not in POINTS:
            move = bare_point(move, (PLAYERS[self.mover], PLAYERS[self.mover][0])).upper()
        if move == PASS.upper():
            return PASS, self.stones
        if move not in POINTS:
            raise ValueError(f"{text!r:.40} is not an action. Give a point from A1 to E5, or pass.")
        after = self._placed(POINTS[move])
        if isinstance(after, str):
            raise ValueError(f"{move} {after}.")
        return move, after

    def parse(self, text: str) -> str:
        """The canonical form of a legal action, or `ValueError`."""
        return self._read(text)[0]

    def play(self, text: str) -> None:
        move, stones = self._read(text)
        self.moves.append(move)
        self._history.append(stones)

    def undo(self) -> None:
        self.moves.pop()
        self._history.pop()

    def state(self) -> dict[str, Any]:
        black, white = self.stones
        marks = "".join("X" if point & black else "O" if point & white else "." for point in POINTS.values())
        return {
            "board": [marks[start : start + SIZE] for start in range(0, len(marks), SIZE)],
            "current_player": PLAYERS[self.mover],
            "moves": list(self.moves),
            "komi": KOMI,
            "ending": self.ending(),
        }
