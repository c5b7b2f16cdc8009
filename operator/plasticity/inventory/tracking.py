"""What a valid inventory's tracking files say."""

from typing import Literal

from msgspec import Struct, convert

from plasticity.files import Files
from plasticity.inventory.validate_tracking import ARTIFACTS, FAILURE_MODES, ROOT, parse, split_entrypoint

LOADED = "LOADED"
"""The last line that a smoke program prints when it succeeds."""

# The defaults are bound before the load, because the file may reuse any of these names.
_SMOKE_PROGRAM = """\
def _smoke_test(path, names, repeated, load=load_python, scope=globals(), say=print):
    stale = {{name: scope[name] for name in repeated if name in scope}}
    load(path)
    for name in names:
        if name not in scope or (name in stale and scope[name] is stale[name]):
            raise NameError(path + " does not define the entrypoint " + name)
    say({last_line!a})
_smoke_test({path!a}, {names!a}, {repeated!a})
"""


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


def read_failure_modes(files: Files) -> list[FailureMode]:
    return convert(parse(files[FAILURE_MODES.path].data)[FAILURE_MODES.name], list[FailureMode])


def read_artifacts(files: Files) -> list[Artifact]:
    return convert(parse(files[ARTIFACTS.path].data)[ARTIFACTS.name], list[Artifact])


def smoke_programs(files: Files) -> list[str]:
    """Code for the actor's interpreter: one program for each Python file that has an active entrypoint.

    Run them in order in one interpreter, since a file may build on an earlier one. A function that an
    earlier file offered does not count for a later one. Of `Class.method`, only the class is looked for.
    """
    names_by_file: dict[str, set[str]] = {}
    for artifact in read_artifacts(files):
        for file, function in map(split_entrypoint, artifact.entrypoints):
            if artifact.status == "active" and function and file.endswith(".py") and file in files:
                names_by_file.setdefault(file, set()).add(function.partition(".")[0])
    programs = []
    earlier: set[str] = set()
    for file, names in names_by_file.items():
        programs.append(
            _SMOKE_PROGRAM.format(
                path=f"{ROOT}/{file}",
                names=sorted(names),
                repeated=sorted(names & earlier),
                last_line="\n" + LOADED,  # The file's own output may not have ended its line.
            )
        )
        earlier |= names
    return programs
