"""A running lineage's plasticity, fitted in a thread whenever a new point joins its curve."""

import asyncio
import logging
from typing import Any

from plasticity.protocol.progress import Plasticity, Progress
from plasticity.store.summary import Tally, learning_costs, score_spreads

logger = logging.getLogger(__name__)


class Gauge:
    def __init__(self) -> None:
        self._rows: list[dict[str, Any]] = []
        self._latest: Plasticity | None = None
        self._fitting: asyncio.Task[None] | None = None

    def read(self, progress: Progress) -> Plasticity | None:
        """The latest result, at once. If that is out of date, the next is begun."""
        if (rows := curve_rows(progress)) != self._rows and (not self._fitting or self._fitting.done()):
            self._rows = rows
            self._fitting = asyncio.create_task(self._fit(rows))
        return self._latest

    async def catch_up(self, progress: Progress) -> None:
        self.read(progress)
        while self._fitting and not self._fitting.done():
            await self._fitting
            self.read(progress)

    async def _fit(self, rows: list[dict[str, Any]]) -> None:
        try:
            self._latest = await asyncio.to_thread(_measure, rows)
        except Exception:
            # A figure in status is never worth a run.
            logger.exception("The plasticity could not be fitted.")


def curve_rows(progress: Progress) -> list[dict[str, Any]]:
    """The finished checkpoints of the main split, as plain JSON that `plasticity_analysis` reads."""
    split, checkpoints = progress.main_split, progress.checkpoints
    spreads = score_spreads(checkpoints)
    return [
        {"checkpoint": checkpoint.index, "games": tally.games, "score": tally.score}
        | {"learning_cost_usd": float(cost.usd), "learning_tokens": cost.usage.total}
        | {"forfeits": sum(tally.forfeits.values()), "score_scale": progress.scale}
        | spreads.get((checkpoint.index, split), {})
        for checkpoint, cost in zip(checkpoints, learning_costs(checkpoints), strict=False)
        if (tally := checkpoint.splits.get(split, Tally())).games and progress.is_finished(checkpoint, split)
    ]


def _measure(rows: list[dict[str, Any]]) -> Plasticity:
    from plasticity_analysis import Unfittable, average_plasticity, curves, fit

    [curve] = curves([row | {"lineage": "running"} for row in rows], finished=True)
    checkpoint, average = curve.checkpoints[-1], average_plasticity(curve)
    try:
        found = fit(curve, resamples=0)
    except Unfittable:
        return Plasticity(checkpoint, average)
    return Plasticity(checkpoint, average, found.status, found.p_sat, found.p_to_date)
