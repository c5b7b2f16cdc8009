"""Rule-based notes on the actor's Hex moves. No search takes part."""

from collections.abc import Sequence
from typing import Any

from plasticity.games.hex.rules import Position


def review(moves: Sequence[str], actor: int, opening_plies: int) -> list[dict[str, Any]]:
    return [
        _review_move(Position(moves[:ply]), moves[ply])
        for ply in range(opening_plies, len(moves))
        if ply % 2 == actor
    ]


def _review_move(before: Position, move: str) -> dict[str, Any]:
    after = Position([*before.moves, move])
    actor, opponent = before.mover, after.mover
    wins, threats = before.winning_moves(actor), before.winning_moves(opponent)
    # Two threats cannot both be blocked, so then only winning first prevents the loss.
    saving = (wins or (threats if len(threats) == 1 else [])) if threats else []
    missed_win = bool(wins) and move not in wins
    preventable_loss = bool(saving) and after.winner is None and bool(after.winning_moves(opponent))
    return {
        "ply": len(before.moves),
        "move": move,
        "label": "blunder" if missed_win or preventable_loss else "ok",
        "missed_immediate_win": missed_win,
        "preventable_immediate_loss": preventable_loss,
        "winning_moves": wins,
        "opponent_threats": threats,
        "own_distance_before": before.distance(actor),
        "own_distance_after": after.distance(actor),
        "opponent_distance_before": before.distance(opponent),
        "opponent_distance_after": after.distance(opponent),
    }
