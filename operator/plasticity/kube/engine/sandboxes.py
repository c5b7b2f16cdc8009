"""`Sandboxes` as pods, which the operator makes on request."""

import asyncio
import logging
import secrets
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar, cast

import msgspec

from plasticity.errors import Stalled
from plasticity.kube.engine.grants import Grants
from plasticity.kube.engine.seal import seal
from plasticity.kube.engine.spares import Spares
from plasticity.kube.link import Ended, Grant, Starts, Want
from plasticity.sandbox import remote
from plasticity.sandbox.client import GuestSandbox
from plasticity.sandbox.connection import out_of_memory
from plasticity.sandbox.interface import (
    Image,
    Machine,
    Need,
    Recipe,
    SandboxLost,
    SandboxRequest,
    SandboxWrecked,
)
from plasticity.sandbox.task_client import TaskGuest

logger = logging.getLogger(__name__)

T = TypeVar("T")

ORPHAN_SECONDS = 15
"""How long an earlier engine's pods wait to be reattached, once the runner has asked for its first."""
ADMISSION_SECONDS = 300
"""Long enough for an autoscaler to add a node."""
_PROBE = Machine("", 0.1, 100 << 20, 1 << 20, f"{remote.USER_ID}:{remote.USER_ID}")
FAILED_STARTS = 3
UNEXPLAINED_KILLS = 10
"""So many stall an engine. No agent is blamed for one, so its call would otherwise be run for ever."""


def fault_of(ended: Ended) -> SandboxLost | SandboxWrecked:
    if ended.cause == "out-of-memory":
        return out_of_memory()
    if ended.cause == "out-of-storage":
        return SandboxWrecked("sandbox-wrecked", f"The sandbox filled its disk. {ended.message}")
    return SandboxLost(ended.message, explained=ended.cause == "removed")


class PodSandboxes:
    def __init__(self, grants: Grants, engine_address: str) -> None:
        self.starts = Starts()
        self.memory_bytes = 0
        """The agent's share of each pod. It comes with the manifest, before any pod is asked for."""
        self.spares = Spares(grants, self._start)
        self._grants = grants
        self._address = engine_address
        self._failed_starts = 0
        self._kills: list[str] = []
        self._handing_over = False
        self._sweep: asyncio.TimerHandle | None = None

    async def prepare(self) -> dict[str, str]:
        """An engine that gets no sandbox gives up its own room, lest engines alone fill a quota."""
        await asyncio.gather(*(self._release_if_unused(*pod) for pod in self._grants.unclaimed().items()))
        python = "python3 -c 'import sys; print(*sys.version_info[:2], sep=\".\")'"
        output = await self._try_out(None, lambda trial: trial.bash(1, python, 60))
        return {"sandbox": "pod", "sandbox-python": output.text.strip()}

    def expect(self, needs: Sequence[Need]) -> None:
        self.spares.expect([Want(*need) for need in needs])

    async def open(self, request: SandboxRequest) -> GuestSandbox:
        self._plan_sweep()
        want = Want(request.role, request.checkpoint, request.machine, request.second)
        if spare := self.spares.take(want):
            return await self._open(replace(request, name=spare.name), spare.starting)
        return await self._open(request, self._start(request.name, want))

    async def image(self, recipe: Recipe) -> Image:
        """Unless it was pushed, a pod of it is asked. That cannot tell of its user or its entrypoint."""

        async def describe(trial: GuestSandbox) -> Image:
            login = await cast(TaskGuest, trial).describe()
            return Image(self._grants.image(trial.name), login, [], None)

        machine = msgspec.structs.replace(_PROBE, image=recipe.prebuilt or "")
        return recipe.frozen or await self._try_out(machine, describe)

    async def reattach(self, request: SandboxRequest) -> GuestSandbox | None:
        self._plan_sweep()
        if grant := self._grants.inherit(request.name):
            with suppress(SandboxLost, SandboxWrecked):
                sandbox = await self._dial(request.name, grant, request.machine)
                if sandbox.adopt(request):
                    logger.info("Reattached the sandbox %s.", request.name)
                    return sandbox
                await sandbox.close()
            await self._release(request.name)
        return None

    def hand_over(self) -> None:
        """From now on a closed sandbox keeps its pod, for the next engine."""
        self._handing_over = True

    async def _try_out(self, machine: Machine | None, ask: Callable[[GuestSandbox], Awaitable[T]]) -> T:
        while True:
            name = secrets.token_hex(8)
            with suppress(SandboxLost):
                starting = self._start(name, Want("actor", 0, machine), ADMISSION_SECONDS)
                trial = await self._open(SandboxRequest(name, "actor", 0, {}, machine=machine), starting)
                try:
                    return await ask(trial)
                finally:
                    await trial.close()

    async def _open(self, request: SandboxRequest, starting: Awaitable[GuestSandbox]) -> GuestSandbox:
        sandbox, asked_at = None, time.monotonic()
        try:
            sandbox = await starting
            await sandbox.set_up(request)
        except BaseException as error:
            if sandbox:
                sandbox.detach()
            self._grants.release(request.name)
            if isinstance(error, SandboxLost | SandboxWrecked):
                raise self._failed_start(error) from error
            raise
        self._failed_starts = 0
        self.starts = self.starts.including(time.monotonic() - asked_at)
        return sandbox

    async def _start(self, name: str, want: Want, patience: float | None = None) -> GuestSandbox:
        """A pod that is dialled and known to be sealed, with nothing in it yet."""
        if len(self._kills) >= UNEXPLAINED_KILLS:
            raise Stalled(
                "SandboxesKilled",
                f"{len(self._kills)} sandboxes were killed or fell silent, and no agent was seen to be the "
                f"cause, so none was scored. Check that the nodes have memory to spare. {self._kills[-1]}",
            )
        grant = await self._obtain(name, want, patience)
        sandbox = await self._dial(name, grant, want.machine)
        memory_bytes = want.machine.memory_bytes if want.machine else self.memory_bytes
        try:
            await seal(sandbox, self._address, grant.node, memory_bytes, trial=patience is not None)
        except BaseException:
            sandbox.detach()
            raise
        return sandbox

    async def _release_if_unused(self, name: str, grant: Grant) -> None:
        """An earlier engine's spare may hold the very room that the trial sandbox needs."""
        with suppress(SandboxLost, SandboxWrecked):
            sandbox = await self._dial(name, grant)
            sandbox.detach()
            if sandbox.fresh:
                self._grants.release(name)

    async def _obtain(self, name: str, want: Want, patience: float | None) -> Grant:
        state, queued = None, False
        while state is None:
            try:
                async with asyncio.timeout(patience):
                    state = await self._grants.obtain(name, want)
            except TimeoutError:
                # A turn that has only just come gets its full time too.
                pending, was_queued = self._grants.pending(name), queued
                if not ((queued := pending.queued) or was_queued):
                    message = f"No sandbox started within {patience} s. {pending.why}"
                    raise Stalled("SandboxUnavailable", message) from None
                # An earlier engine's sandboxes may hold every place, and their games can be rebuilt.
                self._grants.release_orphans()
        if isinstance(state, Ended):
            raise fault_of(state)
        return state

    async def _dial(self, name: str, grant: Grant, machine: Machine | None = None) -> GuestSandbox:
        async def explain() -> SandboxLost | SandboxWrecked:
            ended = await self._grants.verdict(name)
            if ended and not ended.killed:
                return fault_of(ended)
            self._kills.append(ended.message if ended else "The pod stopped answering.")
            logger.warning("Lost the sandbox %s, and no agent is blamed. %s", name, self._kills[-1])
            return SandboxLost(self._kills[-1], explained=True)

        release, kind = partial(self._release, name), TaskGuest if machine else GuestSandbox
        dialling = asyncio.create_task(
            remote.dial(grant.address, remote.PORT, grant.token, explain=explain, release=release, kind=kind)
        )
        ending = asyncio.create_task(self._grants.ending(name))
        try:
            await asyncio.wait([dialling, ending], return_when=asyncio.FIRST_COMPLETED)
            if dialling.done():
                return dialling.result()
            raise fault_of(ending.result())
        finally:
            dialling.cancel()
            ending.cancel()

    def _failed_start(self, error: SandboxLost | SandboxWrecked) -> SandboxLost | Stalled:
        """No agent has run there yet, so the agent is never at fault."""
        self._failed_starts += not (isinstance(error, SandboxLost) and error.explained)
        if self._failed_starts >= FAILED_STARTS:
            return Stalled("SandboxUnavailable", f"Sandboxes keep failing to start. {error}")
        return SandboxLost(str(error), explained=True)

    def _plan_sweep(self) -> None:
        self._sweep = self._sweep or asyncio.get_running_loop().call_later(
            ORPHAN_SECONDS, self._grants.release_orphans
        )

    async def _release(self, name: str) -> None:
        if not self._handing_over:
            self._grants.release(name)
