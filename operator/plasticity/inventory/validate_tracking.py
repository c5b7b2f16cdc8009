#!/usr/bin/env python3
"""Checks /workspace/inventory against the rules in SCHEMA.md. Takes no arguments and lists every error.

This same file judges the inventory when reflection ends. It needs only the standard library. If the structure
is sound, it goes on to load the tools in another process, as the actor's interpreter will have to.
"""

import json
import os
import posixpath
import re
import stat
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

MAX_FILES = 4096
MAX_BYTES = 64 << 20
MAX_TRACKING_BYTES = 2 << 20
MAX_PATH_BYTES = 512
MAX_DEPTH = 32

ROOT = "/workspace/inventory"
PARENT_FOLDER = "parent_inventory"
LOADER_FILE = "trial_load.py"
GAME_IDS_FILE = "training_game_ids.json"

LOAD_FAILED = "A tool failed to load in the actor's interpreter:"
LOAD_ERROR_CHARACTERS = 4000

Contents = Mapping[str, bytes]
Entries = dict[str, dict[str, Any]]
"""A tracking file's entries by id, each with its well-formed fields alone."""


class Rule(NamedTuple):
    wanted: str
    holds: Callable[[object], bool]


class Schema(NamedTuple):
    name: str
    fields: Mapping[str, Rule]

    @property
    def path(self) -> str:
        return f"tracking/{self.name}.json"

    @property
    def version(self) -> str:
        return f"{self.name}.v1"


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip()) and not re.search("[\ud800-\udfff]", value)


def _id(prefix: str) -> Rule:
    return Rule(
        f"an id such as {prefix}-0001",
        lambda value: isinstance(value, str) and bool(re.fullmatch(prefix + "-[0-9]{4,9}", value)),
    )


def _one_of(*choices: str) -> Rule:
    return Rule("one of " + ", ".join(choices), lambda value: value in choices)


_TEXT = Rule("a string of valid Unicode that is not blank", _is_text)
_TEXTS = Rule("a list of non-blank strings", lambda value: type(value) is list and all(map(_is_text, value)))

FAILURE_MODES = Schema(
    "failure_modes",
    {
        "id": _id("FM"),
        "description": _TEXT,
        "status": _one_of("active", "mitigated", "merged"),
        "trajectory_ids": _TEXTS,
    },
)
ARTIFACTS = Schema(
    "artifacts",
    {
        "id": _id("AR"),
        "description": _TEXT,
        "kind": _one_of("tool", "memory", "strategy", "instruction", "other"),
        "paths": _TEXTS,
        "entrypoints": _TEXTS,
        "failure_mode_ids": _TEXTS,
        "status": _one_of("active", "retired"),
    },
)


def is_cache(path: str) -> bool:
    return "__pycache__" in path.split("/")[:-1]


def is_safe_path(path: str) -> bool:
    if len(path) > MAX_PATH_BYTES or re.search("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", path):
        return False
    parts = path.encode().split(b"/")
    return (
        len(path.encode()) <= MAX_PATH_BYTES
        and len(parts) <= MAX_DEPTH
        and all(part not in (b"", b".", b"..") and len(part) <= 255 for part in parts)
    )


def relative(path: str) -> str:
    """A path as a tracking file may spell it, in the form that names an inventory's files."""
    return posixpath.normpath(path).removeprefix(ROOT + "/")


def split_entrypoint(entrypoint: str) -> tuple[str, str]:
    """The file, and the function or "" if it names none."""
    file, colon, function = entrypoint.rpartition(":")
    return (relative(file), function) if colon else (relative(entrypoint), "")


def names_a_file(entrypoint: str, files: Collection[str]) -> bool:
    """As `file.py:function`, as a script's path, or as a word of a command."""
    words = map(relative, (entrypoint, *entrypoint.split()))
    return split_entrypoint(entrypoint)[0] in files or any(word in files for word in words)


def entrypoint_names(files: Contents) -> dict[str, list[str]]:
    """What each Python file of a valid inventory must define. Of `Class.method`, that is the class."""
    names: dict[str, list[str]] = {}
    for artifact in parse(files[ARTIFACTS.path])[ARTIFACTS.name]:
        for file, function in map(split_entrypoint, artifact["entrypoints"]):
            if artifact["status"] == "active" and function and file.endswith(".py") and file in files:
                names.setdefault(f"{ROOT}/{file}", []).append(function.partition(".")[0])
    return names


def parse(data: bytes) -> Any:
    # No field is a number, and unlike `int`, `float` takes any count of digits.
    return json.loads(data.decode("utf-8-sig"), object_pairs_hook=_without_duplicates, parse_int=float)


def find_errors(
    files: Contents, parent: Contents, game_ids: Collection[str], *, whole: bool = True
) -> Iterator[str]:
    """Lazy. Unless tracking must be `whole`, it may leave out files and drop the parent's entries."""
    if too_large := list(size_errors([len(data) for data in files.values()])):
        yield from too_large
        return
    yield from path_errors(files)
    modes: Entries = {}
    artifacts: Entries = {}
    yield from _read_entries(files, FAILURE_MODES, modes)
    yield from _read_entries(files, ARTIFACTS, artifacts)
    old_modes, old_artifacts = _entries(parent, FAILURE_MODES), _entries(parent, ARTIFACTS)
    # Rules that rest on an unreadable file would only repeat that one fault many times over.
    modes_readable, artifacts_readable = _readable(files, FAILURE_MODES), _readable(files, ARTIFACTS)
    if modes_readable:
        for lost in sorted(old_modes.keys() - modes.keys()) if whole else ():
            yield f"{lost} was deleted. Keep it, with the status mitigated or merged if it no longer applies."
        yield from _mode_errors(modes, old_modes, game_ids)
        yield from _merge_errors(modes)
        yield from _reference_errors(artifacts, modes)
    if artifacts_readable:
        safe = set(filter(is_safe_path, files))
        yield from _transition_errors(artifacts, old_artifacts if whole else {})
        yield from _existence_errors(artifacts, safe)
        yield from _ownership_errors(artifacts, safe if whole else set())


def size_errors(sizes: Collection[int]) -> Iterator[str]:
    if len(sizes) > MAX_FILES:
        yield f"The inventory has {len(sizes)} files; the limit is {MAX_FILES}."
    if sum(sizes) > MAX_BYTES:
        yield f"The inventory has {sum(sizes)} bytes; the limit is {MAX_BYTES}."


def path_errors(paths: Collection[str]) -> Iterator[str]:
    for path in sorted(paths):
        if not is_safe_path(path):
            yield (
                f"{_quote(path)}: a path must be relative, valid UTF-8 without control characters, "
                f"and at most {MAX_PATH_BYTES} bytes and {MAX_DEPTH} levels long."
            )
        elif any(folder in paths for folder in _with_folders(path)[1:]):
            yield f"{_quote(path)} lies below something that is a file."


def _quote(text: str) -> str:
    return repr(text[:120]) + "..." * (len(text) > 120)


def _with_folders(path: str) -> list[str]:
    return [path] + [path[: slash.start()] for slash in re.finditer("/", path)]


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        repeated, _ = Counter(key for key, _ in pairs).most_common(1)[0]
        raise ValueError(f"the key {_quote(repeated)} appears twice in one object")
    return found


def _document(files: Contents, schema: Schema) -> dict[str, Any]:
    if schema.path not in files:
        raise ValueError("the file is missing")
    if len(files[schema.path]) > MAX_TRACKING_BYTES:
        raise ValueError(f"the file is larger than {MAX_TRACKING_BYTES} bytes")
    try:
        document = parse(files[schema.path])
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    except ValueError as error:
        raise ValueError(f"not valid JSON in UTF-8: {error}") from None
    if not isinstance(document, dict) or not isinstance(document.get(schema.name), list):
        raise ValueError(f'must be {{"schema_version": "{schema.version}", "{schema.name}": [...]}}')
    return document


def _readable(files: Contents, schema: Schema) -> bool:
    try:
        return bool(_document(files, schema))
    except ValueError:
        return False


def _read_entries(files: Contents, schema: Schema, entries: Entries) -> Iterator[str]:
    """Fills `entries`, and yields the faults in the file's shape."""
    try:
        document = _document(files, schema)
    except ValueError as error:
        yield f"{schema.path}: {error}."
        return
    items = document.pop(schema.name)
    yield from _field_errors(schema.path, document, {"schema_version": _one_of(schema.version)})
    for number, item in enumerate(items, 1):
        where = f"{schema.path}, entry {number}"
        if not isinstance(item, dict):
            yield f"{where}: must be an object."
            continue
        fields = dict(schema.fields)
        if schema is FAILURE_MODES and item.get("status") == "merged":
            fields["merged_into"] = fields["id"]
        sound = {name: item[name] for name, rule in fields.items() if rule.holds(item.get(name))}
        if "id" in sound:
            where += f" ({sound['id']})"
            if entries.setdefault(sound["id"], sound) is not sound:
                yield f"{where}: an earlier entry has this id."
        yield from _field_errors(where, item, fields)


def _entries(files: Contents, schema: Schema) -> Entries:
    entries: Entries = {}
    for _ in _read_entries(files, schema, entries):
        pass
    return entries


def _field_errors(where: str, item: dict[str, Any], fields: Mapping[str, Rule]) -> Iterator[str]:
    for name, rule in fields.items():
        if not rule.holds(item.get(name)):
            yield f"{where}: {name} {'must be' if name in item else 'is missing; it must be'} {rule.wanted}."
    for name in item:
        if name not in fields:
            yield f"{where}: remove the field {_quote(name)}, which is not allowed here."


def _mode_errors(modes: Entries, old_modes: Entries, game_ids: Collection[str]) -> Iterator[str]:
    # An inventory that came from another lineage cites that lineage's games.
    known = set(game_ids).union(*(mode.get("trajectory_ids", ()) for mode in old_modes.values()))
    for name, mode in modes.items():
        for game in mode.get("trajectory_ids", ()):
            if game not in known:
                yield f"{name}: {_quote(game)} is not the id of a training game; see {GAME_IDS_FILE}."


def _merge_errors(modes: Entries) -> Iterator[str]:
    targets = {name: mode["merged_into"] for name, mode in modes.items() if "merged_into" in mode}
    reached_from: dict[str, str] = {}
    for start, target in targets.items():
        if target not in modes:
            yield f"{start} is merged into {target}, which does not exist."
        at = start
        while at in targets and at not in reached_from:
            reached_from[at] = start
            at = targets[at]
        if reached_from.get(at) == start:
            yield f"{at}: merged_into leads back to {at}. Merges must end at an active or mitigated mode."


def _reference_errors(artifacts: Entries, modes: Entries) -> Iterator[str]:
    for name, artifact in artifacts.items():
        for mode in artifact.get("failure_mode_ids", ()):
            if mode not in modes:
                yield f"{name}: the failure mode {_quote(mode)} is not in {FAILURE_MODES.path}."


def _transition_errors(artifacts: Entries, old_artifacts: Entries) -> Iterator[str]:
    for name, old in old_artifacts.items():
        new = artifacts.get(name)
        if new is None:
            yield f"{name} was deleted. Keep it, with the status retired if it is no longer used."
        elif new.get("status") == "retired" and old.get("failure_mode_ids") and not _addresses_a_mode(new):
            yield f"{name} is retired, but must still list a failure mode that it addressed."


def _addresses_a_mode(artifact: dict[str, Any]) -> bool:
    return artifact.get("failure_mode_ids") != []  # A malformed field has its own error.


def _existence_errors(artifacts: Entries, files: set[str]) -> Iterator[str]:
    present = {place for path in files for place in _with_folders(path)}
    for name, artifact in artifacts.items():
        if artifact.get("status") != "active":
            continue
        for path in artifact.get("paths", ()):
            if relative(path) not in present:
                yield f"{name}: the path {_quote(path)} is no file, nor a folder with files, inside {ROOT}."
        for entrypoint in artifact.get("entrypoints", ()):
            file, function = split_entrypoint(entrypoint)
            if file in files:
                if file.endswith(".py") and function and not all(map(str.isidentifier, function.split("."))):
                    yield f"{name}: the entrypoint {_quote(entrypoint)} must read file.py:function."
            elif not names_a_file(entrypoint, files):
                yield f"{name}: the entrypoint {_quote(entrypoint)} names no file inside {ROOT}."


def _ownership_errors(artifacts: Entries, files: set[str]) -> Iterator[str]:
    owned: set[str] = set()
    unfit_owners: dict[str, str] = {}
    for name, artifact in artifacts.items():
        for path in map(relative, artifact.get("paths", ())):
            if artifact.get("status") == "retired":
                unfit_owners.setdefault(path, f"belongs to {name}, which is retired. Delete the file")
            elif _addresses_a_mode(artifact):
                owned.add(path)
            else:
                unfit_owners[path] = f"belongs to {name}, which must address at least one failure mode"
    for path in sorted(files):
        places = _with_folders(path)
        if not path.startswith("tracking/") and owned.isdisjoint(places):
            unowned = "belongs to no artifact. Add it to the paths of an active one, or delete it"
            yield f"{_quote(path)} {next(filter(None, map(unfit_owners.get, places)), unowned)}."


def _scan(root: Path) -> tuple[dict[str, bytes] | None, list[str]]:
    """A folder's files, or None if they cannot all be read, and what is there but may not be."""
    sizes: dict[str, int] = {}
    errors = []
    try:
        pending = [""]
        while pending:
            path = pending.pop()
            found = (root / path).lstat()
            if stat.S_ISDIR(found.st_mode):
                pending += [posixpath.join(path, name) for name in os.listdir(root / path)]
            elif not stat.S_ISREG(found.st_mode):
                errors.append(f"{_quote(path or ROOT)} is a link or a special file. Use regular files only.")
            elif not is_cache(path):
                sizes[path] = found.st_size
        if too_large := list(size_errors(sizes.values())):
            return None, errors + too_large
        return {path: (root / path).read_bytes() for path in sizes}, errors
    except OSError as error:
        return None, [*errors, f"{_quote(str(error.filename))} cannot be read: {error.strerror}."]


def _load_errors(loader: Path, files: Contents) -> list[str]:
    """There is no loader where the actor has no interpreter."""
    if not (loader.exists() and (names := entrypoint_names(files))):
        return []
    done = subprocess.run(
        [sys.executable, "-S", loader], input=json.dumps(names).encode(), stdout=subprocess.PIPE, check=False
    )
    said = done.stdout.decode(errors="replace").strip()[-LOAD_ERROR_CHARACTERS:]
    return [f"{LOAD_FAILED}\n{said}"] if done.returncode else []


def main() -> int:
    protocol = Path(__file__).resolve().parent
    files, errors = _scan(protocol.parent.parent / "inventory")
    if files is not None:
        paths = (FAILURE_MODES.path, ARTIFACTS.path)
        parent = {path: (protocol / PARENT_FOLDER / path).read_bytes() for path in paths}
        errors += find_errors(files, parent, json.loads((protocol / GAME_IDS_FILE).read_bytes()))
        errors = errors or _load_errors(protocol / LOADER_FILE, files)
    for error in errors:
        print("ERROR:", error)
    print(f"The inventory is invalid: {len(errors)} error(s)." if errors else "The inventory is valid.")
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
