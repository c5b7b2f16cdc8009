"""How moves are read and games end, for the referee and the sandbox. Imports python-chess alone."""

from collections.abc import Callable, Iterable
from typing import Any

import chess

MOST_PLIES = 300
MOVE_LIMIT = "move limit"


def _ending_by_rule(board: chess.Board) -> str | None:
    """The endings that need no move generation, so that an analysis board can check at every move."""
    if board.halfmove_clock >= 100:
        return "fifty moves"
    if board.halfmove_clock >= 8 and board.is_repetition(3):
        return "threefold repetition"
    if not (board.pawns or board.rooks or board.queens) and board.is_insufficient_material():
        return "insufficient material"
    return MOVE_LIMIT if len(board.move_stack) >= MOST_PLIES else None


def ending(board: chess.Board) -> str | None:
    if any(board.generate_legal_moves()):
        return _ending_by_rule(board)
    return "checkmate" if board.is_check() else "stalemate"


def legal_moves(board: chess.Board) -> list[str]:
    return [] if _ending_by_rule(board) else list(map(board.san, list(board.generate_legal_moves())))


def parse(board: chess.Board, text: str) -> chess.Move:
    """Reads SAN or UCI, or raises `ValueError`."""
    if _ending_by_rule(board):
        raise ValueError("The game is over.")
    try:
        # parse_san also reads UCI, and returns a null move, which is false, for a pass.
        if move := board.parse_san(str(text).strip()):
            return move
    except chess.AmbiguousMoveError:
        raise ValueError(f"{text!r:.40} is ambiguous in {board.fen()}") from None
    except ValueError:
        pass
    raise ValueError(f"{text!r:.40} is not a legal move in {board.fen()}")


class Board:
    """The analysis board behind `board_api`."""

    def __init__(self) -> None:
        self._board = chess.Board()
        self._real_plies = 0

    def reset(self, moves: Iterable[str]) -> None:
        self._board.reset()
        for move in moves:
            self._board.push_san(move)
        self._real_plies = len(self._board.move_stack)

    def functions(self) -> dict[str, Callable[..., Any]]:
        board = self._board
        return {
            "get_fen": lambda: board.fen(),
            "get_legal_moves": lambda: legal_moves(board),
            "make_move": lambda move: board.push(parse(board, move)),
            "undo_move": self.undo_move,
            "turn": lambda: chess.COLOR_NAMES[board.turn],
        }

    def undo_move(self) -> None:
        if len(self._board.move_stack) == self._real_plies:
            raise ValueError("There is no analysis move to undo.")
        self._board.pop()
