import json
import os
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.files import File
from plasticity.inventory.contents import empty_inventory
from plasticity.inventory.tracking import read_artifacts, read_failure_modes, smoke_programs
from plasticity.inventory.validate_tracking import MAX_BYTES, MAX_FILES
from plasticity.inventory.validation import MAX_ERROR_LENGTH, MAX_ERRORS, check_candidate, protocol_files
from tests.inventory.samples import ARTIFACTS, GAMES, MODES, artifact, inventory, merged, mode, write

PARENT = inventory()
GONE = {"tools/search.py": None}
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def with_artifact(files=None, **changes):
    return inventory(artifacts=[artifact(**changes)], files=files)


ALLOWED = {
    "unchanged": PARENT,
    "mitigated, citing no game": inventory([mode(status="mitigated", trajectory_ids=[])]),
    "a chain of merges": inventory([merged(1, 2), merged(2, 3), mode(id="FM-0003"), merged(4, 1)]),
    "retired": with_artifact(GONE, status="retired"),
    "a file handed on": inventory(artifacts=[artifact(status="retired"), artifact(id="AR-0002")]),
    "a shared file": inventory(artifacts=[artifact(), artifact(id="AR-0002", failure_mode_ids=[])]),
    "a folder": with_artifact({"tools/deep/é b.md": b""}, paths=["./tools/"]),
    "an absolute path": with_artifact(paths=["/workspace/inventory/tools/search.py"]),
    "scripts": with_artifact(entrypoints=["tools/search.py", "python3 tools/search.py --depth 3"]),
    "caches": inventory(files={"tools/__pycache__/search.pyc": b"\xff"}),
    "broken Python": inventory(files={"tools/search.py": b"def ("}),
    "a byte-order mark": inventory(files={MODES: b"\xef\xbb\xbf" + PARENT[MODES].data}),
}
REJECTED = {
    "FM-0001 was deleted": inventory([mode(id="FM-0002")], [artifact(failure_mode_ids=["FM-0002"])]),
    "AR-0001 was deleted": with_artifact(id="AR-0002"),
    "an earlier entry has this id": inventory([mode(), mode()]),
    "id must be an id such as FM-0001": inventory([mode(), mode(id="FM-0002\n")]),
    "entry 2: must be an object": inventory([mode(), 7]),
    "description must be": inventory([mode(description="\ud800")]),
    "kind must be one of": with_artifact(kind=["tool"]),
    "remove the field 'merged_into'": inventory([mode(merged_into="FM-0002")]),
    "merged_into is missing": inventory([mode(status="merged")]),
    "FM-0009, which does not exist": inventory([merged(1, 9)]),
    "leads back to FM-0001": inventory([merged(1, 1)]),
    "leads back to FM-0002": inventory([merged(1, 2), merged(2, 3), merged(3, 2)]),
    "not the id of a training game": inventory([mode(trajectory_ids=["checkpoint_000_id_000"])]),
    "'FM-0007' is not in": with_artifact(failure_mode_ids=["FM-0007"]),
    "must address at least one": with_artifact(failure_mode_ids=[]),
    "must still list a failure mode": with_artifact(GONE, status="retired", failure_mode_ids=[]),
    "which is retired": with_artifact(status="retired"),
    "'tools2/x' belongs to no artifact": with_artifact({"tools2/x": b""}, paths=["tools"]),
    "'../feedback' is no file": with_artifact(paths=["tools", "../feedback"]),
    "names no file": with_artifact(entrypoints=["tools/absent.py:f"]),
    "must read file.py:function": with_artifact(entrypoints=["tools/search.py:f'); exit('"]),
    "the file is missing": inventory(files={MODES: None}),
    "schema_version must be": inventory(files={MODES: PARENT[MODES].data.replace(b".v1", b".v2")}),
    "appears twice": inventory(files={MODES: b'{"failure_modes": [], "failure_modes": []}'}),
    "nested too deeply": inventory(files={ARTIFACTS: b"[" * 500_000}),
    'must be {"schema_version"': inventory(files={ARTIFACTS: b"9" * 500_000}),
    "not valid JSON in UTF-8": inventory(files={ARTIFACTS: b'"\xff"'}),
    "a path must be": inventory(files={"tools/\udcff\n": b""}),
    "below something that is a file": with_artifact({"tools/search.py/x": b""}),
    "bytes; the limit": inventory(files={"tools/search.py": bytes(MAX_BYTES)}),
    "files; the limit": inventory(files={f"tools/{n}": b"" for n in range(MAX_FILES)}),
}


@pytest.mark.parametrize("case", ALLOWED)
def test_what_the_protocol_allows_is_accepted(case):
    assert check_candidate(ALLOWED[case], PARENT, GAMES) == []


@pytest.mark.parametrize("message", REJECTED)
def test_one_fault_gives_one_error(message):
    (error,) = check_candidate(REJECTED[message], PARENT, GAMES)
    assert message in error


def test_an_unchanged_inventory_is_valid_with_no_known_game():
    assert check_candidate(empty_inventory(), empty_inventory(), []) == []
    assert check_candidate(PARENT, PARENT, []) == []


def test_errors_are_bounded():
    errors = check_candidate(inventory([mode(trajectory_ids=["\U000e0001" * 999] * 99)]), PARENT, GAMES)
    assert len(errors) == MAX_ERRORS
    assert max(map(len, errors)) <= MAX_ERROR_LENGTH


def test_the_examples_in_the_schema_are_valid():
    schema = protocol_files(PARENT, GAMES)["SCHEMA.md"].data
    modes, artifacts = re.findall(rb"```json(.*?)```", schema, re.DOTALL)
    candidate = {MODES: File(modes), ARTIFACTS: File(artifacts), "tools/example.py": File(b"")}
    assert check_candidate(candidate, empty_inventory(), GAMES) == []


def run_script(workspace):
    write(workspace / "feedback/protocol", protocol_files(PARENT, GAMES))
    script = workspace / "feedback/protocol/validate_tracking.py"
    assert os.access(script, os.X_OK)
    done = subprocess.run([sys.executable, "-I", "-S", script], capture_output=True, text=True, timeout=300)
    assert done.stderr == ""
    return done.returncode, re.findall("^ERROR: (.*)", done.stdout, re.MULTILINE)


@pytest.mark.parametrize(
    "candidate",
    [ALLOWED["caches"], REJECTED["a path must be"], REJECTED["bytes; the limit"], inventory([], [])],
)
def test_the_script_reaches_the_same_verdict(tmp_path, candidate):
    write(tmp_path / "inventory", candidate)
    errors = check_candidate(candidate, PARENT, GAMES)
    assert run_script(tmp_path) == (int(bool(errors)), errors)


def test_the_script_lists_links_and_pipes_without_opening_them(tmp_path):
    write(tmp_path / "inventory", inventory(files={"stray": b""}))
    os.mkfifo(tmp_path / "inventory/pipe")
    (tmp_path / "inventory/loop").symlink_to(".")
    status, errors = run_script(tmp_path)
    assert (status, sorted(error.split()[0] for error in errors)) == (1, ["'loop'", "'pipe'", "'stray'"])


@seeded
@given(st.lists(st.none() | st.integers(1, 6), min_size=6, max_size=6))
def test_merges_are_valid_exactly_when_every_chain_ends(targets):
    modes = [merged(n, into) if into else mode(id=f"FM-{n:04}") for n, into in enumerate(targets, 1)]
    chains = set(range(1, 7))
    for _ in targets:
        chains = {targets[at - 1] for at in chains} - {None}
    assert bool(check_candidate(inventory(modes), PARENT, GAMES)) == bool(chains)


words = st.text(st.characters(exclude_categories=())) | st.sampled_from(
    ["merged", "retired", "FM-0001", "AR-0002", "tools", "tools/search.py:", "..", "/", ":"]
)
values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=5,
)
edits = st.dictionaries(st.sampled_from([*mode(), *artifact(), "merged_into"]), values, max_size=1)


@seeded
@given(edits, edits, st.dictionaries(words | st.just(MODES), st.binary(), max_size=1))
def test_any_candidate_is_either_explained_or_readable(mode_edits, artifact_edits, files):
    candidate = inventory([mode(**mode_edits)], [artifact(**artifact_edits)], files)
    if errors := check_candidate(candidate, PARENT, GAMES):
        assert all(error.isprintable() for error in errors)
        return
    assert check_candidate(candidate, candidate, []) == []
    assert read_failure_modes(candidate)[0].id == "FM-0001"
    assert (
        read_artifacts(candidate)[0].paths == json.loads(candidate[ARTIFACTS].data)["artifacts"][0]["paths"]
    )
    assert len(smoke_programs(candidate)) <= 1
