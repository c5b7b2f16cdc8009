"""One run of a program in a sandbox, from its start to its exit, a limit, or a pause."""

import asyncio
from collections.abc import Callable

from plasticity.agents.program.clock import ActiveClock
from plasticity.agents.program.interface import MODEL_PORT
from plasticity.agents.program.meter import Meter
from plasticity.agents.program.model_port import ModelPort
from plasticity.errors import Stalled
from plasticity.models.interface import ContextOverflow
from plasticity.models.relay.forwarder import Relay
from plasticity.models.relay.interface import Checked, Refused
from plasticity.models.safe_json import Json
from plasticity.money.budget import OutOfBudget
from plasticity.sandbox.interface import Sandbox, ToolOutput
from plasticity.session.stage import Stage

LOOK_SECONDS = 0.1
SNAPSHOT_SECONDS = 30
FLUSH_SECONDS = 0.3
"""A program writes its session's log a moment after it sends a request."""
PARTING_SECONDS = 3
"""How long a program that is to end gets to report its tool's output."""
UNLIMITED_SECONDS = 365 * 86_400


class Run:
    """`is_done` is asked before each model call with True, and between them with False."""

    def __init__(
        self,
        sandbox: Sandbox,
        stage: Stage,
        relay: Relay,
        meter: Meter,
        clock: ActiveClock,
        is_done: Callable[[bool], bool],
    ) -> None:
        self.overflow: ContextOverflow | None = None
        """What became of the last call, if it was that."""
        self.gave_up_waiting = False
        """It left its last call before the answer came, as a client with a time-out does in an outage."""
        self.pause: BaseException | None = None
        """To be raised once the program's files are journalled."""
        self._sandbox, self._relay, self._meter, self._clock = sandbox, relay, meter, clock
        self._stage, self._is_done = stage, is_done
        self._one_at_a_time = asyncio.Lock()
        self._held = False

    async def to_its_end(self, step: int, command: str) -> ToolOutput:
        """A cancellation becomes `pause`, so that the reply in flight still reaches the program's session."""
        services = {**self._stage.services, MODEL_PORT: ModelPort(self._relay, self._answer).serve}
        with self._clock.set(running=True):
            running = asyncio.create_task(self._sandbox.bash(step, command, UNLIMITED_SECONDS, services))
            watching = asyncio.create_task(self._watch())
            while not running.done():
                try:
                    await asyncio.wait([running])
                except asyncio.CancelledError as cancellation:
                    self.pause = cancellation
            watching.cancel()
        return running.result()

    def _waited(self) -> float:
        return self._sandbox.waited_seconds + self._stage.waited_elsewhere()

    async def _watch(self) -> None:
        saved, waited = self._clock.seconds, self._waited()
        while not (self.pause or self._held or self._is_done(False)):
            # Only here, just after the check, so that time which has run out never comes back.
            if self._waited() > waited:
                self._clock.leave_out(self._waited() - waited)
                waited = self._waited()
            await asyncio.sleep(LOOK_SECONDS)
            if self._clock.seconds - saved > SNAPSHOT_SECONDS and not self._one_at_a_time.locked():
                await self._sandbox.snapshot()
                saved = self._clock.seconds
        while self.pause and self._meter.in_flight:
            await asyncio.sleep(LOOK_SECONDS)
        # Its next request is held, which keeps the lock.
        for _ in range(round(PARTING_SECONDS / LOOK_SECONDS)):
            if not self._one_at_a_time.locked():
                await asyncio.sleep(LOOK_SECONDS)
        await asyncio.sleep(FLUSH_SECONDS if self.pause else 0)
        await self._sandbox.interrupt()

    async def _answer(self, request: Checked, abandoned: Callable[[], bool]) -> Json:
        async with self._one_at_a_time:
            self._meter.note_results(request)
            if abandoned():
                raise Refused("The connection was closed before the request's turn.")
            self.gave_up_waiting = False
            if owed := self._meter.recall(request):
                self._clock.add(owed.seconds)
                return owed.answer
            await self._sandbox.snapshot()
            if not (self.pause or self._is_done(True)):
                try:
                    answer = await self._paid(request)
                except (OutOfBudget, Stalled) as pause:
                    self.pause = self.pause or pause
                except asyncio.CancelledError:
                    self.gave_up_waiting = True
                    raise
                else:
                    if abandoned():
                        self.gave_up_waiting = True
                        self._meter.keep(request, answer)
                    return answer
            self._held = True
            return await asyncio.Future[Json]()

    async def _paid(self, request: Checked) -> Json:
        saving = asyncio.create_task(self._save_soon())
        self.overflow = None
        try:
            with self._clock.set(running=False):
                replied, answer = await self._meter.pay(request)
        except ContextOverflow as overflow:
            self.overflow = overflow
            raise
        finally:
            saving.cancel()
        self._clock.add(replied.seconds)
        return answer

    async def _save_soon(self) -> None:
        await asyncio.sleep(FLUSH_SECONDS)
        await self._sandbox.snapshot()
