"""Judges a candidate inventory, and hands reflection the means to reach the same verdict."""

import json
from collections.abc import Collection, Sequence
from importlib.resources import files as package_files
from itertools import islice
from string import Template

from plasticity.files import File, Files
from plasticity.inventory import validate_tracking as rules
from plasticity.inventory.contents import empty_inventory, without_caches
from plasticity.inventory.trial_load import SETTINGS_FILE
from plasticity.sandbox.interface import BoardCode

MAX_ERRORS = 30
MAX_ERROR_LENGTH = 400


def check_candidate(
    candidate: Files, parent: Files, game_ids: Collection[str], *, whole: bool = True
) -> list[str]:
    """Why `candidate` may not follow `parent`; empty if it may. `game_ids` are all training games so far."""
    found = rules.find_errors(_bytes(candidate), _bytes(parent), game_ids, whole=whole)
    errors = [error[:MAX_ERROR_LENGTH] for error in islice(found, MAX_ERRORS + 1)]
    if len(errors) > MAX_ERRORS:
        errors[MAX_ERRORS - 1 :] = ["There are more errors; validate_tracking.py lists them all."]
    return errors


def with_tracking(candidate: Files, parent: Files) -> Files:
    """Where tracking is optional: it is emptied if the method left it alone and it is no longer true."""
    empty = empty_inventory()
    untouched = all(candidate.get(path) in (None, parent[path]) for path in empty)
    filled = {**empty, **candidate}
    return {**filled, **empty} if untouched and check_candidate(filled, parent, (), whole=False) else filled


def protocol_files(parent: Files, game_ids: Collection[str]) -> Files:
    """What reflection finds in feedback/protocol/."""
    package = package_files("plasticity.inventory")
    schema = Template((package / "SCHEMA.md").read_text("utf-8")).substitute(vars(rules))
    return {
        "SCHEMA.md": File(schema.encode()),
        "validate_tracking.py": File((package / "validate_tracking.py").read_bytes(), executable=True),
        rules.GAME_IDS_FILE: File(json.dumps(sorted(game_ids), indent=2).encode() + b"\n"),
        **{f"{rules.PARENT_FOLDER}/{path}": file for path, file in parent.items()},
    }


def loader_files(board: BoardCode, position: Sequence[str], allow_imports: bool) -> Files:
    """With these among them, the validator loads the tools too."""
    settings = {"api_name": board.api_name, "submit_name": board.submit_name, "position": position}
    return {
        rules.LOADER_FILE: File((package_files("plasticity.inventory") / rules.LOADER_FILE).read_bytes()),
        SETTINGS_FILE: File(
            json.dumps(
                settings | {"modules": [*board.modules.items()], "allow_imports": allow_imports}
            ).encode()
        ),
    }


def _bytes(files: Files) -> rules.Contents:
    return {path: file.data for path, file in without_caches(files).items()}
