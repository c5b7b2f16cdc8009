"""Files held in memory, as they travel between the store and a sandbox."""

import os
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct


class File(Struct, frozen=True, omit_defaults=True):
    data: bytes
    executable: bool = False

    @property
    def mode(self) -> int:
        return 0o755 if self.executable else 0o644


Files = Mapping[str, File]
"""Regular files by normalised POSIX path."""


class Part(Struct, frozen=True, array_like=True):
    """Names changes that are in the store, since they were too much to hold in memory."""

    digest: str
    in_session: bool
    """Whether it touches an actor's working folder."""


class FileChanges(Struct, frozen=True, omit_defaults=True):
    """What one tool call did to a sandbox's writable folders, by absolute path."""

    written: dict[str, File] = {}
    folders: list[str] = []
    links: dict[str, str] = {}
    """Only ever sent back to a sandbox, never followed."""
    removed: list[str] = []
    """Applied first. Removing a folder removes all below it."""
    complete: bool = True
    """False while the sandbox holds something that no snapshot can take."""
    appended: dict[str, bytes] = {}
    """Applied last, to files of earlier changes. Only a sandbox whose files are followed reports these."""
    parts: list[Part] = []
    """Applied in order, before all the rest."""


def write_file(path: Path, file: File) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(file.data)
    path.chmod(file.mode)


def cache_folder() -> Path:
    """For what can be made again."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "plasticity"
