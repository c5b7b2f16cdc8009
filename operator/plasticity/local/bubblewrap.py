"""Sandboxes from bubblewrap, on Linux."""

import asyncio
import errno
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass

from plasticity.api.lineage import SandboxSpec
from plasticity.errors import BadInput, Stalled
from plasticity.local import sandbox_command, sandbox_limits
from plasticity.local.attachment import attach
from plasticity.local.cgroups import Cgroup, writable_cgroup
from plasticity.local.sandbox_folders import SandboxFolders
from plasticity.local.trial import Unavailable, try_out
from plasticity.sandbox.client import GuestSandbox
from plasticity.sandbox.connection import out_of_memory
from plasticity.sandbox.guest.memory import KernelLimit, MachineOutOfMemory, OutOfMemory
from plasticity.sandbox.interface import Image, Need, Recipe, SandboxLost, SandboxRequest, SandboxWrecked
from plasticity.sandbox.root import MissingPart

_PASSING_FAULTS = (errno.EAGAIN, errno.ENOMEM, errno.EMFILE, errno.ENFILE)


@dataclass(frozen=True)
class _Host:
    bwrap: str
    setpriv: str | None
    folders: SandboxFolders
    cgroup: Cgroup | None


def _find_program(name: str, package: str) -> str:
    if found := shutil.which(name):
        return found
    raise Unavailable(f"`{name}` was not found. Install the package {package}.")


def _inspect_host(agents: Sequence[str]) -> _Host:
    bwrap = _find_program("bwrap", "bubblewrap")
    setpriv = _find_program("setpriv", "util-linux") if os.geteuid() == 0 else None
    try:
        folders = SandboxFolders(agents)
    except (MissingPart, OSError) as error:
        raise Unavailable(f"The sandbox's root folder could not be made: {error}") from None
    if cgroup := writable_cgroup():
        cgroup.remove_abandoned_children()
    return _Host(bwrap, setpriv, folders, cgroup)


class _Bubble:
    """One bubblewrap process, and all that the host holds for it. Making and ending one both block."""

    def __init__(self, host: _Host, spec: SandboxSpec, request: SandboxRequest) -> None:
        with ExitStack() as held:
            self.cgroup = inventory = None
            if host.cgroup:
                memory = sandbox_limits.memory_bytes(spec, request)
                self.cgroup = host.cgroup.child(memory, sandbox_limits.MAX_PROCESSES, spec.cpu)
                held.callback(self.cgroup.remove)
            if request.role == "actor":
                inventory = host.folders.place_inventory(request.inventory)
                held.callback(shutil.rmtree, inventory, ignore_errors=True)
            self._errors = held.enter_context(tempfile.TemporaryFile())
            self.socket, theirs = socket.socketpair()
            held.enter_context(self.socket)
            with theirs:
                self._process = subprocess.Popen(
                    [
                        *sandbox_command.launcher(self.cgroup, host.setpriv),
                        host.bwrap,
                        *sandbox_command.bubblewrap_arguments(
                            spec, request, host.folders, inventory, self.cgroup
                        ),
                    ],
                    stdin=theirs.fileno(),
                    stdout=theirs.fileno(),
                    stderr=self._errors,
                    cwd="/",
                    env={},
                    start_new_session=True,
                )
            held.callback(self._stop)
            self._held = held.pop_all()

    def _stop(self) -> None:
        # The whole group: a child that is still setting up has not yet asked to die with its parent.
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def end(self) -> None:
        self._held.close()

    async def explain(self) -> SandboxLost | SandboxWrecked | None:
        try:
            if self.cgroup:
                KernelLimit({self.cgroup.version: str(self.cgroup.folders["memory"])}).check()
        except OutOfMemory:
            return out_of_memory()
        except MachineOutOfMemory as error:
            return SandboxLost(str(error), explained=True)
        said = os.pread(self._errors.fileno(), 2000, 0).decode(errors="replace").strip()
        return SandboxLost(f"The sandbox ended: {said}") if said else None


def _end_unwanted(launching: Future[_Bubble]) -> None:
    if not launching.cancelled() and not launching.exception():
        launching.result().end()


class BubblewrapSandboxes:
    def __init__(self, spec: SandboxSpec, agents: Sequence[str] = ()) -> None:
        self._spec, self._agents = spec, agents
        self._host: _Host | None = None
        self._inspecting = asyncio.Lock()
        # A sandbox dies with the thread that started it, so these live as long as any sandbox does.
        self._threads = ThreadPoolExecutor(8, "bubblewrap")

    async def prepare(self) -> dict[str, str]:
        return await try_out(self, "bubblewrap")

    def expect(self, needs: Sequence[Need]) -> None:
        """A local sandbox starts too quickly for that to matter."""

    async def open(self, request: SandboxRequest) -> GuestSandbox:
        bubble = await self._launch(request)

        async def release() -> None:
            await asyncio.shield(asyncio.wrap_future(self._threads.submit(bubble.end)))

        controllers = bubble.cgroup.folders if bubble.cgroup else ()
        confinement = sandbox_limits.confinement(self._spec, request, controllers)
        try:
            return await attach(bubble.socket, request, confinement, bubble.explain, release)
        except BaseException:
            await release()
            raise

    async def image(self, recipe: Recipe) -> Image:
        raise BadInput(
            "InvalidSandbox", "Bubblewrap cannot run a task's image. Use --sandbox auto or docker."
        )

    async def reattach(self, request: SandboxRequest) -> None:
        """A local sandbox dies with its runner."""

    async def _launch(self, request: SandboxRequest) -> _Bubble:
        async with self._inspecting:
            self._host = self._host or await asyncio.to_thread(_inspect_host, self._agents)
        launching = self._threads.submit(_Bubble, self._host, self._spec, request)
        try:
            return await asyncio.wrap_future(launching)
        except asyncio.CancelledError:
            launching.add_done_callback(_end_unwanted)
            raise
        except OSError as error:
            if error.errno in _PASSING_FAULTS:
                raise SandboxLost(f"A sandbox could not be started: {error}") from error
            raise Stalled(
                "SandboxUnavailable",
                f"A sandbox could not be started: {error}. Each needs room in {tempfile.gettempdir()}. "
                "Free some, or set TMPDIR to another folder, and run again.",
            ) from error
