"""Chess evidence for diagnosis: the labels of the feedback pass, and no second opinion."""

import asyncio
from collections.abc import Sequence
from typing import Any

import chess

from plasticity.games.chess import feedback
from plasticity.games.chess.rules import MOST_PLIES, legal_moves
from plasticity.games.chess.stockfish import FULL_SKILL, NODES, STOCKFISH, StockfishPool
from plasticity.games.interface import GameSetup
from plasticity.games.reviewer import MoveReview, Reviewer


class ChessReviewer(Reviewer):
    rules = (
        "Standard chess. Moves are in SAN and positions in FEN. A win scores 1, a draw 0.5 and a loss 0. "
        "Stalemate, insufficient material, the third occurrence of a position, and fifty moves without a "
        f"capture or pawn move are draws with no claim. A game undecided after {MOST_PLIES} plies scores 0. "
        "Evidence is Stockfish's: values are centipawns for the actor, capped at 1,000 either way. A loss "
        "of 100 against its best move is a mistake and one of 200 a blunder. An inaccuracy is no failure."
    )

    def __init__(self, processes: int) -> None:
        self._pool = StockfishPool(processes)

    async def prepare(self) -> dict[str, str]:
        with STOCKFISH.on_trial():
            return {"stockfish": await self._pool.version()}

    async def review(
        self, setup: GameSetup, moves: Sequence[str], recorded: list[dict[str, Any]] | None
    ) -> list[MoveReview]:
        if recorded is not None:
            return await asyncio.to_thread(_carry, recorded, "recorded")
        rows = await feedback.review(moves, setup.side == "white", self._pool)
        return await asyncio.to_thread(_carry, rows, "replayed")

    async def close(self) -> None:
        await self._pool.close()


def _carry(rows: Sequence[dict[str, Any]], source: str) -> list[MoveReview]:
    reviews = []
    for row in rows:
        board, values = chess.Board(row["fen"]), dict(row)
        failed = row["label"] in ("mistake", "blunder")
        search = {"source": source, "skill": FULL_SKILL, "nodes": NODES}
        reviews.append(
            MoveReview(
                ply=values.pop("ply"),
                move=values.pop("move"),
                position=values.pop("fen"),
                legal_moves=legal_moves(board),
                disposition="stable" if failed else "not-a-failure",
                severity=row["label"] if failed else None,
                best=values.pop("best_move"),
                evidence={"perspective": chess.COLOR_NAMES[board.turn], **search, **values},
            )
        )
    return reviews
