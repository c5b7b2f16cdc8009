"""Draws reports in the background, one at a time, and again whenever their lineages have moved on."""

import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from copy import copy
from dataclasses import dataclass
from typing import Any, NamedTuple

from plasticity.results.together import Together
from plasticity.web.roster import Standing
from plasticity_analysis.report import Study
from plasticity_analysis.report.blocks import Section

KEPT_REPORTS = 4
FRESH_SECONDS = 600
"""After this a report is drawn again in any case, as a diagnosis may have been added."""


class Drawn(NamedTuple):
    study: Study
    sections: list[Section]
    context: dict[str, Any]


@dataclass
class _Job:
    stage: object
    expires: float
    drawing: Future[Drawn]
    before: Drawn | None

    def latest(self) -> Drawn | None:
        return self.drawing.result() if self.drawing.done() else self.before


class Reports:
    def __init__(self, prices: str | None, judges: Sequence[str]) -> None:
        self._prices, self._judges = prices, judges
        self._jobs: dict[str, _Job] = {}
        self._lock, self._drawing = threading.Lock(), threading.Lock()

    def of(self, name: str, own: Sequence[Standing]) -> Drawn | None:
        """The newest that is ready. A failure is raised once, and then it is tried again."""
        stage = [each.stage for each in own]
        with self._lock:
            job = self._jobs.pop(name, None)
            drawn = job.latest() if job else None
            if not job or (job.drawing.done() and (job.stage != stage or time.monotonic() > job.expires)):
                job = _Job(stage, time.monotonic() + FRESH_SECONDS, Future(), drawn)
                # A daemon, so that Ctrl-C need not wait for it.
                threading.Thread(target=self._draw, args=(name, own, job.drawing), daemon=True).start()
            self._jobs = dict([*self._jobs.items(), (name, job)][-KEPT_REPORTS:])
        return drawn

    def packs(self, name: str) -> Mapping[str, str]:
        return drawn.context["packs"] if (job := self._jobs.get(name)) and (drawn := job.latest()) else {}

    def _draw(self, name: str, own: Sequence[Standing], drawing: Future[Drawn]) -> None:
        from plasticity.results.report.assembly import gather
        from plasticity_analysis.report.figures import draw

        try:
            with self._drawing:  # The settings of matplotlib are global.
                together = Together([copy(each.lineage) for each in own], self._prices)
                studies = [] if own[0].name == name else [name]
                study, _ = gather(together, (), self._judges, studies, transcripts=False)
                drawing.set_result(Drawn(study, *draw(study)))
        except Exception as problem:
            drawing.set_exception(problem)
