"""An episode's sandbox. It opens when first needed, in the state that the journal describes."""

import secrets
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from plasticity.errors import Damaged
from plasticity.models.interface import ToolCall
from plasticity.sandbox import awake
from plasticity.sandbox.interface import (
    Machine,
    Role,
    Sandbox,
    SandboxLost,
    SandboxRequest,
    SandboxSilent,
    SandboxWrecked,
    ToolOutput,
)
from plasticity.session.interface import Session
from plasticity.store.events import Caveat, SandboxOpened, ToolRan
from plasticity.store.transcript import Step, Transcript, standing

Rebuild = Callable[[Sandbox, Transcript], Awaitable[str | None]]
"""Returns what the model must be told, if the sandbox may differ from the one that it had."""


class CannotRebuild(Exception):
    """The episode has to begin again."""


class LostInCall(Exception):
    """The sandbox vanished under one of the agent's tool calls, and nothing outside accounts for it."""


@contextmanager
def running_agent_code() -> Iterator[None]:
    try:
        yield
    except SandboxLost as lost:
        if lost.explained or isinstance(lost, SandboxSilent):
            raise
        raise LostInCall(str(lost)) from lost


def named(request: SandboxRequest) -> SandboxRequest:
    return replace(request, name=secrets.token_hex(8))


def argument(call: ToolCall, name: str) -> str:
    """For a call to which there is no objection."""
    return str((call.arguments or {})[name])


async def restore_files(sandbox: Sandbox, transcript: Transcript) -> None:
    for changes in transcript.changes():
        await sandbox.restore(changes)


class Workbench:
    def __init__(self, session: Session, request: SandboxRequest, rebuild: Rebuild) -> None:
        self._session, self._request, self._rebuild = session, request, rebuild
        self._image = request.machine.image if request.machine else None
        self._sandbox: Sandbox | None = None

    @property
    def role(self) -> Role:
        return self._request.role

    @property
    def in_image(self) -> bool:
        return self._request.machine is not None

    def move_to(self, machine: Machine) -> None:
        """For a program that brings its own image."""
        self._request = replace(self._request, machine=machine)

    async def ready(self) -> Sandbox:
        return self._sandbox or await self._reattach() or await self.open()

    def tell(self, caveat: str) -> None:
        self._session.note(Caveat(caveat))

    async def run(self, step: Step, action: Callable[[Sandbox, int], Awaitable[ToolOutput]]) -> None:
        sandbox = await self.ready()
        number, started, waited = len(self._session.events()), awake.seconds(), sandbox.waited_seconds
        with running_agent_code():
            output = await action(sandbox, number)
        seconds, waited = awake.seconds() - started, sandbox.waited_seconds - waited
        self._finish(step, ToolRan(output, round(seconds, 4), number, waited=round(waited, 4)))

    async def bash(self, step: Step, seconds: float) -> None:
        await self.run(step, lambda box, number: box.bash(number, argument(step.call, "command"), seconds))

    def answer(self, step: Step, text: str, seconds: float = 0, *, malformed: bool = False) -> None:
        """Ends a step that needs no sandbox."""
        self._finish(step, ToolRan(ToolOutput(text), seconds, malformed=malformed))

    async def close(self, *, for_now: bool = False) -> None:
        sandbox, self._sandbox = self._sandbox, None
        if sandbox:
            await (sandbox.leave() if for_now and self._request.lingers else sandbox.close())

    def _finish(self, step: Step, ran: ToolRan) -> None:
        step.ran = ran
        self._session.note(ran)

    async def is_alive_after(self, step: int) -> bool:
        """Whether it is open, or can be found again just as that call left it."""
        return bool(self._sandbox or (step and await self._find({step})))

    async def _reattach(self) -> Sandbox | None:
        """A surviving sandbox is safe only if it has run exactly the calls that the journal holds."""
        last_step = 0
        for event in standing(self._session.events()):
            if isinstance(event, SandboxOpened):
                last_step = 0
            elif isinstance(event, ToolRan):
                last_step = event.sandbox_step or last_step
        # One that lingers keeps its last answer, so it may also have run the call that is next.
        return await self._find(
            {last_step, len(self._session.events()) if self._request.lingers else last_step}
        )

    async def _find(self, last_steps: set[int]) -> Sandbox | None:
        names = [event.name for event in standing(self._session.events()) if isinstance(event, SandboxOpened)]
        if names:
            self._sandbox = await self._session.reattach_sandbox(replace(self._request, name=names[-1]))
        if self._sandbox and self._sandbox.last_step not in last_steps:
            await self.close()
        return self._sandbox

    async def open(self) -> Sandbox:
        recorded = self._session.recorded()
        # A coding agent's game goes on with what was saved, but a reflection's files are its result.
        needed = [] if recorded.saved and self._request.role == "actor" else recorded.changes()
        if needed and not needed[-1].complete:
            raise CannotRebuild("some of its files could not be saved, such as an unreadable one")
        self._sandbox = await self._session.open_sandbox(named(self._request))
        try:
            caveat = await self._rebuild(self._sandbox, recorded)
        except SandboxWrecked as wreck:
            raise CannotRebuild(f"replaying its calls failed: {wreck}") from wreck
        except Damaged as damage:
            raise CannotRebuild(f"its files are gone from the store: {damage}") from damage
        self._session.note(SandboxOpened(self._sandbox.name, self._image))
        if caveat:
            self.tell(caveat)
        return self._sandbox
