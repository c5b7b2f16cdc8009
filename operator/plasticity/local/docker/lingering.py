"""A task's sandbox that outlives its runner for a while, so that the next can go on with it."""

import asyncio
from contextlib import suppress

from plasticity.local.docker.container import ENGINE_FAILURES, Container
from plasticity.sandbox.client import Confinement
from plasticity.sandbox.connection import Connection
from plasticity.sandbox.guest.wire import pack
from plasticity.sandbox.interface import SandboxLost, SandboxRequest, SandboxWrecked
from plasticity.sandbox.task_client import TaskGuest

LINGER_SECONDS = 3600
_ALIVE_SECONDS = 60


class Lingering(TaskGuest):
    def hold(self, container: Container) -> None:
        async def say_alive() -> None:
            while True:
                await asyncio.sleep(_ALIVE_SECONDS)
                self._connection.tell(_alive(new=False))

        self._container = container
        container.keep_running(say_alive())

    async def leave(self) -> None:
        self._container.spared = True
        await self.close()


def _alive(*, new: bool) -> dict[str, object]:
    return {"kind": "alive", "seconds": LINGER_SECONDS, "new": new}


def first_words(*, new: bool) -> bytes:
    return pack(_alive(new=new))


async def reattach(request: SandboxRequest, confinement: Confinement) -> Lingering | None:
    container, sandbox = Container(), None
    try:
        with suppress(*ENGINE_FAILURES, SandboxLost, SandboxWrecked):
            guest = await container.rejoin(request.name, first_words(new=True))
            connection = Connection(*await asyncio.open_unix_connection(sock=guest.dup()), container.explain)
            found = Lingering(connection, await connection.greet(busy=True), container.end)
            if found.adopt(request):
                found.share_cores(confinement)
                found.hold(container)
                sandbox = found
            else:
                connection.close()
        container.spared = False
    finally:
        if not sandbox:
            await container.end()
    return sandbox
