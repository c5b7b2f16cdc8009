"""What changed between two inventories, in the form that `git diff` prints and `git apply` reads."""

import difflib
import io
from collections.abc import Iterator

from plasticity.files import File, Files

_MAX_MATCHED_LINES = 10_000
"""Matching lines takes quadratic time, so a longer file is shown as replaced whole."""


def unified_diff(before: Files, after: Files) -> str:
    """Empty if nothing changed. The text is the model's, control characters included."""
    return "".join(
        line
        for path in sorted(before.keys() | after.keys())
        if before.get(path) != after.get(path)
        for line in _file_diff(path, before.get(path), after.get(path))
    )


def _file_diff(path: str, old: File | None, new: File | None) -> Iterator[str]:
    yield f"diff --git a/{path} b/{path}\n"
    if old is None or new is None:
        yield f"{'new' if new else 'deleted'} file mode {_mode(old or new)}\n"
    elif old.executable != new.executable:
        yield f"old mode {_mode(old)}\nnew mode {_mode(new)}\n"
    old_data, new_data = old.data if old else b"", new.data if new else b""
    if old_data == new_data:
        return
    old_name, new_name = f"a/{path}" if old else "/dev/null", f"b/{path}" if new else "/dev/null"
    old_lines, new_lines = _lines(old_data), _lines(new_data)
    if old_lines is None or new_lines is None:
        yield f"Binary files {old_name} and {new_name} differ\n"
        return
    yield f"--- {old_name}\n+++ {new_name}\n"
    for line in _hunks(old_lines, new_lines):
        yield line if line.endswith("\n") else line + "\n\\ No newline at end of file\n"


def _hunks(old: list[str], new: list[str]) -> list[str]:
    if max(len(old), len(new)) <= _MAX_MATCHED_LINES:
        return list(difflib.unified_diff(old, new))[2:]
    header = f"@@ -{min(len(old), 1)},{len(old)} +{min(len(new), 1)},{len(new)} @@\n"
    return [header, *("-" + line for line in old), *("+" + line for line in new)]


def _lines(data: bytes) -> list[str] | None:
    try:
        return None if b"\0" in data else io.StringIO(data.decode(), newline="\n").readlines()
    except UnicodeDecodeError:
        return None


def _mode(file: File | None) -> str:
    return "100755" if file and file.executable else "100644"
