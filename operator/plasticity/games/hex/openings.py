"""The Hex openings of the paper's design. `generate_openings` makes them."""

import json
from functools import cache
from importlib.resources import files

from plasticity.api.splits import Split
from plasticity.games.hex.rules import PLAYERS
from plasticity.games.interface import GameSetup

BANKS = files(__package__) / "openings.json"
PLIES = {"red": 10, "blue": 11}


@cache
def bank(split: Split, side: str) -> list[tuple[str, ...]]:
    return [tuple(opening.split()) for opening in json.loads(BANKS.read_text())[split][side]]


def opening_of(setup: GameSetup) -> tuple[str, ...]:
    return setup.opening or bank(setup.split, setup.side)[setup.index // len(PLAYERS)]
