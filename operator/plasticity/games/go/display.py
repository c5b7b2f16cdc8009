"""Go in a report: the board, what the rules say of a move, and SGF."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

from plasticity.games.go.rules import KOMI, PASS, SIZE
from plasticity.games.interface import Display, GameSetup, Mark, Played


class GoDisplay(Display):
    export_suffix = "sgf"

    def __init__(self) -> None:
        self.script = files(__package__).joinpath("viewer.js").read_text()

    def mark(self, row: Mapping[str, Any]) -> Mark | None:
        if row["avoidable_pass_while_behind"]:
            return Mark("pass while behind", "By area, with every stone taken as alive.", "doubt")
        return (
            Mark("self-atari", "The group is left with one liberty.", "doubt") if row["self_atari"] else None
        )

    def opening(self, setup: GameSetup) -> Sequence[str]:
        return setup.opening

    def export(self, game: Played) -> str:
        black, opponent = game.setup.side == "black", f"GNU Go, level {game.setup.level}"
        if game.forfeit:
            result = "W+F" if black else "B+F"
        else:
            lead = game.outcome.details["black_area"] - game.outcome.details["white_area"] - KOMI
            result = f"{'B' if lead > 0 else 'W'}+{abs(lead):g}"
        names = {
            "GN": game.title,
            "PB": game.player if black else opponent,
            "PW": opponent if black else game.player,
        }
        header = "".join(f"{name}[{_escaped(text)}]" for name, text in names.items())
        nodes = [f";{'BW'[ply % 2]}[{_point(move)}]" for ply, move in enumerate(game.moves)]
        if game.setup.opening:
            nodes[len(game.setup.opening) - 1] += "C[The given opening ends here.]"
        moves = "".join(nodes)
        return f"(;FF[4]GM[1]CA[UTF-8]SZ[{SIZE}]KM[{KOMI}]RU[Chinese]{header}RE[{result}]\n{moves})\n"


def _point(move: str) -> str:
    """SGF counts rows from the top."""
    return "" if move == PASS else move[0].lower() + chr(ord("a") + SIZE - int(move[1]))


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace("]", "\\]")
