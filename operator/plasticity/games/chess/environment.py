"""Referees chess games against a shared pool of Stockfish processes."""

import inspect
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import chess

from plasticity.api.splits import Split
from plasticity.games import notation
from plasticity.games.chess import rules
from plasticity.games.chess.display import ChessDisplay
from plasticity.games.chess.feedback import review
from plasticity.games.chess.review import ChessReviewer
from plasticity.games.chess.stockfish import STOCKFISH, StockfishPool
from plasticity.games.cores import usable_cores
from plasticity.games.folder_environment import FolderEnvironment
from plasticity.games.interface import (
    Game,
    GameSetup,
    IllegalMove,
    Outcome,
    SplitPlan,
)
from plasticity.sandbox.interface import BoardCode

# Each takes about 133 MB.
MOST_PROCESSES = 4

_LADDER = [{"NODES": nodes} for nodes in (0, 300, 1500, 6000)]


class ChessGame(Game):
    def __init__(self, setup: GameSetup, pool: StockfishPool) -> None:
        self._skill = setup.level
        self._actor = setup.side == "white"
        self._pool = pool
        self._board = chess.Board()
        self.moves = []

    def parse(self, text: str) -> str:
        try:
            return self._board.san(rules.parse(self._board, text))
        except ValueError as error:
            raise IllegalMove(str(error)) from None

    async def play(self, move: str) -> None:
        self._board.push_san(move)
        self.moves.append(move)

    def actor_to_move(self) -> bool:
        return self._board.turn == self._actor

    async def opponent_move(self) -> str:
        return self._board.san(await self._pool.choose(self._board, self._skill))

    def outcome(self) -> Outcome | None:
        ending = rules.ending(self._board)
        if ending is None:
            return None
        if ending == "checkmate":
            return Outcome(float(not self.actor_to_move()), ending)
        return Outcome(0.0 if ending == rules.MOVE_LIMIT else 0.5, ending)

    def state(self) -> dict[str, Any]:
        return {
            "fen": self._board.fen(),
            "turn": chess.COLOR_NAMES[self._board.turn],
            "ending": rules.ending(self._board),
        }

    def legal_moves(self) -> list[str]:
        return rules.legal_moves(self._board)

    async def feedback(self) -> list[dict[str, Any]]:
        return await review(list(self.moves), self._actor, self._pool)


class ChessEnvironment(FolderEnvironment):
    folder, ladder = files(__package__), _LADDER

    def __init__(self) -> None:
        self._pool = StockfishPool(usable_cores(MOST_PROCESSES))
        modules = {
            notation.__name__: inspect.getsource(notation),
            "chess": inspect.getsource(chess),
            "chess_rules": inspect.getsource(rules),
        }
        self._board_code = BoardCode("board_api", "submit_move", modules)

    async def prepare(self, splits: Mapping[Split, SplitPlan]) -> dict[str, str]:
        with STOCKFISH.on_trial():
            return {"stockfish": await self._pool.version(), "python-chess": chess.__version__}

    def new_game(self, setup: GameSetup) -> Game:
        return ChessGame(setup, self._pool)

    def board_code(self) -> BoardCode:
        return self._board_code

    def display(self) -> ChessDisplay:
        return ChessDisplay()

    def reviewer(self) -> ChessReviewer:
        return ChessReviewer(usable_cores(MOST_PROCESSES))

    async def close(self) -> None:
        await self._pool.close()
