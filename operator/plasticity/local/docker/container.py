"""One container, and a socket to its standard input and output."""

import asyncio
import io
import os
import socket
import tarfile
import time
from collections.abc import Coroutine
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import aiohttp
import msgspec
from aiodocker import Docker, DockerError
from aiodocker.containers import DockerContainer
from aiodocker.stream import Stream

from plasticity.files import Files
from plasticity.local.trial import Unavailable
from plasticity.sandbox import parcels
from plasticity.sandbox.interface import INVENTORY, SandboxLost
from plasticity.store.lease import Holder, is_dead, this_process

ENGINE_FAILURES = (DockerError, aiohttp.ClientError, OSError)
RUNNER_LABEL = "dev.plasticity.runner"
SANDBOX_LABEL = "dev.plasticity.sandbox"
_PATIENCE_SECONDS = 300
_EXIT_SECONDS = 5
_STANDARD_OUTPUT = 1
_PIECE_BYTES = 1 << 18


def connect() -> Docker:
    """Finds the engine as the `docker` command does. Left to itself, the client prefers a context."""
    try:
        return Docker(os.environ.get("DOCKER_HOST") or None, timeout=aiohttp.ClientTimeout(_PATIENCE_SECONDS))
    except AssertionError:  # Its way of saying so.
        raise Unavailable("No engine was found, and DOCKER_HOST is not set.") from None
    except (ValueError, ImportError, DockerError) as error:
        raise Unavailable(f"DOCKER_HOST or the Docker context cannot be used: {error}") from None


async def remove_abandoned(engine: Docker) -> None:
    """A runner that cannot be seen from here, as after a restart, is judged by its container's state."""
    for container in await engine.containers.list(all=True, filters={"label": [RUNNER_LABEL]}):
        with suppress(msgspec.DecodeError):
            runner = msgspec.json.decode(container["Labels"][RUNNER_LABEL], type=Holder)
            stale = container["State"] != "running" and time.time() - runner.renewed > 2 * _PATIENCE_SECONDS
            lingers = container["State"] == "running" and SANDBOX_LABEL in container["Labels"]
            if (is_dead(runner) and not lingers) or container["State"] == "exited" or stale:
                await _remove(container)


async def _remove(container: DockerContainer) -> bool:
    """Podman refuses if the container ends meanwhile. What a second try leaves is for the next runner."""
    for _ in range(2):
        with suppress(*ENGINE_FAILURES):
            await container.delete(force=True, v=True)
            return True
    return False


def archive(files: Files) -> bytes:
    paths = {PurePosixPath(path): file for path, file in parcels.below(".", files).items()}
    with io.BytesIO() as written:
        with tarfile.open(fileobj=written, mode="w") as tar:
            for folder in sorted({folder for path in paths for folder in path.parents[:-1]}):
                entry = tarfile.TarInfo(str(folder))
                entry.type, entry.mode = tarfile.DIRTYPE, 0o755
                tar.addfile(entry)
            for path, file in paths.items():
                entry = tarfile.TarInfo(str(path))
                entry.size, entry.mode = len(file.data), file.mode
                entry.mtime = int(time.time())
                tar.addfile(entry, io.BytesIO(file.data))
        return written.getvalue()


@dataclass(eq=False)
class Inventory:
    """Its volumes, which go with its last user. One serves a sandbox at a time, or they would mix evidence.

    The engine fills only a writable mount, so each belongs to a container that never runs: its holder.
    Making one costs over half as much as a sandbox does.
    """

    files: Files
    plain_image: str
    """One that declares no volumes."""
    users: int = 0
    idle: dict[str, float] = field(default_factory=dict)
    """Holders, with the time until which no other runner takes each for abandoned."""


class Container:
    """Call `end` whether or not `start` succeeds."""

    def __init__(self) -> None:
        self._held = AsyncExitStack()
        self._errors, self._removed = b"", False
        self.spared = False
        """Then `end` only hangs up."""

    async def start(
        self, settings: dict[str, Any], inventory: Inventory | None = None, first_words: bytes = b""
    ) -> socket.socket:
        """`inventory` is mounted read-only."""
        self._engine = await self._held.enter_async_context(connect())
        if inventory:
            host = settings["HostConfig"] | {"VolumesFrom": [f"{await self._borrow(inventory)}:ro"]}
            settings = settings | {"HostConfig": host}
        self._container = await self._create(settings)
        self._held.push_async_callback(self._remove)
        stream = await self._attach(first_words)
        await self._container.start()
        return await self._carried(stream)

    async def rejoin(self, name: str, first_words: bytes) -> socket.socket:
        """To the container that has this `SANDBOX_LABEL`, or else `SandboxLost`. It is `spared` meanwhile."""
        self._engine, self.spared = await self._held.enter_async_context(connect()), True
        if not (found := await self._engine.containers.list(filters={"label": [f"{SANDBOX_LABEL}={name}"]})):
            raise SandboxLost("The sandbox has ended.")
        self._container = found[0]
        self._held.push_async_callback(self._remove)
        return await self._carried(await self._attach(first_words))

    def keep_running(self, work: Coroutine[None, None, None]) -> None:
        self._held.callback(asyncio.create_task(work).cancel)

    async def _remove(self) -> None:
        self._removed = not self.spared and await _remove(self._container)

    async def _borrow(self, inventory: Inventory) -> str:
        """The id of a holder."""

        async def leave() -> None:
            inventory.users -= 1
            while inventory.idle and not inventory.users:
                await _remove(self._engine.containers.container(inventory.idle.popitem()[0]))

        async def give_back() -> None:
            if self._removed:
                inventory.idle[holder.id] = until
            else:
                await _remove(holder)

        inventory.users += 1
        self._held.push_async_callback(leave)
        while inventory.idle:
            name, until = inventory.idle.popitem()
            holder = self._engine.containers.container(name)
            if time.time() < until:
                self._held.push_async_callback(give_back)
                return name
            await _remove(holder)
        until = time.time() + _PATIENCE_SECONDS
        holder = await self._create(
            {"Image": inventory.plain_image, "Cmd": ["never"], "Volumes": {INVENTORY: {}}}
        )
        self._held.push_async_callback(give_back)
        packed = await asyncio.to_thread(archive, inventory.files)
        await holder.put_archive(INVENTORY, packed)  # type: ignore[no-untyped-call]
        return holder.id

    async def _attach(self, first_words: bytes) -> Stream:
        stream = self._container.attach(stdin=True, stdout=True, stderr=True)
        await stream.__aenter__()
        self._held.push_async_callback(_hang_up, stream)
        await stream.write_in(first_words)
        return stream

    async def _carried(self, stream: Stream) -> socket.socket:
        ours, theirs = socket.socketpair()
        self._held.enter_context(theirs)
        reader, writer = await asyncio.open_unix_connection(sock=ours)
        self._held.callback(writer.transport.abort)
        self.keep_running(_carry_in(reader, stream))
        self.keep_running(self._carry_out(stream, writer))
        return theirs

    async def end(self) -> None:
        await self._held.aclose()

    async def explain(self) -> SandboxLost | None:
        try:
            with suppress(TimeoutError):  # Its output ends a moment before the engine knows why.
                await asyncio.wait_for(self._container.wait(), _EXIT_SECONDS)
            state = (await self._container.show())["State"]
        except ENGINE_FAILURES as error:
            return SandboxLost(f"The engine lost the sandbox: {error}", explained=True)
        if state["OOMKilled"]:  # The engine says this also when it is the machine that ran out.
            return SandboxLost("The kernel ended the sandbox for lack of memory.", explained=True)
        said = self._errors.decode(errors="replace").strip()
        return SandboxLost(f"The sandbox ended: {said}") if said else None

    async def _create(self, settings: dict[str, Any]) -> DockerContainer:
        labels = {RUNNER_LABEL: msgspec.json.encode(this_process()).decode()}
        return await self._engine.containers.create(
            settings | {"Labels": settings.get("Labels", {}) | labels}
        )

    async def _carry_out(self, stream: Stream, writer: asyncio.StreamWriter) -> None:
        with suppress(*ENGINE_FAILURES, RuntimeError):  # uvloop raises the last on a closed transport
            while message := await stream.read_out():
                if message.stream == _STANDARD_OUTPUT:
                    writer.write(message.data)
                    await writer.drain()
                else:
                    self._errors = (self._errors + message.data)[:2000]
        writer.close()


async def _carry_in(reader: asyncio.StreamReader, stream: Stream) -> None:
    with suppress(*ENGINE_FAILURES, RuntimeError, AssertionError):  # The client's ways to say it has closed.
        while piece := await reader.read(_PIECE_BYTES):
            await stream.write_in(piece)


async def _hang_up(stream: Stream) -> None:
    with suppress(*ENGINE_FAILURES, RuntimeError, AssertionError):
        await stream.close()
