"""Runs one diagnosis: many games at once, under its own lease and budget."""

import asyncio
from collections import deque
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from decimal import Decimal
from typing import Any

from plasticity.api.diagnosis import DiagnosisSpec
from plasticity.diagnosis.bench import Bench
from plasticity.diagnosis.selection import chosen_games, due_games, reviewer_of, settled_judge
from plasticity.errors import Stalled, about_model
from plasticity.models.ledger import FIELDS, Accounts, committed_usd, merge
from plasticity.models.providers import connect, output_limit
from plasticity.money.budget import UNLIMITED, Allowance, Budget, OutOfBudget
from plasticity.money.caller import Caller
from plasticity.protocol.changes import price_replies
from plasticity.protocol.presets import preset_of
from plasticity.protocol.progress import DiagnosisProgress, Ending
from plasticity.protocol.settlements import settle_judges
from plasticity.store.amendments import settled
from plasticity.store.diagnoses.judge_recorder import DiagnosisRecorder
from plasticity.store.diagnoses.records import Verdict, diagnosis_keys
from plasticity.store.diagnoses.stored import read_diagnoses
from plasticity.store.interface import Store
from plasticity.store.lease import Lease
from plasticity.store.patient_store import PatientStore
from plasticity.store.reader import StoredLineage
from plasticity.store.records import EpisodeKey, EpisodeRecord

TICK_SECONDS = 1
UNLABELLED_IN_A_ROW = 20


@contextmanager
def naming_the_judge() -> Iterator[None]:
    try:
        with about_model(FIELDS["judge"]):
            yield
    except Stalled as stall:
        stall.args = (str(stall).replace("this lineage", "this lineage's diagnosis"),)
        raise


class Diagnoser:
    def __init__(
        self,
        name: str,
        spec: DiagnosisSpec,
        store: Store,
        *,
        api_key: str | None,
        parallelism: int,
        seat: str | None = None,
        retry_unlabelled: bool = False,
        allowance: Allowance = UNLIMITED,
    ) -> None:
        self._allowance = allowance
        self._name, self._spec, self._store = name, spec, PatientStore(store)
        self._api_key, self._parallelism, self._retry_unlabelled = api_key, parallelism, retry_unlabelled
        self._lease = Lease(self._store, diagnosis_keys(name).lease, seat)
        self._paused = asyncio.Event()
        self._budget = Budget(self._limit, Decimal(0))
        self._bench: Bench | None = None
        self._asked: list[EpisodeKey] = []
        self._due: deque[EpisodeRecord] = deque()
        self._other_books: Accounts = {}
        """What other judges have cost, and what settlements have moved."""
        self._calls_at_start = self._unlabelled_in_a_row = 0
        self._unaffordable: Decimal | None = None

    async def run(self) -> Ending:
        """Starts or resumes. Raises `Stalled` when a person is needed; nothing is lost by that."""
        with naming_the_judge():
            async with AsyncExitStack() as stack:
                stack.callback(self._store.close)
                return await self._work(await self._start(stack))

    def pause(self) -> None:
        self._paused.set()

    def take_budget(self, spec: DiagnosisSpec) -> None:
        self._spec = self._spec.model_copy(update={"budget": spec.budget})
        self._budget.set_limit(self._limit)

    def notice(self) -> str | None:
        if self._store.trouble or self._unaffordable is None:
            return self._store.trouble or (self._bench.caller.trouble if self._bench else None)
        return (
            f"The judge's next call could cost ${self._unaffordable:,.4f}, and the diagnosis has "
            f"${self._budget.left:,.4f} left. Raise spec.diagnosis.budget.maxUsd to go on."
        )

    def progress(self) -> DiagnosisProgress | None:
        if not self._bench:
            return None
        recorder = self._bench.recorder
        done = [recorder.latest[key].verdict for key in self._asked if key in recorder.latest]
        labelled = sum(verdict.problem is None for verdict in done)
        accounts = merge([self._other_books, recorder.accounts()])
        answered = recorder.accounts()["diagnosis"].calls - self._calls_at_start
        return DiagnosisProgress(
            self._bench.judge.id, len(self._asked), labelled, len(done) - labelled, accounts, answered
        )

    @property
    def _limit(self) -> Decimal:
        return Decimal(str(self._spec.budget.max_usd))

    async def _start(self, stack: AsyncExitStack) -> Bench:
        """Checks all that can be checked for free, then takes the diagnosis over."""
        store, spec = self._store, self._spec
        lineage = await store.do(lambda: StoredLineage.open(store.store, self._name))
        reviewer = reviewer_of(lineage.head.experiment.spec, preset_of(lineage))
        max_output = output_limit(spec.judge)
        stack.push_async_callback(reviewer.close)
        model = connect(spec.judge, self._api_key, max_output)
        stack.push_async_callback(model.close)
        versions = await reviewer.prepare()
        await stack.enter_async_context(self._lease)
        known = await store.do(lambda: read_diagnoses(lineage))
        judge = settled_judge(spec, [each.judge for each in known], versions)
        settlements = await store.do(lambda: settle_judges(lineage, known, spec.settlements))
        recorder = DiagnosisRecorder(store, lineage, judge, max_output)
        games = await store.do(lambda: chosen_games(lineage, spec))
        await recorder.take_over(repriced=all(each.judge != judge for each in known))
        price_replies(recorder, lambda _: ("judge", judge.prices))
        await recorder.flush()

        self._asked = [game.key for game in games]
        self._due.extend(due_games(games, recorder.latest, recorder.unfinished, self._retry_unlabelled))
        others = merge(each.accounts() for each in known if each.judge.id != judge.id)
        self._other_books = settled(others, settlements)
        self._calls_at_start = recorder.accounts()["diagnosis"].calls
        self._budget = Budget(self._limit, committed_usd(merge([self._other_books, recorder.accounts()])))
        caller = Caller(model, recorder, self._budget, self._allowance, role="judge")
        self._bench = Bench(store, lineage, judge, reviewer, recorder, caller)
        return self._bench

    async def _work(self, bench: Bench) -> Ending:
        workers = [asyncio.create_task(self._take_games(bench)) for _ in range(self._parallelism)]
        working, pausing = asyncio.gather(*workers), asyncio.create_task(self._paused.wait())
        renewing = asyncio.create_task(self._keep_lease())
        try:
            awaited: list[asyncio.Future[Any]] = [working, pausing, renewing]
            await asyncio.wait(awaited, return_when=asyncio.FIRST_COMPLETED)
            ended = [each for each in (renewing, working) if each.done()]
        finally:
            for task in (*workers, pausing):
                task.cancel()
            await asyncio.gather(working, *workers, return_exceptions=True)
            await bench.caller.land()
            renewing.cancel()
            await asyncio.wait([renewing])
        for each in ended:
            each.result()
        await bench.recorder.flush()
        return "suspended" if not ended else "complete" if self._unaffordable is None else "budget"

    async def _take_games(self, bench: Bench) -> None:
        while self._due and self._unaffordable is None and not self._paused.is_set():
            try:
                self._count(await bench.label(self._due.popleft()))
            except OutOfBudget as refusal:
                self._unaffordable = refusal.needed
        if self._due and self._unaffordable is None:
            await asyncio.Event().wait()  # Paused, which must not pass for finished.

    def _count(self, verdict: Verdict) -> None:
        """A judge that cannot do the task would otherwise spend the whole budget on nothing."""
        self._unlabelled_in_a_row = self._unlabelled_in_a_row + 1 if verdict.problem else 0
        if self._unlabelled_in_a_row >= UNLABELLED_IN_A_ROW:
            raise Stalled(
                "JudgeFailing",
                f"{UNLABELLED_IN_A_ROW} games in a row were left unlabelled, so the diagnosis has stopped. "
                f"The last one: {verdict.problem}.",
            )

    async def _keep_lease(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            renewal = asyncio.create_task(self._lease.renew())
            try:
                await asyncio.shield(renewal)
            finally:
                with suppress(Stalled):
                    await renewal  # Or the release would be based on an old version of the lease.
