"""What each checkpoint's inventory holds, and what changed in it."""

import re
from collections.abc import Iterable, Sequence, Set
from pathlib import PurePosixPath

from plasticity.excerpts import fair_length, shortened
from plasticity.files import Files
from plasticity.inventory.difference import unified_diff
from plasticity.inventory.tracking import Artifact, FailureMode, read_artifacts, read_failure_modes
from plasticity.results.report.evidence import Evidence
from plasticity.results.tables import Row

MOST_FILES = 100
"""Shown of one checkpoint's changes."""
MOST_ENTRIES = 20
"""Artifacts shown beside a file, and the newest failure modes beside an artifact and games beside a mode."""

_TEST_FILE = re.compile(r"(^|/)(tests?/|test_[^/]*$|conftest\.py$)|_test\.py$")
_TEST_FUNCTION = re.compile(rb"^[ \t]*(?:async )?def test", re.MULTILINE)
_BEFORE_PROGRAM = re.compile(
    r"(\S*/)?(python3?|bash|sh|env|exec|time|timeout|nohup|if|then|else|while|do)|-\S*|\d+[smh]?|\w+=\S*"
)
_INSTRUCTION_FILES = ("CLAUDE.md", "AGENTS.md")


def library_row(files: Files) -> Row:
    """The library's side of the paper's Table 3."""
    python = {path: file.data for path, file in files.items() if path.endswith(".py")}
    tools = [data for path, data in python.items() if not _TEST_FILE.search(path)]
    instructions = [files[path].data for path in _INSTRUCTION_FILES if path in files]
    return {
        "artifacts": sum(artifact.status == "active" for artifact in read_artifacts(files)),
        "tool_files": len(tools),
        "tool_lines": _lines(tools),
        "tests": sum(len(_TEST_FUNCTION.findall(data)) for data in python.values()),
        "instruction_lines": _lines(instructions),
    }


def tool_names(files: Files) -> set[str]:
    programs = (path for path, file in files.items() if file.executable or path.endswith((".py", ".sh")))
    return {PurePosixPath(path).name for path in programs if not _TEST_FILE.search(path)}


def runs_tool(command: str, tools: Set[str]) -> bool:
    """By its text alone: one of the tools stands where a program does, perhaps after an interpreter."""
    if not any(tool in command for tool in tools):
        return False
    for simple in re.split(r"[;&|(`\n]", command):
        program = next((word for word in simple.split() if not _BEFORE_PROGRAM.fullmatch(word)), "")
        if program.strip("'\")").rpartition("/")[2] in tools:
            return True
    return False


def changes(before: Files, after: Files, room: int, evidence: Evidence) -> Row:
    """Each changed file's diff, with the artifacts that hold it and the failure modes that they address."""
    paths = [path for path in before.keys() | after.keys() if before.get(path) != after.get(path)]
    paths.sort(key=lambda path: (path.startswith("tracking/"), path))
    diffs = {path: unified_diff(_only(before, path), _only(after, path)) for path in paths[:MOST_FILES]}
    artifacts = read_artifacts(after)
    holders = {path: [each for each in artifacts if each.among([path])][:MOST_ENTRIES] for path in diffs}
    shown = {artifact.id: artifact for each in holders.values() for artifact in each}
    addressed = {name for artifact in shown.values() for name in artifact.failure_mode_ids[-MOST_ENTRIES:]}
    modes = {mode.id: mode for mode in read_failure_modes(after) if mode.id in addressed}
    descriptions = [*(each.description for each in shown.values()), *(m.description for m in modes.values())]
    length = fair_length([len(text) for text in [*diffs.values(), *descriptions]], room)
    return {
        "changed": len(paths),
        "files": [
            {"path": path, "diff": shortened(diff, length), "artifacts": [each.id for each in holders[path]]}
            for path, diff in diffs.items()
        ],
        "artifacts": {name: _entry(each, each.failure_mode_ids, length) for name, each in shown.items()},
        "failure_modes": {name: _entry(each, evidence[name], length) for name, each in modes.items()},
    }


def _entry(tracked: Artifact | FailureMode, links: Sequence[object], length: int) -> Row:
    return {
        "description": shortened(tracked.description, length),
        "status": tracked.status,
        "links": links[-MOST_ENTRIES:],
        "more_links": len(links[MOST_ENTRIES:]),
    }


def _only(files: Files, path: str) -> Files:
    return {path: files[path]} if path in files else {}


def _lines(contents: Iterable[bytes]) -> int:
    return sum(len(data.splitlines()) for data in contents)
