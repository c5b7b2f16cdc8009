"""Files held in memory, as they travel between the store and a sandbox."""

from collections.abc import Mapping

from msgspec import Struct


class File(Struct, frozen=True, omit_defaults=True):
    data: bytes
    executable: bool = False


Files = Mapping[str, File]
"""Regular files by normalised POSIX path."""


class FileChanges(Struct, frozen=True, omit_defaults=True):
    """What one tool call did to a sandbox's writable folders, by absolute path."""

    written: dict[str, File] = {}
    folders: list[str] = []
    links: dict[str, str] = {}
    """Only ever sent back to a sandbox, never followed."""
    removed: list[str] = []
    """Applied first. Removing a folder removes all below it."""
    complete: bool = True
    """False while the sandbox holds something that was too large to snapshot."""
    appended: dict[str, bytes] = {}
    """Applied last, to files of earlier changes. Only a sandbox whose files are followed reports these."""
