"""What a valid inventory's tracking files say."""

import hashlib
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct, convert

from plasticity.files import Files
from plasticity.inventory.trial_load import programs
from plasticity.inventory.validate_tracking import ARTIFACTS, FAILURE_MODES, entrypoint_names, parse, relative


class FailureMode(Struct, frozen=True, omit_defaults=True):
    id: str
    description: str
    status: Literal["active", "mitigated", "merged"]
    trajectory_ids: list[str]
    merged_into: str | None = None


class Artifact(Struct, frozen=True):
    id: str
    description: str
    kind: Literal["tool", "memory", "strategy", "instruction", "other"]
    paths: list[str]
    """As the model spelled them; `validate_tracking.relative` gives the file or folder."""
    entrypoints: list[str]
    failure_mode_ids: list[str]
    status: Literal["active", "retired"]

    def among(self, files: Iterable[str]) -> list[str]:
        """Those of these that are its own. A path in tracking may name a folder."""
        places = tuple(f"{relative(path)}/" for path in self.paths)
        return [path for path in files if f"{path}/".startswith(places)]


def read_failure_modes(files: Files) -> list[FailureMode]:
    return convert(parse(files[FAILURE_MODES.path].data)[FAILURE_MODES.name], list[FailureMode])


def listed_artifacts(files: Files) -> list[Artifact]:
    return convert(parse(files[ARTIFACTS.path].data)[ARTIFACTS.name], list[Artifact])


def read_artifacts(files: Files) -> list[Artifact]:
    """A file that tracking leaves out is an artifact of its own, whose id follows from its path."""
    listed = listed_artifacts(files)
    active = (artifact for artifact in listed if artifact.status == "active")
    owned = ("tracking/", *(f"{relative(path)}/" for artifact in active for path in artifact.paths))
    return listed + [
        artifact_of(path, f"AR-{int(hashlib.sha256(path.encode()).hexdigest(), 16) % 10**12:012d}", path)
        for path in sorted(files)
        if not f"{path}/".startswith(owned)
    ]


def artifact_of(path: str, artifact_id: str, description: str, *modes: str) -> Artifact:
    entrypoints = [path] if path.endswith(".py") else []
    kind: Literal["tool", "instruction"] = "tool" if entrypoints else "instruction"
    return Artifact(artifact_id, description, kind, [path], entrypoints, list(modes), "active")


def smoke_programs(files: Files) -> list[str]:
    """Code for the actor's interpreter: one program for each Python file that has an active entrypoint."""
    return list(programs(entrypoint_names({path: file.data for path, file in files.items()})))
