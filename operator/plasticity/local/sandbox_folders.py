"""The host's folders that local sandboxes are made from: the root, the coding agents, and each inventory."""

import fcntl
import os
import shutil
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path

from plasticity.errors import BadInput
from plasticity.files import Files, cache_folder, write_file
from plasticity.local import leftovers
from plasticity.sandbox import parcels, root
from plasticity.sandbox.agents import RELEASES

NOBODY = 65534
"""The host's user and group for the sandboxes of a runner that is root."""


def agents_folder() -> Path:
    return cache_folder() / "agents"


def find_agent(agent: str) -> Path:
    """Only the copy that was installed for sandboxes counts, never one from `PATH`."""
    if not (folder := agents_folder() / RELEASES[agent].folder).is_dir():
        raise BadInput(
            "AgentNotInstalled",
            f"The manifest needs {agent} {RELEASES[agent].version}. Run: plasticity install-agent {agent}",
        )
    return folder


def cached_root() -> Path:
    cache = cache_folder() / "roots"
    finished = cache / root.fingerprint()
    if finished.exists():
        return finished
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not finished.exists():
            unfinished = cache / "unfinished"
            shutil.rmtree(unfinished, ignore_errors=True)
            root.build(unfinished)
            unfinished.rename(finished)
    return finished


def _open_to_all(folder: Path) -> bool:
    return all(path.stat().st_mode & 0o001 for path in (folder, *folder.parents))


def _remove_if_maker(folder: Path, maker: int) -> None:
    if os.getpid() == maker:
        shutil.rmtree(folder, ignore_errors=True)


class SandboxFolders:
    """Its temporary folder goes when it does, or else when the next runner starts."""

    def __init__(self, agents: Sequence[str] = ()) -> None:
        installed = [find_agent(name).resolve() for name in agents]
        as_root = os.geteuid() == 0
        temporary = Path(tempfile.gettempdir()).resolve()
        if as_root and not _open_to_all(temporary):
            temporary = Path("/tmp")
        for folder in leftovers.abandoned(temporary):
            shutil.rmtree(folder, ignore_errors=True)
        self._scratch = temporary / leftovers.new_name()
        self._scratch.mkdir(0o700)
        weakref.finalize(self, _remove_if_maker, self._scratch, os.getpid())
        if as_root:
            os.chown(self._scratch, 0, NOBODY)
            self._scratch.chmod(0o710)
        self.root = self._within_reach(cached_root().resolve())
        self.agents = [self._within_reach(folder) for folder in installed]

    def _within_reach(self, folder: Path) -> Path:
        """Under root, bubblewrap runs as `NOBODY`, who cannot enter root's home."""
        if os.geteuid() != 0 or _open_to_all(folder):
            return folder
        # In Python its thousands of files would hold up the start of a run.
        link = ["-l"] if folder.stat().st_dev == self._scratch.stat().st_dev else []
        copy = subprocess.run(["cp", "-a", *link, folder, self._scratch], capture_output=True, check=False)
        if copy.returncode:
            raise OSError(copy.stderr.decode(errors="replace").partition("\n")[0])
        return self._scratch / folder.name

    def place_inventory(self, files: Files) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        for name, file in parcels.below(str(folder), files).items():
            write_file(Path(name), file)
        for below, _, _ in os.walk(folder):
            os.chmod(below, 0o755)
        return folder
