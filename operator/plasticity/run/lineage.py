"""A lineage, and after its last checkpoint the diagnosis that its manifest asks for."""

import asyncio
from typing import TYPE_CHECKING

from msgspec.structs import replace

from plasticity.api.lineage import LineageSpec
from plasticity.models.ledger import FIELDS
from plasticity.models.providers import connect, output_limit
from plasticity.money.budget import UNLIMITED
from plasticity.protocol.preflight import UNUSED_KEY, Lacks, noting
from plasticity.protocol.presets import preset_in
from plasticity.protocol.progress import Ending, Progress
from plasticity.protocol.runner import Runner

if TYPE_CHECKING:
    from plasticity.diagnosis.diagnoser import Diagnoser


class DiagnosingRunner(Runner):
    diagnosed: str | None = None
    """The digest of the diagnosis, once it is finished."""
    _diagnoser: "Diagnoser | None" = None

    async def run(self) -> Ending:
        self._asked = self._lineage.spec.diagnosis
        await self._check_diagnosis()
        ending = await super().run()
        if ending != "complete" or self._asked is None:
            return ending
        from plasticity.diagnosis.diagnoser import Diagnoser

        self._diagnoser = Diagnoser(
            self._lineage.metadata.name,
            self._asked,
            self._store.store,
            api_key=self._keys.get(FIELDS["judge"]),
            parallelism=self._spec.parallelism,
            seat=self._seat,
            allowance=self._allowances.get(FIELDS["judge"], UNLIMITED),
        )
        self._pass_on(self._diagnoser)
        ending = await self._diagnoser.run()
        self.diagnosed = self._asked.digest if ending == "complete" else None
        return ending

    async def check(self, *, parent_to_come: bool, lacks: Lacks = None) -> None:
        await self._check_diagnosis(lacks)
        await super().check(parent_to_come=parent_to_come, lacks=lacks)

    def adjust(self, spec: LineageSpec) -> None:
        if self._diagnoser:
            self._spec = spec
            self._pass_on(self._diagnoser)
        else:
            super().adjust(spec)

    def notice(self) -> str | None:
        return self._diagnoser.notice() if self._diagnoser else super().notice()

    def progress(self) -> Progress | None:
        progress = super().progress()
        if progress and self._diagnoser:
            return replace(progress, diagnosis=self._diagnoser.progress())
        return progress

    def _pass_on(self, diagnoser: "Diagnoser") -> None:
        """Only a new budget is taken on. Another judge may need another key, and so another runner."""
        wanted = self._spec.diagnosis
        if wanted and self._asked and wanted == self._asked.model_copy(update={"budget": wanted.budget}):
            self._asked = wanted
            diagnoser.take_budget(wanted)
        if self._spec.suspend or wanted != self._asked:
            diagnoser.pause()

    async def _check_diagnosis(self, lacks: Lacks = None) -> None:
        """A mistake in the diagnosis should show now, and not after the last checkpoint."""
        if not (spec := self._lineage.spec.diagnosis):
            return
        from plasticity.diagnosis.diagnoser import naming_the_judge
        from plasticity.diagnosis.selection import reviewer_of, settled_judge

        name, options = self._spec.environment.preset, self._spec.environment.options
        preset = await asyncio.to_thread(preset_in, self._store.store, name, options)
        reviewer = reviewer_of(self._spec, preset)
        try:
            with naming_the_judge():
                await connect(spec.judge, UNUSED_KEY, output_limit(spec.judge)).close()
                settled_judge(spec, [], {})
            with noting(lacks):
                await reviewer.prepare()
        finally:
            await reviewer.close()
