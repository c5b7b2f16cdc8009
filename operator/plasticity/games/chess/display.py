"""Chess in a report: the board, Stockfish's labels, and PGN."""

import json
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import chess
import chess.svg

from plasticity.games.interface import Display, Mark, Played


class ChessDisplay(Display):
    export_suffix = "pgn"

    def __init__(self) -> None:
        pieces = {symbol: chess.svg.piece(chess.Piece.from_symbol(symbol)) for symbol in "PNBRQKpnbrqk"}
        self.script = (
            files(__package__).joinpath("viewer.js").read_text().replace("PIECES", json.dumps(pieces))
        )

    def mark(self, row: Mapping[str, Any]) -> Mark | None:
        if row["label"] == "ok":
            return None
        detail = f"Lost {row['centipawn_loss']} centipawns. Stockfish prefers {row['best_move']}."
        return Mark(row["label"], detail, "error" if row["label"] == "blunder" else "doubt")

    def export(self, game: Played) -> str:
        """The moves are SAN already, so no game is replayed. The result is the one that was scored."""
        white, score = game.setup.side == "white", game.outcome.score
        result = {1: "1-0", 0.5: "1/2-1/2", 0: "0-1"}[score if white else 1 - score]
        opponent = f"Stockfish, skill {game.setup.level}"
        tags = {
            "Event": game.title,
            "Site": "?",
            "Date": "????.??.??",
            "Round": str(game.setup.index + 1),
            "White": game.player if white else opponent,
            "Black": opponent if white else game.player,
            "Result": result,
            "Ending": game.forfeit or game.outcome.ending,
        }
        moves = [move if ply % 2 else f"{ply // 2 + 1}. {move}" for ply, move in enumerate(game.moves)]
        lines = [" ".join(moves[start : start + 8]) for start in range(0, len(moves), 8)]
        header = "".join(f'[{name} "{_tag_value(value)}"]\n' for name, value in tags.items())
        return "\n".join([header, *lines, result, "\n"])


def _tag_value(text: str) -> str:
    return " ".join(text.split()).replace("\\", "\\\\").replace('"', '\\"')
