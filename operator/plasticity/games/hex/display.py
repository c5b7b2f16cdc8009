"""Hex in a report."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

from plasticity.games.hex.openings import opening_of
from plasticity.games.interface import Display, GameSetup, Mark


class HexDisplay(Display):
    def __init__(self) -> None:
        self.script = files(__package__).joinpath("viewer.js").read_text()

    def opening(self, setup: GameSetup) -> Sequence[str]:
        return opening_of(setup)

    def mark(self, row: Mapping[str, Any]) -> Mark | None:
        if row["missed_immediate_win"]:
            return Mark("blunder", f"Missed a win at {', '.join(row['winning_moves'])}.", "error")
        if row["preventable_immediate_loss"]:
            return Mark("blunder", f"Left the threat at {', '.join(row['opponent_threats'])} open.", "error")
        return None
