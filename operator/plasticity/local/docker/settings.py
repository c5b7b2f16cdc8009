"""What the engine is told of a sandbox's container."""

from collections.abc import Collection
from typing import Any

from plasticity.api.lineage import SandboxSpec
from plasticity.local import sandbox_limits
from plasticity.sandbox.guest.limits import START
from plasticity.sandbox.interface import INVENTORY, SandboxRequest
from plasticity.sandbox.mounted_guest import CAPABILITIES, guest_command
from plasticity.sandbox.root import USER_ID

_PERIOD_MICROSECONDS = 100_000
_TASK_PROCESSES = 1000
_LOADERS = {"x86_64": "ld-linux-x86-64.so.2", "aarch64": "ld-linux-aarch64.so.1"}


def container_settings(
    image: str, spec: SandboxSpec, request: SandboxRequest, controllers: Collection[str]
) -> dict[str, Any]:
    memory, folders = sandbox_limits.memory_bytes(spec, request), sandbox_limits.folder_bytes(spec, request)
    shared_memory = folders.pop("/dev/shm")
    mounts = {folder: f"rw,exec,nosuid,nodev,mode=1777,size={size}" for folder, size in folders.items()}
    if request.role == "actor" and not request.inventory:
        mounts[INVENTORY] = "ro"
    host = {
        "NetworkMode": "none",
        "IpcMode": "private",
        "CgroupnsMode": "private",
        "CapDrop": ["ALL"],
        "SecurityOpt": ["no-new-privileges"],
        "Init": False,  # The guest must be PID 1.
        "LogConfig": {"Type": "none"},  # Or the engine keeps a copy of every game.
        "ReadonlyRootfs": True,
        # Terminals come from a pool that the host shares.
        "Tmpfs": mounts | dict.fromkeys(("/dev/pts", "/dev/mqueue"), "ro"),
        "ShmSize": shared_memory,
        "Memory": memory,
        "MemorySwap": memory,
        "PidsLimit": sandbox_limits.MAX_PROCESSES,
    }
    if "cpu" in controllers:
        host |= {"CpuPeriod": _PERIOD_MICROSECONDS, "CpuQuota": round(spec.cpu * _PERIOD_MICROSECONDS)}
    return {
        "Image": image,
        "Entrypoint": [START, "attached"],
        "User": f"{USER_ID}:{USER_ID}",
        "Hostname": "sandbox",
        "StopSignal": "SIGKILL",  # As PID 1 it would ignore any other, and Podman would wait.
        "OpenStdin": True,
        "StdinOnce": True,  # So the guest ends when its runner dies.
        "HostConfig": host,
    }


def task_settings(
    usual: dict[str, Any], request: SandboxRequest, guest_volumes: list[str], architecture: str
) -> dict[str, Any]:
    assert request.machine
    host = usual["HostConfig"] | {
        "Binds": guest_volumes,
        "CapAdd": CAPABILITIES.split(),
        "SecurityOpt": [],  # A task may use sudo.
        "ReadonlyRootfs": False,
        "Tmpfs": {INVENTORY: "ro"} if request.role == "actor" and not request.inventory else {},
        "Memory": request.machine.memory_bytes,
        "MemorySwap": request.machine.memory_bytes,
        "PidsLimit": _TASK_PROCESSES,
    }
    if "CpuQuota" in host:
        host["CpuQuota"] = round(request.machine.cpu * _PERIOD_MICROSECONDS)
    return usual | {
        "Image": request.machine.image,
        "StdinOnce": not request.lingers,
        "Entrypoint": guest_command(_LOADERS[architecture], "task"),
        "NetworkDisabled": True,  # It has loopback all the same, and starts with a third less CPU time.
        "User": "0:0",
        "WorkingDir": "/",
        "Env": ["LD_PRELOAD="],
        "Healthcheck": {"Test": ["NONE"]},
        "HostConfig": host,
    }
