"""Inventories to test with."""

import json

from plasticity.files import File

GAMES = ["checkpoint_000_train_000", "checkpoint_001_train_003"]
MODES, ARTIFACTS = "tracking/failure_modes.json", "tracking/artifacts.json"


def mode(**changes):
    return {"id": "FM-0001", "description": "Blunders", "status": "active", "trajectory_ids": GAMES} | changes


def merged(number, into):
    return mode(id=f"FM-{number:04}", status="merged", merged_into=f"FM-{into:04}")


def artifact(**changes):
    return {
        "id": "AR-0001",
        "description": "Searches",
        "kind": "tool",
        "paths": ["tools/search.py"],
        "entrypoints": ["tools/search.py:choose_move"],
        "failure_mode_ids": ["FM-0001"],
        "status": "active",
    } | changes


def inventory(modes=None, artifacts=None, files=None):
    """Valid by default. `files` adds or replaces files, and removes those that it maps to None."""
    modes = [mode()] if modes is None else modes
    artifacts = [artifact()] if artifacts is None else artifacts
    contents = {
        MODES: json.dumps({"schema_version": "failure_modes.v1", "failure_modes": modes}).encode(),
        ARTIFACTS: json.dumps({"schema_version": "artifacts.v1", "artifacts": artifacts}).encode(),
        "tools/search.py": b"def choose_move(): pass\n",
    } | (files or {})
    return {path: File(data) for path, data in contents.items() if data is not None}


def write(folder, files):
    for path, file in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(file.data)
        (folder / path).chmod(0o755 if file.executable else 0o644)
