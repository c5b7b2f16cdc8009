"""The Python API of a game that has no analysis board: it shows what the referee last sent."""

from plasticity.sandbox.interface import BoardCode

_BOARD = """
import json


class Board:
    def reset(self, position):
        self._state, self._legal = position

    def functions(self):
        listing = {"get_legal_actions": lambda: json.loads(self._legal)} if LISTS_MOVES else {}
        return {"get_state": lambda: json.loads(self._state), **listing}
"""

RANDOM_PLAYER = """
def play(seed):
    while legal := game_api["get_legal_actions"]():
        seed = (seed * 0x5851F42D4C957F2D + 1) % 2**64
        game_api["submit_action"](legal[(seed >> 32) % len(legal)])
"""
"""A baseline tool for `mirror()` with its defaults."""


def mirror(api: str = "game_api", submit: str = "submit_action", *, lists_moves: bool = True) -> BoardCode:
    """A dictionary named `api`, of `get_state`, `submit` and, if it `lists_moves`, `get_legal_actions`."""
    return BoardCode(api, submit, {"mirror": f"LISTS_MOVES = {lists_moves}\n{_BOARD}"}, mirrored=True)
