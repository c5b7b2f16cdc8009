"""Reaches the guest in a pod.

The image is `FROM scratch` plus the folder that `python root.py FOLDER` makes. It runs as any user but
root (the image names `USER_ID`), with a read-only root, no capabilities and `restartPolicy: Never`.

The pod:
    hostname `sandbox`. No `shareProcessNamespace`: the guest must be PID 1, and ends every other process
    of its container after each call. `terminationGracePeriodSeconds: 0`, since it ignores SIGTERM. No
    probes, and no waiting for `Ready`: dial once the pod has an address.
The guest's container:
    command `GUEST_COMMAND`. `TOKEN_VARIABLE` holds `token_digest(token)`. It listens on `PORT`, on every
    address (`PLASTICITY_PORT` and `PLASTICITY_HOST` change that). Each mount is an emptyDir of its own:
    actor       /session, /tmp, /workspace/inventory (readOnly), `HANDOVER_FOLDER` (readOnly)
    reflection  /workspace, /tmp
    Its memory is the agent's share and `headroom(share)`. It reads its own cgroup under /sys/fs/cgroup, and
    exits with `OVER_SHARE_STATUS` once the agent has passed its share.
An actor's second container, an ordinary one of the same image and user:
    command `SIDECAR_COMMAND`, no environment, 64Mi of memory. It mounts the same /workspace/inventory and
    `HANDOVER_FOLDER` volumes writable, and exits with 0 during `set_up`.

A fresh pod:
    sandbox = await dial(host, PORT, token, explain=..., release=...)
    if await sandbox.reaches(canary_host, canary_port): not sealed; it may be asked again
    await sandbox.guard(share)
    await sandbox.set_up(request)
The pod of an earlier engine:
    sandbox = await dial(...)
    if not sandbox.adopt(request): await sandbox.close()
"""

import asyncio
import hashlib

from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_delay, wait_exponential

from plasticity.sandbox.client import GuestSandbox, Release
from plasticity.sandbox.connection import Connection, Explain
from plasticity.sandbox.guest.limits import START
from plasticity.sandbox.guest.main import PORT, TOKEN_VARIABLE
from plasticity.sandbox.interface import SandboxLost
from plasticity.sandbox.root import USER_ID

__all__ = [
    "GUEST_COMMAND",
    "HANDOVER_FOLDER",
    "PORT",
    "SIDECAR_COMMAND",
    "TOKEN_VARIABLE",
    "USER_ID",
    "dial",
    "token_digest",
]

GUEST_COMMAND = (START, "listen")
SIDECAR_COMMAND = (START, "inventory")
HANDOVER_FOLDER = "/run/handover"

_CONNECT_SECONDS = 1


def token_digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


async def dial(
    host: str,
    port: int,
    token: str,
    *,
    seconds: float = 30,
    explain: Explain | None = None,
    release: Release | None = None,
    kind: type[GuestSandbox] = GuestSandbox,
) -> GuestSandbox:
    """Keeps trying for `seconds`, as the guest may still be starting. `SandboxLost` if it is not admitted.

    `explain` says why the pod ended: `SandboxLost(…, explained=True)` for an eviction, or
    `connection.out_of_memory()` for `OVER_SHARE_STATUS`. It must bound its own wait. `release` deletes the
    pod; it is called once, by `close`, and never if dialling fails.
    """
    attempts = AsyncRetrying(
        retry=retry_if_exception_type(OSError),
        stop=stop_after_delay(seconds),
        wait=wait_exponential(0.01, max=0.1),
        reraise=True,
    )
    try:
        async for attempt in attempts:
            with attempt:
                async with asyncio.timeout(_CONNECT_SECONDS):
                    reader, writer = await asyncio.open_connection(host, port)
    except OSError as error:
        raise SandboxLost(f"No sandbox answered at {host}:{port}: {error!r}") from None
    connection = Connection(reader, writer, explain)
    return kind(connection, await connection.greet(token), release)
