"""Runs Lineages and Studies on this machine, under one limit on sandboxes."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from graphlib import CycleError, TopologicalSorter

from plasticity.api.lineage import Lineage
from plasticity.api.study import Study
from plasticity.errors import BadInput, Stalled
from plasticity.local.api_keys import keys_of
from plasticity.local.sandbox_choice import LocalSandboxes
from plasticity.protocol.progress import Ending, Progress, Watcher
from plasticity.run.lineage import DiagnosingRunner
from plasticity.run.study_run import StudyRun
from plasticity.store.interface import Store
from plasticity.store.patient_store import PatientStore
from plasticity.store.reader import find_head

LINEAGES_AT_ONCE = 8
"""Each has engines of its own, which take memory."""


class LocalRun:
    """Touches no signal handler or limit of the process. `parallelism` defaults to the largest asked for."""

    def __init__(
        self,
        resources: Sequence[Lineage | Study],
        store: Store,
        parallelism: int | None = None,
        sandbox: str | None = None,
    ) -> None:
        self.paused = False
        self._endings: dict[str, Ending | Stalled] = {}
        self.studies = {
            each.metadata.name: StudyRun(each, store) for each in resources if isinstance(each, Study)
        }
        self.lineages = {each.metadata.name: each for each in resources if isinstance(each, Lineage)}
        self._owners = {name: name for name in self.lineages}
        for study in self.studies.values():
            if taken := study.lineages.keys() & {*self.lineages, *self.studies}:
                raise BadInput("InvalidSpec", f"{min(taken)} is also the name of a lineage of {study.name}.")
            self.lineages |= study.lineages
            self._owners |= dict.fromkeys(study.lineages, study.name)
        self._sandbox = sandbox or os.environ.get("PLASTICITY_SANDBOX") or "auto"
        parallelism = parallelism or max(lineage.spec.parallelism for lineage in self.lineages.values())
        self._store = store
        self._watchers: Mapping[str, Watcher] = {}
        self._slots, self._turns = asyncio.Semaphore(parallelism), asyncio.Semaphore(LINEAGES_AT_ONCE)
        self._running: dict[str, DiagnosingRunner] = {}
        self._parents = {
            name: start.lineage
            for name, lineage in self.lineages.items()
            if (start := lineage.spec.start_from) and start.lineage in self.lineages
        }
        order: TopologicalSorter[str] = TopologicalSorter()
        for name, parent in self._parents.items():
            order.add(self._owners[name], self._owners[parent])
        try:
            order.prepare()
        except CycleError as cycle:
            raise BadInput(
                "InvalidOrigin", f"spec.startFrom goes in a circle: {', '.join(cycle.args[1])}"
            ) from None

    async def check(self, lacks: Mapping[str, list[str]] | None = None) -> None:
        """Raises what `run` would before it spends. `lacks` has a list for each lineage, if it is a plan."""
        names = [name for name, owner in self._owners.items() if name == owner]
        with closing(PatientStore(self._store)) as store:
            for study in self.studies.values():
                names += await store.do(study.to_check)
        for name in names:
            lineage = self.lineages[name]
            start, parent = lineage.spec.start_from, self.lineages.get(self._parents.get(name, ""))
            try:
                if start and parent and (start.checkpoint or 0) > parent.spec.rounds:
                    raise BadInput(
                        "ParentMissing", f"spec.startFrom.checkpoint: {start.lineage} ends before it"
                    )
                await self._runner(lineage).check(
                    parent_to_come=parent is not None, lacks=lacks.get(name, []) if lacks else None
                )
            except BadInput as error:
                raise BadInput(error.reason, f"{name}: {error}") from None

    def pause(self) -> None:
        self.paused = True
        for name in self._running:
            self.update(self.lineages[name])

    def update(self, lineage: Lineage) -> None:
        name, spec = lineage.metadata.name, lineage.spec
        changed, self.lineages[name] = lineage != self.lineages[name], lineage
        if name in self._running and (changed or self.paused):
            self._running[name].adjust(spec.model_copy(update={"suspend": spec.suspend or self.paused}))

    def progress(self, name: str) -> Progress | None:
        return self._running[name].progress() if name in self._running else None

    def watch(self) -> None:
        for name, runner in self._running.items():
            if name in self._watchers:
                self._watchers[name](runner.progress(), runner.notice())

    async def run(self, watchers: Mapping[str, Watcher] | None = None) -> dict[str, Ending | Stalled | None]:
        """One lineage's stall does not stop the others. Bad input in any is raised before any has spent.

        None stands for a lineage whose turn had not come when they were paused. Cancelling pauses them.
        """
        self._watchers = watchers or {}
        if self.studies or len(self.lineages) > 1:  # A lone lineage checks itself as it starts.
            await self.check()
        self._tasks = {
            name: asyncio.create_task(
                self.studies[name].run(self) if name in self.studies else self.run_lineage(name)
            )
            for name in dict.fromkeys(self._owners.values())
        }
        try:
            await asyncio.wait(self._tasks.values(), return_when=asyncio.FIRST_EXCEPTION)
        finally:  # The caller's loop may live on, and nothing may go on spending in it.
            self.pause()
            await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        started = {name: self._endings[name] for name in self.lineages if name in self._endings}
        return started | {name: task.result() for name, task in self._tasks.items()}

    async def run_lineage(self, name: str) -> Ending | Stalled | None:
        if name in self._parents:
            await self._tasks[self._owners[self._parents[name]]]
        async with self._turns:
            if self.paused:
                return None
            runner = self._running[name] = self._runner(self.lineages[name])
            try:
                self._endings[name] = await runner.run()
            except Stalled as stall:
                self._endings[name] = stall
            finally:
                self.watch()
                del self._running[name]
        return self._endings[name]

    def _runner(self, lineage: Lineage) -> DiagnosingRunner:
        began_with = partial(self._first_sandbox, lineage.metadata.name)
        sandboxes = LocalSandboxes(
            lineage.spec.sandbox, lineage.spec.coding_agents, self._sandbox, began_with
        )
        return DiagnosingRunner(
            lineage, self._store, sandboxes, keys=keys_of(lineage.spec), slots=self._slots
        )

    async def _first_sandbox(self, name: str) -> str | None:
        with closing(PatientStore(self._store)) as store:
            head = await store.do(lambda: find_head(self._store, name))
        return head.experiment.versions.get("sandbox") if head else None
