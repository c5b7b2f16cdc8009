"""The command line that starts one local sandbox, and the limits that go with it."""

from pathlib import Path

from plasticity.api.lineage import SandboxSpec
from plasticity.local.cgroups import Cgroup
from plasticity.local.sandbox_folders import NOBODY, SandboxFolders
from plasticity.sandbox import agents
from plasticity.sandbox.client import Confinement
from plasticity.sandbox.guest.limits import START, WRITABLE
from plasticity.sandbox.guest.memory import CGROUP_FOLDERS
from plasticity.sandbox.interface import INVENTORY, SandboxRequest
from plasticity.sandbox.root import USER_ID

MAX_PROCESSES = 256
_PAGE_BYTES = 4096
_ENTER_CGROUPS = 'while [ "$1" != -- ]; do echo 0 > "$1" || exit; shift; done; shift; exec "$@"'


def given_bytes(request: SandboxRequest) -> int:
    """What a reflection's files take up in memory. It comes on top of the agent's own limits."""
    if request.role == "actor":
        return 0
    return sum(
        len(file.data) + _PAGE_BYTES for file in (*request.inventory.values(), *request.feedback.values())
    )


def confinement(spec: SandboxSpec, request: SandboxRequest, cgroup: Cgroup | None) -> Confinement:
    rlimits = {"RLIMIT_NPROC": MAX_PROCESSES, "RLIMIT_NOFILE": 1024, "RLIMIT_MSGQUEUE": 0}
    if cgroup:
        return Confinement(spec.cpu, rlimits, throttle_cores=None if "cpu" in cgroup.folders else spec.cpu)
    memory = spec.memory_bytes + given_bytes(request)
    # These only slow a runaway between two looks of the watchdog, which must be the one to stop it.
    brakes = {"RLIMIT_DATA": 4 * memory + (1 << 30), "RLIMIT_FSIZE": memory}
    return Confinement(spec.cpu, rlimits | brakes, watchdog_bytes=memory, throttle_cores=spec.cpu)


def launcher(cgroup: Cgroup | None, setpriv: str | None) -> list[str]:
    """Joins the cgroup and gives up root, both before bubblewrap starts."""
    command = []
    if cgroup:
        command += ["/bin/sh", "-c", _ENTER_CGROUPS, "sh", *map(str, cgroup.entrances), "--"]
    if setpriv:
        command += [setpriv, f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--"]
    return command


def bubblewrap_arguments(
    spec: SandboxSpec,
    request: SandboxRequest,
    folders: SandboxFolders,
    inventory: Path | None,
    cgroup: Cgroup | None,
) -> list[str]:
    options: list[tuple[object, ...]] = [
        ("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"),
        ("--uid", USER_ID, "--gid", USER_ID, "--hostname", "sandbox"),
        ("--die-with-parent", "--new-session", "--as-pid-1", "--clearenv", "--chdir", "/"),
        ("--ro-bind", folders.root, "/", "--proc", "/proc", "--dev", "/dev"),
        (
            "--tmpfs",
            "/dev/pts",
            "--remount-ro",
            "/dev/pts",
        ),  # Terminals come from a pool that the host shares.
        ("--size", spec.memory_bytes // 16, "--tmpfs", "/dev/shm", "--remount-ro", "/dev"),
    ]
    working_folder, temporary_folder = WRITABLE[request.role]
    options.append(("--size", spec.memory_bytes // 4 + given_bytes(request), "--tmpfs", working_folder))
    options.append(("--size", spec.memory_bytes // 4, "--tmpfs", temporary_folder))
    if inventory:
        options.append(("--ro-bind", inventory, INVENTORY))
    if folders.agent:
        program = ("--ro-bind", folders.agent, f"{agents.FOLDER}/{folders.agent.name}")
        options.append(("--tmpfs", agents.FOLDER, *program, "--remount-ro", agents.FOLDER))
    if cgroup:  # The guest finds it where a pod has it.
        inside = CGROUP_FOLDERS[cgroup.version]
        options.append(
            ("--tmpfs", "/sys", "--ro-bind", cgroup.folders["memory"], inside, "--remount-ro", "/sys")
        )
    return [str(word) for option in options for word in option] + [START, "attached"]
