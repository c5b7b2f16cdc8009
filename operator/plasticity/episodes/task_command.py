"""The command `in-task`, by which a program in an image of its own works on a task in the task's."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager

from plasticity.episodes.command_port import CommandPort, command_script
from plasticity.games.interface import GAME_PORT
from plasticity.sandbox.interface import Sandbox, SandboxRequest, ToolOutput
from plasticity.session.interface import Session
from plasticity.session.stage import Stage
from plasticity.session.workbench import Workbench, restore_files, running_agent_code
from plasticity.store.events import Commanded
from plasticity.store.transcript import standing

TIMED_OUT = 124
"""As from `timeout`."""

Bash = Callable[[Sandbox, int, str, float], Awaitable[ToolOutput]]


class TaskCommand:
    """When the program starts over, its commands run again, and it is shown what they printed before.

    So it asks its model the same, whatever depends on the time or on chance.
    """

    _sandbox: Sandbox | None = None

    def __init__(self, session: Session, bench: Workbench, bash: Bash) -> None:
        self._session, self._bench, self._bash = session, bench, bash
        self._port = CommandPort(self._obey)
        self._recorded: list[Commanded] = []
        self._number = 0

    @asynccontextmanager
    async def stage(self, request: SandboxRequest) -> AsyncIterator[Stage]:
        own = Workbench(self._session, request, restore_files)
        commands = {"in-task": command_script(GAME_PORT)}
        try:
            yield Stage(own, {GAME_PORT: self._port.serve}, commands, {}, self._renew, self._waited)
        finally:
            await own.close()
            await self._end_command()

    def _waited(self) -> float:
        return self._sandbox.waited_seconds if self._sandbox else 0

    async def _end_command(self) -> None:
        if self._sandbox:
            await self._sandbox.interrupt()
        await self._port.settle()

    async def _renew(self) -> None:
        await self._end_command()
        await self._bench.close()
        self._sandbox, self._number = await self._bench.open(), 0
        for event in standing(self._session.events()):
            if isinstance(event, Commanded):
                self._recorded[event.number :] = [event]

    async def _obey(self, words: Sequence[str]) -> tuple[int, str]:
        if not (words and self._sandbox):
            return 2, "Usage: in-task COMMAND"
        command, number = " ".join(words), self._number
        self._number += 1
        with running_agent_code():
            output = await self._bash(
                self._sandbox, self._number, command, self._session.experiment.limits.actor_tool_seconds
            )
        status = output.exit_status
        ran = Commanded(
            number,
            command,
            TIMED_OUT if status is None else status if status >= 0 else 128 - status,
            output.text,
        )
        before = self._recorded[number] if number < len(self._recorded) else None
        if before and (before.command, before.status) == (ran.command, ran.status):
            return before.status, before.output
        del self._recorded[number:]
        self._session.note(ran)
        return ran.status, ran.output
