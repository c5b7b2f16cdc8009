"""Makes an inventory of files that a person supplies."""

import json
from itertools import islice
from pathlib import Path

from msgspec import to_builtins

from plasticity.files import File, Files
from plasticity.inventory import validate_tracking as rules
from plasticity.inventory.contents import without_caches
from plasticity.inventory.tracking import FailureMode, artifact_of
from plasticity.inventory.validation import check_candidate

_CLUTTER = {".git", ".DS_Store", "Thumbs.db", "desktop.ini", "__pycache__"}


def read_folder(folder: Path) -> Files:
    """`ValueError` says what is wrong. Links are refused, since one could lead to any file of the user's."""
    if not folder.is_dir():
        raise ValueError(f"{folder} is no folder")
    wanted = (path for path in folder.rglob("*") if _CLUTTER.isdisjoint(path.relative_to(folder).parts))
    paths = list(
        islice((path for path in wanted if path.is_symlink() or not path.is_dir()), rules.MAX_FILES + 1)
    )
    try:
        for path in paths:
            if path.is_symlink() or not path.is_file():
                raise ValueError(f"{path} is a link or a special file")
        if too_large := next(rules.size_errors([path.stat().st_size for path in paths]), None):
            raise ValueError(too_large)
        return {
            path.relative_to(folder).as_posix(): File(path.read_bytes(), bool(path.stat().st_mode & 0o100))
            for path in paths
        }
    except OSError as error:
        raise ValueError(f"{error.filename}: {error.strerror}") from None


def as_inventory(files: Files) -> Files:
    """Without tracking files, each file becomes an artifact. `ValueError` says what is wrong."""
    files = without_caches(files)
    if rules.ARTIFACTS.path not in files and rules.FAILURE_MODES.path not in files:
        files = {**files, **_tracking(sorted(files))}
    if errors := check_candidate(files, files, (), whole=False):
        raise ValueError(" ".join(errors[:5]))
    return files


def _tracking(paths: list[str]) -> Files:
    mode = FailureMode("FM-0001", "Plays without what was supplied.", "active", [])
    artifacts = [
        artifact_of(path, f"AR-{number:04d}", "Supplied at the start.", mode.id)
        for number, path in enumerate(paths, 1)
    ]
    return {
        schema.path: File(
            json.dumps({"schema_version": schema.version, schema.name: active}, indent=2).encode()
        )
        for schema, entries in ((rules.FAILURE_MODES, [mode]), (rules.ARTIFACTS, artifacts))
        for active in [to_builtins(entries)]
    }
