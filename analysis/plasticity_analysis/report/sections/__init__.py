"""A section is a function from a study to its blocks. To add one, write it and list it here."""

from collections.abc import Callable

from plasticity_analysis.report.blocks import Section
from plasticity_analysis.report.sections import (
    artifacts,
    curves,
    diagnosis,
    differences,
    inventories,
    methods,
    pooled,
    spend,
    summary,
    tasks,
    verdict,
    viewer,
)
from plasticity_analysis.report.study import Study

SECTIONS: tuple[Callable[[Study], Section], ...] = (
    verdict.verdict,
    summary.plasticity,
    pooled.replicates,
    artifacts.ranking,
    summary.played_once,
    differences.differences,
    curves.by_cost,
    pooled.combined,
    curves.by_checkpoint,
    tasks.tasks,
    diagnosis.diagnosis,
    inventories.library,
    spend.money,
    spend.failures,
    inventories.history,
    viewer.games,
    methods.methods,
)
