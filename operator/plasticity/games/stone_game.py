"""What the referees of Go and Hex share: a game is a position of the rules that its sandbox gets too."""

import inspect
from typing import Any, Generic, TypeVar

from plasticity.games import notation, stone_board
from plasticity.games.folder_environment import FolderEnvironment
from plasticity.games.interface import Game, GameSetup, IllegalMove
from plasticity.sandbox.interface import BoardCode

P = TypeVar("P", bound=stone_board.StonePosition)

_BOARD = """
from stone_rules import PLAYERS, Position


def Board():
    return StoneBoard(Position, PLAYERS)
"""


class StoneGame(Game, Generic[P]):
    def __init__(self, setup: GameSetup, position: P, actor: int) -> None:
        self._setup, self._position, self._actor = setup, position, actor
        self.moves = position.moves

    def parse(self, text: str) -> str:
        try:
            return self._position.parse(text)
        except ValueError as error:
            raise IllegalMove(str(error)) from None

    async def play(self, move: str) -> None:
        self._position.play(move)

    def actor_to_move(self) -> bool:
        return self._position.mover == self._actor

    def state(self) -> dict[str, Any]:
        return self._position.state()

    def legal_moves(self) -> list[str]:
        return self._position.legal_moves()


class StoneEnvironment(FolderEnvironment):
    """Its folder's `rules.py` has `Position` and `PLAYERS`."""

    def board_code(self) -> BoardCode:
        modules = {
            notation.__name__: inspect.getsource(notation),
            "stone_rules": self.text("rules.py"),
            "stone_board": inspect.getsource(stone_board) + _BOARD,
        }
        return BoardCode("game_api", "submit_action", modules)
