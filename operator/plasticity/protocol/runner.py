"""Runs one lineage, wherever its sandboxes and its store are."""

import asyncio
import math
from collections import Counter
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from functools import partial
from importlib import import_module

from msgspec.structs import replace

from plasticity.agents.catalog import agent_for
from plasticity.agents.interface import Agent
from plasticity.agents.program.images import program_images, program_versions
from plasticity.api.lineage import Lineage, LineageSpec
from plasticity.episodes.catalog import episodes_of
from plasticity.episodes.interface import Episodes
from plasticity.errors import about_model
from plasticity.files import Files
from plasticity.learning.catalog import method_for
from plasticity.models.interface import Model
from plasticity.models.ledger import FIELDS, Role, committed_usd
from plasticity.models.prices import freeze_prices
from plasticity.models.providers import checked_key, connect
from plasticity.money.budget import UNLIMITED, Allowance, Budget
from plasticity.money.caller import Caller
from plasticity.protocol import lost_tools, tool_check
from plasticity.protocol.changes import price_replies
from plasticity.protocol.context import Context
from plasticity.protocol.deals import most_rounds
from plasticity.protocol.experiment import largest_splits, with_more_games
from plasticity.protocol.gate import add_record
from plasticity.protocol.preflight import UNUSED_KEY, Lacks, experiment_to_run, noting
from plasticity.protocol.presets import preset_in
from plasticity.protocol.progress import Ending, Progress, progress_of
from plasticity.protocol.scheduler import Scheduler, budget_limit
from plasticity.protocol.settlements import check_entries
from plasticity.sandbox.interface import Image, Sandboxes
from plasticity.session.channel import Channel
from plasticity.store.amendments import accepted_models
from plasticity.store.interface import Store
from plasticity.store.layout import Head, Keys
from plasticity.store.patient_store import PatientStore
from plasticity.store.reader import StoredLineage, find_head
from plasticity.store.recorder import Recorder, RoleBooks
from plasticity.store.records import EpisodeKey, Experiment, Terms
from plasticity.store.shelf import Shelves

SAVE_SECONDS = 1


def _model(spec: LineageSpec, agent: Agent, terms: Terms, key: str | None) -> Model:
    with about_model(FIELDS[terms.role]):
        reach = agent.model if terms.role == "actor" else partial(connect, spec.model_of(terms.role))
        return reach(key, terms.max_output_tokens)


def _warm_up(spec: LineageSpec) -> None:
    """Loads the price list and the HTTP client while the opponent starts. Any fault shows again later."""
    with suppress(Exception):
        for model in spec.paid_models.values():
            import_module("plasticity.models.provider_model")
            freeze_prices(model)


class Runner:
    """A runner with the same `seat` as the last one takes the lineage over without waiting.

    Runners that share `slots` share one limit on episodes at once. `keys` and `allowances` are by
    the path of their model under `spec`.
    """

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
        self._allowances = allowances or {}
        self._lineage, self._spec = lineage, lineage.spec
        self._store, self._sandboxes, self._keys = PatientStore(store), sandboxes, keys
        self._recorder = Recorder(self._store, lineage.metadata.name, seat, add_record)
        self._shelves = Shelves(self._store, lineage.metadata.name)
        self._seat, self._slots = seat, slots
        self._most_rounds = math.inf
        self._working: tuple[Scheduler, list[Caller]] | None = None

    async def run(self) -> Ending:
        """Starts or resumes. Raises `Stalled` when a person is needed; nothing is lost by that."""
        async with AsyncExitStack() as stack:
            stack.callback(self._store.close)
            scheduler = await self._start(stack)
            return await self._work(scheduler)

    async def check(self, *, parent_to_come: bool, lacks: Lacks = None) -> None:
        """Raises what `run` would raise before its first call, and writes nothing. Ends this runner."""
        async with AsyncExitStack() as stack:
            stack.callback(self._store.close)
            episodes, agent, versions = await self._prepare(stack, lacks)
            store = self._store
            head = await store.do(lambda: find_head(store.store, self._lineage.metadata.name))
            if head and lacks is not None:
                versions = head.experiment.versions
            blank = head is not None and not head.checkpoints[0].splits  # The journal may yet object.
            experiment, _ = await experiment_to_run(
                self._lineage, episodes, versions, head, store, blank=blank, parent_to_come=parent_to_come
            )
            with_more_games(experiment, self._spec, ())
            if head:
                stored = StoredLineage(store.store, Keys(experiment.name), head)
                await store.do(lambda: check_entries(stored, self._spec.settlements))
            for role in experiment.roles:
                await _model(self._spec, agent, experiment.terms(role), UNUSED_KEY).close()

    def adjust(self, spec: LineageSpec) -> None:
        """Takes on new rounds, budget, parallelism or suspend."""
        if spec.rounds > self._most_rounds:  # The next start refuses them, and says why.
            spec = spec.model_copy(update={"rounds": self._spec.rounds})
        self._spec = spec
        if self._working:
            self._working[0].adjust(spec)

    def notice(self) -> str | None:
        """Why work is waiting or has paused."""
        if self._store.trouble or not self._working:
            return self._store.trouble
        scheduler, callers = self._working
        return next((caller.trouble for caller in callers if caller.trouble), None) or scheduler.shortfall()

    def progress(self) -> Progress | None:
        """None until the lineage's records are loaded."""
        if not self._working:
            return None
        scheduler, callers = self._working
        progress = progress_of(self._recorder.head, self._recorder.accounts(), len(scheduler.running))
        errors = sum((caller.errors for caller in callers), Counter())
        refused = scheduler.unaffordable
        return replace(progress, provider_errors=dict(errors), notice=self.notice(), unaffordable_usd=refused)

    async def _prepare(
        self, stack: AsyncExitStack, lacks: Lacks = None
    ) -> tuple[Episodes, Agent, dict[str, str]]:
        spec = self._spec
        name, options = spec.environment.preset, spec.environment.options
        preset = await self._store.do(lambda: preset_in(self._store.store, name, options))
        for field, model in spec.paid_models.items():
            with noting(lacks), about_model(field):
                checked_key(model, self._keys.get(field))
        episodes = episodes_of(preset, for_program=spec.agent != "builtin")
        stack.push_async_callback(episodes.environment.close)
        agent = agent_for(spec, episodes)
        versions: dict[str, str] = {}
        self._images: dict[str, Image] = {}
        # A plan builds no sandbox, which can take minutes. A run tries one while the opponent starts.
        if trial := asyncio.create_task(self._sandboxes.prepare()) if lacks is None else None:
            stack.push_async_callback(lambda: asyncio.gather(trial, return_exceptions=True))
            stack.callback(trial.cancel)
        warming = asyncio.get_running_loop().run_in_executor(None, _warm_up, spec)
        with noting(lacks):
            versions |= await episodes.environment.prepare(largest_splits(spec, preset))
        await warming  # Two threads that import one package can each see half of it.
        if trial:
            versions |= await trial
            versions |= await episodes.prepare(spec, self._sandboxes)
            self._images = await program_images(spec, self._sandboxes)
        return episodes, agent, {**versions, **preset.versions, **program_versions(spec, self._images)}

    async def _start(self, stack: AsyncExitStack) -> Scheduler:
        """Checks all that can be checked for free, then takes the lineage over."""
        spec, recorder = self._spec, self._recorder
        episodes, agent, versions = await self._prepare(stack)

        async def settle(head: Head | None) -> tuple[Experiment, Files]:
            toolless = (
                agent.needs_tools and head is not None and tool_check.is_unproven(recorder, head.rounds)
            )
            blank = toolless and not tool_check.has_calls_to_run(recorder)
            attempt = recorder.unfinished.get(EpisodeKey(0, "reflection", 1), ()) if head else ()
            experiment, inventory = await experiment_to_run(
                self._lineage, episodes, versions, head, self._store, blank=blank, first_attempt=attempt
            )
            if head and head.served_models:
                price_replies(recorder, lambda key: (head.owner(key.role), experiment.terms(key.role).prices))
            begun = [*recorder.finished, *recorder.unfinished] if head else []
            experiment = with_more_games(experiment, spec, begun)
            if head:
                lost_tools.take_back(recorder, spec, agent)
            if toolless:
                tool_check.start_over(recorder)
            elif head and agent.needs_tools:
                await tool_check.check_extension(recorder, experiment, spec.rounds)
            return experiment, inventory

        await recorder.take_over(settle, spec.rounds)
        stack.push_async_callback(recorder.release)
        await self._shelves.find_scratch()
        experiment = recorder.head.experiment
        self._most_rounds = most_rounds(experiment, episodes.preset)
        budget = Budget(budget_limit(spec), committed_usd(recorder.accounts()))
        channels = {role: self._channel(stack, role, agent, budget) for role in experiment.roles}
        scheduler = Scheduler(
            Context(
                spec,
                experiment,
                episodes,
                agent,
                method_for(spec),
                self._sandboxes,
                channels,
                recorder,
                self._shelves,
                self._images,
            ),
            budget,
            self._slots,
        )
        scheduler.adjust(self._spec)
        self._working = scheduler, [channel.caller for channel in channels.values()]
        return scheduler

    def _channel(self, stack: AsyncExitStack, role: Role, agent: Agent, budget: Budget) -> Channel:
        head, field = self._recorder.head, FIELDS[role]
        terms, key = head.experiment.terms(role), self._keys.get(field)
        model = _model(self._spec, agent, terms, key)
        stack.push_async_callback(model.close)
        books, allowance = RoleBooks(self._recorder, role), self._allowances.get(field, UNLIMITED)
        caller = Caller(model, books, budget, allowance, accepted_models(head.changes, role), role)
        channel = Channel(self._spec.model_of(role), terms, caller, key)
        stack.push_async_callback(channel.close)
        return channel

    async def _work(self, scheduler: Scheduler) -> Ending:
        stopped = asyncio.Event()
        saving = asyncio.create_task(self._keep_saving(stopped))
        working = asyncio.create_task(scheduler.run())
        try:
            await asyncio.wait([working, saving], return_when=asyncio.FIRST_COMPLETED)
        finally:
            working.cancel()
            await asyncio.wait([working])
            await scheduler.stop()
            failed = working.cancelled() or working.exception()
            self._recorder.head.state = "stalled" if failed else working.result()
            stopped.set()
            await saving
        return working.result()

    async def _keep_saving(self, stopped: asyncio.Event) -> None:
        last = False
        while not last:
            with suppress(TimeoutError):
                await asyncio.wait_for(stopped.wait(), SAVE_SECONDS)
            last = stopped.is_set()
            ended = self._shelves.in_use(self._recorder.finished)
            await self._recorder.save()
            await self._shelves.clear(ended)  # Only now does the stored head say that they have ended.
