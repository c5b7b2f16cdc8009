"""Proves the tasks of a folder or a manifest, without running a lineage."""

from pathlib import Path
from typing import Any

from plasticity.api.expansion import read_lineages
from plasticity.api.lineage import SandboxSpec
from plasticity.api.manifest import read_options
from plasticity.episodes.proof import prove
from plasticity.errors import BadInput
from plasticity.local.docker.provider import DockerSandboxes
from plasticity.protocol.presets import with_set_unpacked
from plasticity.store.interface import Store
from plasticity.tasks.harbor.task_set import TaskOptions

_AT_ONCE = 4


def _sets_in(path: Path, store: Store) -> list[tuple[TaskOptions, SandboxSpec]]:
    if path.is_dir():
        return [(TaskOptions(folder=str(path)), SandboxSpec())]
    if path.suffix.lower() in (".jsonl", ".csv", ".tsv"):
        raise BadInput(
            "InvalidManifest",
            f"{path}: a file of problems has nothing to prove. Run `plasticity plan` on its manifest.",
        )
    sets = []
    for spec in (
        lineage.spec for lineage in read_lineages(path) if lineage.spec.environment.preset == "tasks"
    ):
        options = with_set_unpacked(store, "tasks", spec.environment.options)
        if (found := (read_options(TaskOptions, options), spec.sandbox)) not in sets:
            sets.append(found)
    if not sets:
        raise BadInput("InvalidManifest", f"{path}: no spec.environment.preset there is tasks.")
    return sets


async def check_tasks(path: Path, store: Store) -> list[dict[str, Any]]:
    columns, rows = ("task", "verdict", "solution", "nothing", "keeps_processes", "fault"), []
    for options, spec in _sets_in(path, store):
        tasks, faults = options.read()
        proofs = await prove(tasks, DockerSandboxes(spec), spec, options.allow_hosts, _AT_ONCE)
        for each in proofs:
            keeps = each.workplace.keeps_processes if each.workplace and not each.fault else None
            rows.append((each.task.name, each.verdict, each.solution, each.nothing, keeps, each.fault))
        rows += [(name, "refused", None, None, None, fault) for name, fault in faults.items()]
    return [dict(zip(columns, row, strict=True)) for row in sorted(rows, key=lambda row: row[0])]
