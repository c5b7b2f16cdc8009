"""A small pool of Stockfish processes, shared by every game of a lineage."""

import asyncio
import subprocess
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import chess
from chess.engine import INFO_SCORE, EngineError, Limit, PlayResult, Score, UciProtocol, popen_uci

from plasticity.games.interface import OpponentFailed
from plasticity.games.programs import DETACHED, Program
from plasticity.sandbox import awake

NODES = 20_000
FULL_SKILL = 20
START_SECONDS = 0.3
"""About what a new process costs. One is started only for a search that has waited as long."""
STOCKFISH = Program("Stockfish", "stockfish", "PLASTICITY_STOCKFISH")


class StockfishPool:
    """Starts processes as they are needed, and lends each for one search."""

    def __init__(self, size: int) -> None:
        self.patience_seconds: float = 60
        self._idle: list[UciProtocol] = []
        self._running: set[UciProtocol] = set()
        self._turns, self._turns_held_back = asyncio.Semaphore(1), size - 1
        # Feedback queues here first, so that a game's move waits for at most one of its searches.
        self._feedback_turns = asyncio.Semaphore(size)

    async def version(self) -> str:
        """After a short search, as an engine may start and yet be unable to play."""
        await self._search(chess.Board(), skill=0, nodes=NODES // 20)
        async with self._engine() as engine:
            return engine.id.get("name", "unnamed")

    async def choose(self, board: chess.Board, skill: int) -> chess.Move:
        move, _ = await self._search(board, skill)
        return move

    async def evaluate(self, board: chess.Board, only: chess.Move | None = None) -> tuple[chess.Move, Score]:
        """The best move, or the `only` one considered, and its value to the mover. Repeatable."""
        async with self._feedback_turns:
            return await self._search(board, FULL_SKILL, only)

    async def close(self) -> None:
        self._idle.clear()
        await asyncio.gather(*map(self._stop, list(self._running)))

    async def _search(
        self, board: chess.Board, skill: int, only: chess.Move | None = None, nodes: int = NODES
    ) -> tuple[chess.Move, Score]:
        async with self._engine() as engine:
            result: PlayResult = await engine.play(
                board,
                Limit(nodes=nodes),
                game=object(),  # a new game each time, which clears all that the engine has learned
                info=INFO_SCORE,
                root_moves=[only] if only else None,
                options={"Skill Level": skill},
            )
            if not result.move or "score" not in result.info:
                raise EngineError("it gave no move or no score")
            return result.move, result.info["score"].relative

    @asynccontextmanager
    async def _engine(self) -> AsyncIterator[UciProtocol]:
        waiting = asyncio.get_running_loop().call_later(START_SECONDS, self._add_turn)
        async with self._turns:
            waiting.cancel()
            engine = self._idle.pop() if self._idle else None
            try:
                async with awake.timeout(self.patience_seconds):
                    engine = engine or await self._start()
                    yield engine
                self._idle.append(engine)
            except TimeoutError:
                raise OpponentFailed(f"Stockfish gave no answer in {self.patience_seconds:g} s") from None
            except (EngineError, OSError) as error:
                raise OpponentFailed(f"Stockfish failed: {error}") from error
            finally:
                if engine and engine not in self._idle:
                    await self._stop(engine)

    def _add_turn(self) -> None:
        if self._turns_held_back:
            self._turns_held_back -= 1
            self._turns.release()

    async def _start(self) -> UciProtocol:
        _, engine = await popen_uci(STOCKFISH.find(), stderr=subprocess.DEVNULL, **DETACHED)
        self._running.add(engine)
        return engine

    async def _stop(self, engine: UciProtocol) -> None:
        self._running.discard(engine)
        assert engine.transport is not None
        engine.transport.close()  # kills the process
        await asyncio.wait([engine.returncode], timeout=self.patience_seconds)
