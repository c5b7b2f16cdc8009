"""NetHack in a report. Screens are not stored, so the keys are typed into a new game."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from itertools import pairwise
from typing import Any

from plasticity.games.interface import Display, Mark
from plasticity.games.nethack.game import NetHackGame
from plasticity.games.nethack.keys import MOST_KEYS, read_keys, write_keys

_DANGERS = ("low hit points", "weak from hunger", "deadly condition")


class NetHackDisplay(Display):
    needs_screens = True

    def __init__(self) -> None:
        self.script = files(__package__).joinpath("viewer.js").read_text()

    def mark(self, row: Mapping[str, Any]) -> Mark:
        detail = f"Turn {row['turn']}, depth {row['depth']}, {row['hp']} of {row['max_hp']} hit points."
        danger = row["event"].startswith(_DANGERS)
        return Mark(row["event"], f"{detail} {row['message']}".strip(), "doubt" if danger else "note")

    async def screens(self, seed: int, moves: Sequence[str], stops: Sequence[int]) -> list[tuple[str, Any]]:
        game, screens = NetHackGame(seed), []
        try:
            await game.start()
            for before, stop in pairwise([0, *stops]):
                keys = b"".join(map(read_keys, filter(None, moves[before:stop])))
                for start in range(0, len(keys), MOST_KEYS):
                    await game.play(write_keys(keys[start : start + MOST_KEYS]))
                state = game.state()
                screens.append((game.fingerprint(), {name: state[name] for name in ("screen", "colors")}))
        finally:
            await game.close()
        return screens
