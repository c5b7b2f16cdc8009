"""Sandboxes as containers of Docker or Podman."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakSet

from msgspec.structs import replace

from plasticity.api.lineage import SandboxSpec
from plasticity.local import sandbox_limits
from plasticity.local.attachment import attach
from plasticity.local.docker import lingering
from plasticity.local.docker.container import (
    ENGINE_FAILURES,
    SANDBOX_LABEL,
    Container,
    Inventory,
    connect,
    remove_abandoned,
)
from plasticity.local.docker.image import sandbox_image
from plasticity.local.docker.settings import container_settings, task_settings
from plasticity.local.docker.task_images import guest_volumes, task_image
from plasticity.local.sandbox_folders import find_agent
from plasticity.local.trial import Unavailable, try_out
from plasticity.sandbox.client import Confinement, GuestSandbox
from plasticity.sandbox.interface import Image, Need, Recipe, SandboxLost, SandboxRequest
from plasticity.sandbox.task_client import TaskGuest

_CONTROLLERS = {"memory": "MemoryLimit", "pids": "PidsLimit", "cpu": "CpuCfsQuota"}
_ANSWER_SECONDS = 30


class _Engine(NamedTuple):
    image: str
    controllers: set[str]
    cores: int
    architecture: str


async def _inspect_engine(agents: Sequence[str]) -> _Engine:
    try:
        async with connect() as engine:
            async with asyncio.timeout(_ANSWER_SECONDS):
                about = await engine.system.info()
            controllers = {name for name, field in _CONTROLLERS.items() if about.get(field)}
            if not {"memory", "pids"} <= controllers:  # It would accept the limits, and ignore them.
                raise Unavailable(
                    "The engine cannot limit memory and processes. Rootless, it needs cgroup v2."
                )
            await remove_abandoned(engine)
            return _Engine(
                await sandbox_image(engine, [find_agent(name) for name in agents]),
                controllers,
                about["NCPU"],
                about["Architecture"],
            )
    except ENGINE_FAILURES as error:
        raise Unavailable(getattr(error, "message", str(error)) or "The engine does not answer.") from None


class DockerSandboxes:
    def __init__(self, spec: SandboxSpec, agents: Sequence[str] = ()) -> None:
        self._spec, self._agents = spec, agents
        self._engine: _Engine | None = None
        self._inspecting = asyncio.Lock()
        self._guest_volumes: list[str] = []
        self._images: dict[str, Image] = {}
        self._inventories = WeakSet[Inventory]()

    async def prepare(self) -> dict[str, str]:
        return await try_out(self, "docker")

    def expect(self, needs: Sequence[Need]) -> None:
        """None is started ahead."""

    async def image(self, recipe: Recipe) -> Image:
        if (key := recipe.prebuilt or recipe.digest) in self._images:
            return self._images[key]
        sandbox_image = (await self._inspected()).image
        try:
            async with connect() as engine:
                self._guest_volumes = self._guest_volumes or await guest_volumes(engine, sandbox_image)
                return self._images.setdefault(key, await task_image(engine, recipe))
        except ENGINE_FAILURES as error:
            raise Unavailable(f"The engine failed: {error}") from None

    async def _inspected(self) -> _Engine:
        async with self._inspecting:
            self._engine = self._engine or await _inspect_engine(self._agents)
        return self._engine

    def _inventory(self, request: SandboxRequest, image: str) -> Inventory | None:
        if request.role != "actor" or not request.inventory:
            return None
        for each in self._inventories:
            if each.files == request.inventory:
                return each
        self._inventories.add(inventory := Inventory(request.inventory, image))
        return inventory

    async def open(self, request: SandboxRequest) -> GuestSandbox:
        image, controllers, cores, architecture = await self._inspected()
        container, settings = Container(), container_settings(image, self._spec, request, controllers)
        kind, confinement = GuestSandbox, sandbox_limits.confinement(self._spec, request, controllers)
        if request.machine:
            settings = task_settings(settings, request, self._guest_volumes, architecture)
            kind, confinement = TaskGuest, Confinement(request.machine.cpu)
        first_words = b""
        if (
            request.lingers
        ):  # It is told when to give up before it starts, as this runner may die at any time.
            kind, first_words = lingering.Lingering, lingering.first_words(new=False)
            settings["Labels"] = {SANDBOX_LABEL: request.name}
        # Never cancelled: the engine would go on to make a container that we know nothing of.
        starting = asyncio.create_task(
            container.start(settings, self._inventory(request, image), first_words)
        )

        async def end() -> None:
            await asyncio.gather(starting, return_exceptions=True)
            await container.end()

        async def release() -> None:
            await asyncio.shield(end())

        confinement = replace(confinement, machine_cores=cores)
        try:
            sandbox = await attach(
                await asyncio.shield(starting), request, confinement, container.explain, release, kind
            )
        except BaseException as error:
            await release()
            if isinstance(error, (*ENGINE_FAILURES, Unavailable)):
                raise SandboxLost(f"A sandbox could not be started: {error}") from error
            raise
        if isinstance(sandbox, lingering.Lingering):
            sandbox.hold(container)
        return sandbox

    async def reattach(self, request: SandboxRequest) -> GuestSandbox | None:
        """Any other sandbox dies with its runner."""
        if not (request.lingers and request.machine):
            return None
        cores = (await self._inspected()).cores
        return await lingering.reattach(request, Confinement(request.machine.cpu, machine_cores=cores))
