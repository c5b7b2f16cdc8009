"""Assembles the source of a baseline agent's tool from a game's `baseline.py.txt`."""

from collections.abc import Mapping, Sequence
from importlib.resources import files

_DICE = '''
class Dice:
    """Repeatable random bits, for an interpreter that cannot import `random`."""

    def __init__(self, seed, position):
        self.state = int.from_bytes(f"{seed} {position}".encode(), "big") % (2**127 - 1)
        self.roll()

    def roll(self):
        self.state = (self.state * 0x2360ED051FC65DA44385DF649FCCF645 + 1) % 2**128
        return self.state >> 64

    def pick(self, choices):
        return choices[self.roll() % len(choices)]
'''


def tool_source(package: str, ladder: Sequence[Mapping[str, int]], strength: int) -> str:
    """`ladder` holds the tool's constants at each strength. Its last rung is the ceiling."""
    rung = ladder[min(strength, len(ladder) - 1)]
    constants = "".join(f"{name} = {value}\n" for name, value in rung.items())
    return f"{constants}\n{_DICE}\n\n{files(package).joinpath('baseline.py.txt').read_text()}"
