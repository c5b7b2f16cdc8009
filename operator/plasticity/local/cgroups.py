"""A cgroup for each sandbox, always below the runner's own."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from plasticity.local import leftovers

CONTROLLERS = ("memory", "pids", "cpu")
_PERIOD_MICROSECONDS = 100_000
_RUNNER_LEAF = "plasticity-runner"


def own_cgroups(membership: str, mounts: str) -> dict[str, Path]:
    """Folders by controller, with version 2 under "", given /proc/self/cgroup and /proc/self/mountinfo."""
    paths = {}
    for line in membership.splitlines():
        _, controllers, path = line.split(":", 2)
        paths.update(dict.fromkeys(controllers.split(","), Path(path)))
    folders = {}
    for line in mounts.splitlines():
        mount, _, filesystem = line.partition(" - ")
        root, mount_point = mount.split()[3:5]
        kind, *_, options = filesystem.split()
        for name in {"cgroup": options.split(","), "cgroup2": [""]}.get(kind, []):
            if name in paths and paths[name].is_relative_to(root) and ".." not in paths[name].parts:
                folders[name] = mount_point / paths[name].relative_to(root)
    return folders


def settings(version: int, memory_bytes: int, processes: int, cores: float) -> dict[str, int | str]:
    """Values by file, in the order in which they must be written."""
    quota = round(cores * _PERIOD_MICROSECONDS)
    if version == 2:
        memory: dict[str, int | str] = {"memory.max": memory_bytes, "memory.swap.max": 0}
        return {**memory, "pids.max": processes, "cpu.max": f"{quota} {_PERIOD_MICROSECONDS}"}
    memory = {"memory.limit_in_bytes": memory_bytes, "memory.memsw.limit_in_bytes": memory_bytes}
    return {**memory, "pids.max": processes, "cpu.cfs_quota_us": quota}


@dataclass(frozen=True)
class Cgroup:
    version: int
    folders: dict[str, Path]
    """By controller. Memory is always among them."""

    @property
    def entrances(self) -> list[Path]:
        """A process joins by writing 0 to each. `tasks` is quicker, as it takes no machine-wide lock."""
        return [
            path / ("tasks" if self.version == 1 else "cgroup.procs") for path in {*self.folders.values()}
        ]

    def child(self, memory_bytes: int, processes: int, cores: float) -> "Cgroup":
        name = leftovers.new_name()
        child = Cgroup(self.version, {controller: path / name for controller, path in self.folders.items()})
        try:
            for folder in {*child.folders.values()}:
                folder.mkdir()
                folder.chmod(0o755)
            for file, value in settings(self.version, memory_bytes, processes, cores).items():
                parent = child.folders.get(file.partition(".")[0])
                if parent and (parent / file).exists():
                    _set(parent / file, value)
        except OSError:
            child.remove()
            raise
        return child

    def remove(self) -> None:
        for folder in {*self.folders.values()}:
            _remove_when_empty(folder)

    def remove_abandoned_children(self) -> None:
        for folder in {*self.folders.values()}:
            for child in leftovers.abandoned(folder):
                _remove_when_empty(child)


def _set(file: Path, value: int | str) -> None:
    try:
        file.write_text(str(value))
    except OSError:
        if file.name != "cpu.cfs_quota_us":  # Version 1 refuses a quota above the parent's, which then holds.
            raise


def _remove_when_empty(folder: Path) -> None:
    for _ in range(500):
        with suppress(OSError):
            folder.rmdir()
        if not folder.exists():
            return
        time.sleep(0.01)


def _delegate(folder: Path) -> Cgroup | None:
    """Version 2 limits children only where no process lives, so a lone runner first steps into a leaf."""
    if folder.name == _RUNNER_LEAF:
        folder = folder.parent
    offered = [name for name in CONTROLLERS if name in (folder / "cgroup.controllers").read_text().split()]
    if "memory" not in offered or not os.access(folder, os.W_OK):
        return None
    if (folder / "cgroup.procs").read_text().split() == [str(os.getpid())]:
        (folder / _RUNNER_LEAF).mkdir(exist_ok=True)
        (folder / _RUNNER_LEAF / "cgroup.procs").write_text("0")
    (folder / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in offered))
    return Cgroup(2, dict.fromkeys(offered, folder))


def writable_cgroup() -> Cgroup | None:
    """The runner's own, if it may limit the memory of children."""
    try:
        own = own_cgroups(Path("/proc/self/cgroup").read_text(), Path("/proc/self/mountinfo").read_text())
        writable = {name: own[name] for name in CONTROLLERS if name in own and os.access(own[name], os.W_OK)}
        cgroup = Cgroup(1, writable) if "memory" in writable else _delegate(own[""])
        if cgroup:
            cgroup.child(1 << 30, 1, 1).remove()  # Permissions alone do not tell.
    except (OSError, KeyError):
        return None
    return cgroup
