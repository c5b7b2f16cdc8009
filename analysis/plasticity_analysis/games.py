"""Single games, for the interval that resamples them."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np

from plasticity_analysis.curve import Curve, Floats, normalised
from plasticity_analysis.errors import AnalysisError
from plasticity_analysis.tables import MAX_NUMBER, Row, Table, rows_of

_ROUNDING = 0.51


def with_games(curve: Curve, table: Table) -> Curve:
    """Rows need `checkpoint` and `score` (0 to 1, or raw points), and `game` or `seed` to say which
    game each is. Rows of another `lineage`, `split` or checkpoint are passed over."""
    found: dict[int, dict[tuple[str, ...], float]] = {checkpoint: {} for checkpoint in curve.checkpoints}
    for row in rows_of(table):
        if (
            _belongs(row, curve)
            and not row.ungraded
            and (games := found.get(row.whole("checkpoint"))) is not None
        ):
            if (game := _identity(row)) in games:
                raise row.fault(f"game {' '.join(game).strip()} is in this checkpoint twice")
            games[game] = row.number("score", high=1 if curve.bounded else MAX_NUMBER)
    played, times = [], Counter(game for games in found.values() for game in games)
    for (checkpoint, games), count, score in zip(found.items(), curve.games, curve.score, strict=True):
        raw = np.array([games[game] for game in sorted(games, key=lambda game: (-times[game], game))])
        played.append(100 * raw if curve.bounded else normalised(raw, curve.scale))
        if len(games) != count or abs(played[-1].mean() - score) > _ROUNDING:
            raise AnalysisError(
                f"checkpoint {checkpoint} of {curve.lineage} scores {score:g} in {count:g} games, "
                f"which its {len(games)} rows in the table of games do not add up to"
            )
    recurring = all(few.keys() <= more.keys() for few, more in pairwise(sorted(found.values(), key=len)))
    return replace(curve, played=tuple(played), recurring=recurring)


def resample_games(curve: Curve, count: int, random: np.random.Generator) -> Floats:
    """A game that recurs is drawn with its whole history. Fresh games are drawn within their checkpoint."""
    if not curve.played:
        raise AnalysisError(f"{curve.lineage} has no single games to resample: add them with with_games")

    def means(scores: Floats) -> Floats:
        games = len(scores)
        return np.array([scores[random.integers(games, size=games)].mean(axis=0) for _ in range(count)])

    if not curve.recurring:
        return np.stack([means(scores) for scores in curve.played], axis=1)
    # Games that were added to some checkpoints are drawn apart, so that each checkpoint keeps its count.
    sizes = np.array([len(scores) for scores in curve.played])
    totals = np.zeros((count, len(sizes)))
    for start, end in pairwise([0, *np.unique(sizes)]):
        histories = np.stack([scores[start:end] for scores in curve.played if len(scores) >= end], axis=1)
        totals[:, sizes >= end] += (end - start) * means(histories)
    drawn: Floats = totals / sizes
    return drawn


def _belongs(row: Row, curve: Curve) -> bool:
    split = row.text("split") and row.split("gate", "trial", curve.split or "")
    return row.text("lineage") in ("", curve.lineage) and (not curve.split or split in ("", curve.split))


def _identity(row: Row) -> tuple[str, ...]:
    if "seed" in row.cells and "game" not in row.cells:
        return row.required("seed"), row.text("level"), row.text("side")
    return (row.required("game"),)
