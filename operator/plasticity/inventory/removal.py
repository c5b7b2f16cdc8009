"""Takes artifacts out of an inventory, as if they had never been written."""

import json
from collections.abc import Collection

from msgspec import to_builtins
from msgspec.structs import replace

from plasticity.files import File, Files
from plasticity.inventory.tracking import Artifact, listed_artifacts, read_artifacts
from plasticity.inventory.validate_tracking import ARTIFACTS, names_a_file


def files_by_artifact(files: Files) -> dict[str, set[str]]:
    """Of the active artifacts."""
    kept = [path for path in files if not path.startswith("tracking/")]
    return {
        artifact.id: set(artifact.among(kept))
        for artifact in read_artifacts(files)
        if artifact.status == "active" and artifact.paths
    }


def removable_with(files: Files, artifact: str) -> list[str]:
    """The artifact alone if it has a file of its own; else with those that share its files."""
    owned = files_by_artifact(files)
    sharing = [other for other in owned if other != artifact and owned[other] & owned[artifact]]
    has_its_own = owned[artifact].difference(*(owned[other] for other in sharing))
    return [artifact] if has_its_own else sorted([artifact, *sharing])


def without(files: Files, removed: Collection[str]) -> Files:
    """A file that a remaining artifact also owns stays. `ValueError` names an id that cannot be removed."""
    owned = files_by_artifact(files)
    staying = {path for artifact, paths in owned.items() if artifact not in removed for path in paths}
    for artifact in removed:
        if artifact not in owned:
            raise ValueError(
                f"there is no active artifact {artifact}. There are: {', '.join(owned) or 'none'}"
            )
        if owned[artifact] <= staying:
            together = ", ".join(removable_with(files, artifact))
            raise ValueError(f"{artifact} has no file of its own. Remove these together: {together}")
    if not removed:
        return files
    gone = {path for artifact in removed for path in owned[artifact]} - staying
    remaining = {path: file for path, file in files.items() if path not in gone}
    listed = [
        _within(artifact, remaining) for artifact in listed_artifacts(files) if artifact.id not in removed
    ]
    tracking = {"schema_version": ARTIFACTS.version, ARTIFACTS.name: to_builtins(listed)}
    return remaining | {ARTIFACTS.path: File(json.dumps(tracking, indent=2).encode() + b"\n")}


def _within(artifact: Artifact, files: Files) -> Artifact:
    """An entrypoint may lie in another artifact's file, and one that is left dangling fails validation."""
    if artifact.status != "active":
        return artifact
    return replace(artifact, entrypoints=[each for each in artifact.entrypoints if names_a_file(each, files)])
