"""Referees Hex games, and runs their opponents' searches on a few shared threads."""

import asyncio
import hashlib
from collections.abc import Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from importlib.resources import files
from typing import Any

from plasticity.api.splits import Split
from plasticity.games.cores import usable_cores
from plasticity.games.hex.display import HexDisplay
from plasticity.games.hex.feedback import review
from plasticity.games.hex.openings import BANKS, PLIES, opening_of
from plasticity.games.hex.review import HexReviewer
from plasticity.games.hex.rules import PLAYERS, Position
from plasticity.games.interface import Game, GameSetup, Outcome, SplitPlan
from plasticity.games.stone_game import StoneEnvironment, StoneGame

# Raise this whenever a change to the rules or the search could alter a move: a lineage freezes it.
ENGINE_VERSION = "1"
MOST_THREADS = 8

_LADDER = [
    {"SAMPLES": samples, "PROOF_NODES": nodes}
    for samples, nodes in [(0, 0), (4, 0), (30, 0), (1000, 1000), (2000, 10_000), (2000, 50_000)]
]


def _choose(position: Position, nodes: int) -> str:
    # Imported here, as a replay never needs it.
    from plasticity.games.hex.search import search

    return search(position, nodes).move


class HexGame(StoneGame[Position]):
    def __init__(self, setup: GameSetup, threads: Executor) -> None:
        super().__init__(setup, Position(opening_of(setup)), PLAYERS.index(setup.side))
        self._threads = threads

    async def opponent_move(self) -> str:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._threads, _choose, Position(self.moves), self._setup.level)

    def outcome(self) -> Outcome | None:
        winner = self._position.winner
        return None if winner is None else Outcome(float(winner == self._actor), "connection")

    async def feedback(self) -> list[dict[str, Any]]:
        return review(self.moves, self._actor, PLIES[self._setup.side])


class HexEnvironment(StoneEnvironment):
    folder, ladder = files(__package__), _LADDER

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(usable_cores(MOST_THREADS), "hex-search")

    async def prepare(self, splits: Mapping[Split, SplitPlan]) -> dict[str, str]:
        # A search that cannot be compiled must show before any money is spent.
        await asyncio.get_running_loop().run_in_executor(self._threads, _choose, Position(), 1)
        return {
            "hex-engine": ENGINE_VERSION,
            "hex-openings": hashlib.sha256(BANKS.read_bytes()).hexdigest()[:12],
        }

    def new_game(self, setup: GameSetup) -> Game:
        return HexGame(setup, self._threads)

    def display(self) -> HexDisplay:
        return HexDisplay()

    def reviewer(self) -> HexReviewer:
        return HexReviewer(usable_cores(MOST_THREADS), ENGINE_VERSION)

    async def close(self) -> None:
        await asyncio.to_thread(self._threads.shutdown, cancel_futures=True)
