"""Draws reports in the background, one at a time, and again whenever their lineages have moved on."""

import math
import threading
import time
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from plasticity.results.together import Together
from plasticity.web.roster import Standing
from plasticity_analysis.report import Study
from plasticity_analysis.report.blocks import Section

KEPT_REPORTS = 4
SHOWN_WHOLE = 12
"""The first report of more lineages than this takes long enough that its verdict is shown ahead of it."""
RETRY_SECONDS = 30
REST = 2
"""Times as long as a drawing took, so that a large Study leaves the machine to its games."""
FRESH_SECONDS = 600
"""After this a report is drawn again in any case, as a diagnosis may have been added."""
MORE_TO_COME = "The curves are still being fitted. The other sections will appear here."


class Drawn(NamedTuple):
    study: Study
    sections: list[Section]
    context: dict[str, Any]


@dataclass
class _Job:
    stage: object = None
    rests_until: float = 0
    expires: float = 0
    drawn: Drawn | None = None
    problem: Exception | None = None

    def is_due(self, stage: object) -> bool:
        return time.monotonic() > self.rests_until and (
            stage != self.stage or time.monotonic() > self.expires
        )


class Reports:
    def __init__(self, prices: str | None, judges: Sequence[str]) -> None:
        self._prices, self._judges = prices, judges
        self._jobs: dict[str, _Job] = {}
        self._lock, self._drawing = threading.Lock(), threading.Lock()

    def of(self, name: str, own: Sequence[Standing]) -> Drawn | None:
        """The newest that is ready, or why the last could not be drawn."""
        stage = [each.stage for each in own]
        with self._lock:
            job = self._jobs.pop(name, _Job())
            self._jobs = dict([*self._jobs.items(), (name, job)][-KEPT_REPORTS:])
            if job.is_due(stage):
                job.stage, job.rests_until = stage, math.inf
                # A daemon, so that Ctrl-C need not wait for it.
                threading.Thread(target=self._draw, args=(name, own, job), daemon=True).start()
        if job.problem:
            raise job.problem
        return job.drawn

    def packs(self, name: str) -> Mapping[str, str]:
        return job.drawn.context["packs"] if (job := self._jobs.get(name)) and job.drawn else {}

    def _draw(self, name: str, own: Sequence[Standing], job: _Job) -> None:
        from plasticity.results.report.assembly import gather
        from plasticity_analysis.report.figures import draw
        from plasticity_analysis.report.sections import differences, verdict

        def meanwhile(study: Study) -> None:
            if not job.drawn and len(own) > SHOWN_WHOLE:
                early = replace(study, cautions=[*study.cautions, MORE_TO_COME])
                sections = verdict.verdict, differences.differences
                job.drawn, job.problem = Drawn(early, *draw(early, None, sections)), None

        began = time.monotonic()
        try:
            with self._drawing:  # The settings of matplotlib are global.
                together = Together([copy(each.lineage) for each in own], self._prices)
                studies = [] if own[0].name == name else [name]
                study, _ = gather(together, (), self._judges, studies, for_files=False, meanwhile=meanwhile)
                job.drawn, job.problem = Drawn(study, *draw(study)), None
        except Exception as problem:
            job.problem = problem
        job.expires = time.monotonic() + (RETRY_SECONDS if job.problem else FRESH_SECONDS)
        job.rests_until = time.monotonic() + REST * (time.monotonic() - began)
