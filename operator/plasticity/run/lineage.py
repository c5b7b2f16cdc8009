"""A lineage, and after its last checkpoint the diagnosis that its manifest asks for."""

import asyncio
from collections.abc import Mapping
from typing import TYPE_CHECKING

from msgspec.structs import replace

from plasticity.api.diagnosis import DiagnosisSpec
from plasticity.api.lineage import Lineage, LineageSpec
from plasticity.models.ledger import FIELDS
from plasticity.models.providers import connect, output_limit
from plasticity.money.budget import UNLIMITED, Allowance
from plasticity.protocol.preflight import UNUSED_KEY, Lacks, noting
from plasticity.protocol.presets import preset_in
from plasticity.protocol.progress import Ending, Progress
from plasticity.protocol.runner import Runner
from plasticity.sandbox.interface import Sandboxes
from plasticity.store.interface import Store

if TYPE_CHECKING:
    from plasticity.diagnosis.diagnoser import Diagnoser


class DiagnosingRunner:
    """Is driven as a `Runner` is."""

    def __init__(
        self,
        lineage: Lineage,
        store: Store,
        sandboxes: Sandboxes,
        *,
        keys: Mapping[str, str | None],
        seat: str | None = None,
        slots: asyncio.Semaphore | None = None,
        allowances: Mapping[str, Allowance] | None = None,
    ) -> None:
        self.diagnosed: str | None = None
        """The digest of the diagnosis, once it is finished."""
        self._name, self._spec, self._store = lineage.metadata.name, lineage.spec, store
        self._judge_key, self._seat = keys.get(FIELDS["judge"]), seat
        self._judge_allowance = (allowances or {}).get(FIELDS["judge"], UNLIMITED)
        self._runner = Runner(
            lineage, store, sandboxes, keys=keys, seat=seat, slots=slots, allowances=allowances
        )
        self._diagnoser: Diagnoser | None = None
        self._asked = lineage.spec.diagnosis

    async def run(self) -> Ending:
        if self._asked:
            await self._check(self._asked)
        ending = await self._runner.run()
        if ending != "complete" or self._asked is None:
            return ending
        from plasticity.diagnosis.diagnoser import Diagnoser

        self._diagnoser = Diagnoser(
            self._name,
            self._asked,
            self._store,
            api_key=self._judge_key,
            parallelism=self._spec.parallelism,
            seat=self._seat,
            allowance=self._judge_allowance,
        )
        self._pass_on(self._diagnoser)
        ending = await self._diagnoser.run()
        self.diagnosed = self._asked.digest if ending == "complete" else None
        return ending

    async def check(self, *, parent_to_come: bool, lacks: Lacks = None) -> None:
        if self._asked:
            await self._check(self._asked, lacks)
        await self._runner.check(parent_to_come=parent_to_come, lacks=lacks)

    def adjust(self, spec: LineageSpec) -> None:
        self._spec = spec
        if self._diagnoser:
            self._pass_on(self._diagnoser)
        else:
            self._runner.adjust(spec)

    def notice(self) -> str | None:
        return (self._diagnoser or self._runner).notice()

    def progress(self) -> Progress | None:
        progress = self._runner.progress()
        if progress and self._diagnoser:
            return replace(progress, diagnosis=self._diagnoser.progress(), notice=self.notice())
        return progress

    def _pass_on(self, diagnoser: "Diagnoser") -> None:
        """Only a new budget is taken on. Another judge may need another key, and so another runner."""
        wanted = self._spec.diagnosis
        if wanted and self._asked and wanted == self._asked.model_copy(update={"budget": wanted.budget}):
            self._asked = wanted
            diagnoser.take_budget(wanted)
        if self._spec.suspend or wanted != self._asked:
            diagnoser.pause()

    async def _check(self, spec: DiagnosisSpec, lacks: Lacks = None) -> None:
        """A mistake in the diagnosis should show now, and not after the last checkpoint."""
        from plasticity.diagnosis.diagnoser import naming_the_judge
        from plasticity.diagnosis.selection import reviewer_of, settled_judge

        name, options = self._spec.environment.preset, self._spec.environment.options
        reviewer = reviewer_of(self._spec, await asyncio.to_thread(preset_in, self._store, name, options))
        try:
            with naming_the_judge():
                await connect(spec.judge, UNUSED_KEY, output_limit(spec.judge)).close()
                settled_judge(spec, [], {})
            with noting(lacks):
                await reviewer.prepare()
        finally:
            await reviewer.close()
