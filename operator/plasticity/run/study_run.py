"""Takes a Study through its replicates in one process, whatever runs its lineages there."""

import asyncio
from contextlib import closing, suppress
from decimal import Decimal
from functools import partial
from typing import Protocol

from msgspec.structs import replace

from plasticity.api.expansion import replicates_of, with_share
from plasticity.api.lineage import Lineage
from plasticity.api.study import Study
from plasticity.errors import BadInput, Stalled
from plasticity.models.ledger import committed_usd
from plasticity.protocol.progress import Ending, Progress, progress_of
from plasticity.run.shares import Standing, allot, pooled
from plasticity.run.study_curves import curve_among
from plasticity.run.verdict import Entry, check_places, contrasts_of, is_decided
from plasticity.store.bookings import accounts_so_far, ledger_of, recorded_accounts
from plasticity.store.interface import Store
from plasticity.store.lease import Lease
from plasticity.store.patient_store import PatientStore
from plasticity.store.reader import StoredLineage
from plasticity.store.studies import members, study_lease
from plasticity_analysis.verdicts import Contrast

LOOK_SECONDS = 1


class Host(Protocol):
    paused: bool

    def update(self, lineage: Lineage) -> None:
        """Gives the manifest that `run_lineage` will run, or is running."""

    async def run_lineage(self, name: str) -> Ending | Stalled | None: ...
    def progress(self, name: str) -> Progress | None: ...
    def pause(self) -> None: ...


class StudyRun:
    def __init__(self, study: Study, store: Store) -> None:
        self.name, self.spec, self._store = study.metadata.name, study.spec, store
        replicates = replicates_of(study)
        self.lineages = {lineage.metadata.name: lineage for each in replicates for lineage in each}
        self._names = [[lineage.metadata.name for lineage in each] for each in replicates]
        self._places = {name: each.spec.study for name, each in self.lineages.items() if each.spec.study}
        self._standings: dict[str, Standing] = {}
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._started_with: dict[str, Decimal] = {}
        """For each lineage, a share that it has had its chance with."""

    @property
    def spent(self) -> Decimal:
        return sum((each.spent for each in self._standings.values()), Decimal(0))

    def to_check(self) -> list[str]:
        """The first replicate stands for those that have not begun. It blocks."""
        begun = {each.keys.name: each.head.experiment.place for each in members(self._store, self.name)}
        check_places({name: place for name, place in begun.items() if place}, self._places)
        return [name for name in self.lineages if name in begun or name in self._names[0]]

    def _contrasts(self) -> list[Contrast]:
        """It blocks."""
        if not any(lineage.spec.rounds for lineage in self.lineages.values()):
            return []  # Nothing is learned, as in an ablation.
        found = members(self._store, self.name)
        return contrasts_of(
            [
                Entry(each.keys.name, place, curve_among(each, found), each.head.state == "complete")
                for each in found
                if (place := each.head.experiment.place)
            ]
        )

    async def run(self, host: Host) -> Ending | Stalled:
        """The lease keeps a second process from sharing out the same budget."""
        with closing(PatientStore(self._store)) as store:
            async with (lease := Lease(store, study_lease(self.name), None)):
                try:
                    return await self._work(host, store, lease)
                except BaseException:
                    host.pause()
                    raise
                finally:
                    await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    async def _work(self, host: Host, store: PatientStore, lease: Lease) -> Ending | Stalled:
        for member in await store.do(lambda: members(self._store, self.name)):
            spent, name = await store.do(partial(_spent, member)), member.keys.name
            head, wanted = member.head, self.lineages.get(name)
            # One that the manifest has dropped still counts against the budget.
            if not wanted or (
                head.state == "complete" and (head.saturated or head.rounds >= wanted.spec.rounds)
            ):
                self._standings[name] = Standing("complete", spent, spent)
                continue
            ahead = progress_of(replace(head, rounds=wanted.spec.rounds), recorded_accounts(head), 0)
            self._standings[name] = Standing("budget", spent, spent, ahead.forecast_usd)
            if not wanted.spec.settlements:  # With no money it would only say so.
                self._started_with[name] = spent
        state = "running"
        while True:
            if not (host.paused or self.spec.suspend):
                state = await self._step(host, store)
            if not self._tasks:
                break
            await asyncio.wait(
                self._tasks.values(), timeout=LOOK_SECONDS, return_when=asyncio.FIRST_COMPLETED
            )
            for name in [name for name, task in self._tasks.items() if task.done()]:
                self._tasks.pop(name).result()
            await lease.renew()
        if state == "stalled":
            return Stalled("LineageStalled", "Mend what stalled its lineages, and run it again.")
        return "complete" if state == "complete" else "budget" if state == "budget" else "suspended"

    async def _step(self, host: Host, store: PatientStore) -> str:
        standings, wanted = self._standings, self.spec.replicate_range
        for name in self._tasks:
            if progress := host.progress(name):
                spent = committed_usd(progress.accounts)
                standings[name] = standings[name]._replace(spent=spent, forecast=progress.forecast_usd)
        may_add = wanted.min < wanted.max and not self._tasks
        decided = may_add and is_decided(await store.do(self._contrasts), self._places.values())
        budget = Decimal(str(self.spec.budget.max_usd)) if self.spec.budget else None
        shares, state = allot(self._names, wanted.min, budget, standings, decided=decided)
        if state != "running" and not self._tasks:
            shares |= pooled(self._names, standings)
        for name, share in shares.items():
            if name not in self.lineages:
                continue
            host.update(with_share(self.lineages[name], share))
            standing = standings[name] = standings.get(name, Standing("running", share))._replace(share=share)
            if name in self._started_with:
                self._started_with[name] = min(self._started_with[name], share)
            # A complete one is started once too, as the manifest may ask more of it than it did.
            unanswered = name not in self._started_with or (
                standing.state == "budget" and share > self._started_with[name]
            )
            if unanswered and name not in self._tasks:
                standings[name], self._started_with[name] = standing._replace(state="running"), share
                self._tasks[name] = asyncio.create_task(self._see_through(host, store, name))
        return "running" if self._tasks else state

    async def _see_through(self, host: Host, store: PatientStore, name: str) -> None:
        ending = await host.run_lineage(name)
        standing = self._standings[name]
        with suppress(BadInput):  # It stalled before it had a record.
            spent = await store.do(lambda: _spent(StoredLineage.open(self._store, name)))
            standing = self._standings[name]._replace(spent=spent)
        if isinstance(ending, Stalled):
            standing = standing._replace(state="stalled")
        elif ending == "complete" or ending == "budget":
            standing = standing._replace(state=ending)
        self._standings[name] = standing


def _spent(lineage: StoredLineage) -> Decimal:
    """A call that was in flight when its runner died counts at its worst case."""
    unfinished = lineage.unfinished()
    return committed_usd(accounts_so_far(lineage.head, unfinished, ledger_of))
