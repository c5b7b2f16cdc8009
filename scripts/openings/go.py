"""Prints Go's bank of fresh openings: `python scripts/openings/go.py > …/games/go/fresh_openings.txt`.

It needs KataGo 1.16.4 with the network g170-b6c96, set up as docs/reference/games.md shows.
"""

import asyncio
import random
from collections.abc import AsyncIterator, Sequence

from plasticity.games.go.katago import KataGo, Session
from plasticity.games.go.rules import PASS, POINTS, SIZE, Position

PLIES = {"black": 4, "white": 5}
PER_SIDE = 1560
GLANCE_VISITS, SURE_AT_A_GLANCE = 2, 0.95
SEARCH_VISITS, SURE = 12, 0.9
MOST_AFTER_PASSING = 0.3


def _shape(moves: Sequence[str]) -> frozenset[frozenset[tuple[int, int, int]]]:
    """The same for all eight turns and reflections of an opening."""
    stones = [("ABCDE".index(move[0]), int(move[1]) - 1, ply % 2) for ply, move in enumerate(moves)]
    images = []
    for _ in range(4):
        stones = [(row, SIZE - 1 - column, owner) for column, row, owner in stones]
        images += [frozenset(stones), frozenset((row, column, owner) for column, row, owner in stones)]
    return frozenset(images)


def _keeps_every_stone(moves: Sequence[str]) -> bool:
    try:
        return Position(moves).empty.bit_count() == len(POINTS) - len(moves)
    except ValueError:
        return False


async def _chance(katago: Session, moves: Sequence[str], visits: int) -> float:
    return (await katago.analyse(moves, visits))[0].winrate


async def openings(katago: Session, side: str) -> AsyncIterator[tuple[float, str]]:
    """Each with its mover's chance of winning."""
    dice = random.Random(side)
    seen = set()
    while True:
        moves = dice.sample(list(POINTS), PLIES[side])
        if _shape(moves) in seen or not _keeps_every_stone(moves):
            continue
        seen.add(_shape(moves))
        if (
            await _chance(katago, moves, GLANCE_VISITS) >= SURE_AT_A_GLANCE
            and 1 - await _chance(katago, [*moves, PASS], GLANCE_VISITS) <= MOST_AFTER_PASSING
            and (chance := await _chance(katago, moves, SEARCH_VISITS)) >= SURE
        ):
            yield chance, " ".join(moves)


async def main() -> None:
    for side in PLIES:
        async with KataGo(1).session() as katago:
            supply = openings(katago, side)
            found = [await anext(supply) for _ in range(PER_SIDE)]
        print("\n".join(opening for _, opening in sorted(found, reverse=True)))


if __name__ == "__main__":
    asyncio.run(main())
