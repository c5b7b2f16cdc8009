"""The command line that starts one sandbox under bubblewrap."""

from pathlib import Path

from plasticity.api.lineage import SandboxSpec
from plasticity.local.cgroups import Cgroup
from plasticity.local.sandbox_folders import NOBODY, SandboxFolders
from plasticity.local.sandbox_limits import folder_bytes
from plasticity.sandbox import agents
from plasticity.sandbox.guest.limits import START
from plasticity.sandbox.guest.memory import CGROUP_FOLDERS
from plasticity.sandbox.interface import INVENTORY, SandboxRequest
from plasticity.sandbox.root import USER_ID

_ENTER_CGROUPS = 'while [ "$1" != -- ]; do echo 0 > "$1" || exit; shift; done; shift; exec "$@"'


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
    ]
    options += [("--size", size, "--tmpfs", folder) for folder, size in folder_bytes(spec, request).items()]
    options.append(("--remount-ro", "/dev"))
    if inventory:
        options.append(("--ro-bind", inventory, INVENTORY))
    if folders.agents:
        options.append(("--tmpfs", agents.FOLDER))
        options += [("--ro-bind", folder, f"{agents.FOLDER}/{folder.name}") for folder in folders.agents]
        options.append(("--remount-ro", agents.FOLDER))
    if cgroup:  # The guest finds it where a pod has it.
        inside = CGROUP_FOLDERS[cgroup.version]
        options.append(
            ("--tmpfs", "/sys", "--ro-bind", cgroup.folders["memory"], inside, "--remount-ro", "/sys")
        )
    return [str(word) for option in options for word in option] + [START, "attached"]
