"""Hex evidence for diagnosis: adjudicates each of the actor's moves, on a few threads."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from plasticity.games.hex.openings import PLIES
from plasticity.games.hex.rules import CELLS, Position
from plasticity.games.interface import GameSetup
from plasticity.games.reviewer import MoveReview, Reviewer


def _adjudicate(moves: Sequence[str], ply: int, refuted: bool) -> MoveReview:
    # Imported here, as a replay never needs the search.
    from plasticity.games.hex.adjudication import adjudicate

    return adjudicate(Position(moves[:ply]), moves[ply], refuted)


class HexReviewer(Reviewer):
    rules = (
        "Hex on a 6x6 board, with cells a1 to f6 and no swap rule. Players take turns to put a stone on an "
        "empty cell. Red (X) wins by joining row 1 to row 6, and blue (O) by joining column a to column f; "
        "there are no draws. A cell touches six others at most: c3 touches b3, d3, c2, d2, b4 and c4. A "
        "position lists rows 1 to 6, each from a to f. The first 10 or 11 moves are a fixed opening, from "
        "which the actor can force a win. Evidence is an alpha-beta search's, and values are the actor's: "
        "above 900 is a proven win, below -900 a proven loss, and otherwise 12 is about one stone. A move in "
        "a position that was already lost is no failure."
    )

    def __init__(self, threads: int, engine_version: str) -> None:
        self._threads = ThreadPoolExecutor(threads, "hex-review")
        self._engine_version = engine_version

    async def prepare(self) -> dict[str, str]:
        # Compile now, so that a broken numba shows before any money is spent.
        await self._adjudicate(list(CELLS), 30, refuted=False)
        return {"hex-engine": self._engine_version}

    async def review(
        self, setup: GameSetup, moves: Sequence[str], recorded: list[dict[str, Any]] | None
    ) -> list[MoveReview]:
        # Last move first, since a late proof of a loss is cheap and settles the move before it.
        reviews, refuted = [], False
        for ply in reversed(range(PLIES[setup.side], len(moves), 2)):
            reviews.append(review := await self._adjudicate(moves, ply, refuted))
            refuted = review.evidence["proven_before"] == "loss"
        return reviews[::-1]

    async def close(self) -> None:
        await asyncio.to_thread(self._threads.shutdown, cancel_futures=True)

    async def _adjudicate(self, moves: Sequence[str], ply: int, refuted: bool) -> MoveReview:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._threads, _adjudicate, moves, ply, refuted)
