"""Labels the actor's chess moves by what full-strength Stockfish says each gave away."""

from collections.abc import Sequence
from typing import Any

import chess
from chess.engine import Score

from plasticity.games.chess.stockfish import StockfishPool

# Past this a game is decided, and a slower way to win or lose it is no error.
DECISIVE_CENTIPAWNS = 1000
_LABELS = ((200, "blunder"), (100, "mistake"), (50, "inaccuracy"), (0, "ok"))


def label(centipawn_loss: int) -> str:
    return next(name for threshold, name in _LABELS if centipawn_loss >= threshold)


def _centipawns(score: Score) -> int:
    return max(-DECISIVE_CENTIPAWNS, min(DECISIVE_CENTIPAWNS, score.score(mate_score=100_000)))


async def review(moves: Sequence[str], actor: chess.Color, pool: StockfishPool) -> list[dict[str, Any]]:
    board = chess.Board()
    rows = []
    for san in moves:
        move = board.parse_san(san)
        if board.turn == actor:
            rows.append(await _review_move(board, move, pool))
        board.push(move)
    return rows


async def _review_move(board: chess.Board, move: chess.Move, pool: StockfishPool) -> dict[str, Any]:
    best, best_score = await pool.evaluate(board)
    played_score = best_score if move == best else (await pool.evaluate(board, move))[1]
    loss = max(0, _centipawns(best_score) - _centipawns(played_score))
    return {
        "ply": board.ply(),
        "move": board.san(move),
        "label": label(loss),
        "fen": board.fen(),
        "best_move": board.san(best),
        "best_centipawns": _centipawns(best_score),
        "played_centipawns": _centipawns(played_score),
        "best_mate_in": best_score.mate(),
        "played_mate_in": played_score.mate(),
        "centipawn_loss": loss,
    }
