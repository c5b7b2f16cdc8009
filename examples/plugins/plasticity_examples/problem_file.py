"""Reads problems from JSON Lines. No message quotes the file, since it holds the answers."""

import hashlib
import io
import json
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from plasticity.api.splits import SPLITS, Split
from plasticity.errors import BadInput
from plasticity_examples.checkers import ANSWER_CHARACTERS, Checker, plain

MOST_BYTES = 64 << 20
MOST_PROBLEMS = 10_000
PROBLEM_CHARACTERS = 20_000
FIELDS = ("split", "problem", "answer")


class Problem(NamedTuple):
    statement: str
    answer: str

    @property
    def name(self) -> str:
        """The same for two statements that differ only in case or spacing."""
        return f"problem-{hashlib.sha256(plain(self.statement).encode()).hexdigest()[:12]}"


class _Fault(Exception):
    """What is wrong, without the file's name."""


def read_problems(path: Path, checker: Checker) -> dict[Split, list[Problem]]:
    try:
        return _by_split(path, checker)
    except _Fault as fault:
        raise BadInput("InvalidSpec", f"spec.environment.options.file: {path.absolute()}: {fault}.") from None


def _by_split(path: Path, checker: Checker) -> dict[Split, list[Problem]]:
    splits: dict[Split, list[Problem]] = {split: [] for split in SPLITS}
    first_lines: dict[str, int] = {}
    for number, line in _lines(path):
        try:
            split, problem = _problem(line, checker)
            if (first := first_lines.setdefault(problem.name, number)) != number:
                raise _Fault(f"repeats the problem of line {first}")
            if len(splits[split]) == MOST_PROBLEMS:
                raise _Fault(f"is past the {MOST_PROBLEMS:,} problems that a split may have")
        except _Fault as fault:
            raise _Fault(f"line {number} {fault}") from None
        splits[split].append(problem)
    if not first_lines:
        raise _Fault("it holds no problems")
    return splits


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        if not path.is_file():
            raise _Fault("there is no such file")
        if path.stat().st_size > MOST_BYTES:
            raise _Fault(f"it is over {MOST_BYTES >> 20} MiB")
        data = path.read_bytes()
    except OSError as error:
        raise _Fault(f"it cannot be read: {error.strerror}") from None
    text = io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data), errors="replace")
    return ((number, line) for number, line in enumerate(text, 1) if line.strip())


def _problem(line: str, checker: Checker) -> tuple[Split, Problem]:
    if "\N{REPLACEMENT CHARACTER}" in line:
        raise _Fault("has a damaged character. Save the file as UTF-8")
    try:
        # Numbers stay as they were written, so that no digit of an answer is rounded away.
        row = json.loads(line, parse_int=str, parse_float=str, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise _Fault(f"is not JSON at column {error.colno}. Each line must be one whole object") from None
    except RecursionError:
        raise _Fault("is nested too deeply") from None
    if not isinstance(row, dict):
        raise _Fault(f"must be an object with {', '.join(FIELDS)}")
    split, statement, answer = (_text(row, field) for field in FIELDS)
    if split not in SPLITS:
        raise _Fault(f"needs a split that is one of {', '.join(SPLITS)}")
    if len(statement) > PROBLEM_CHARACTERS or len(answer) > ANSWER_CHARACTERS:
        raise _Fault(
            f"has a problem over {PROBLEM_CHARACTERS:,} characters or an answer over {ANSWER_CHARACTERS}"
        )
    if checker.read(answer) is None:
        raise _Fault(f"has an answer that is not {checker.expects}")
    return split, Problem(statement, answer)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(row := dict(pairs)) < len(pairs):
        raise _Fault("gives a field twice")
    return row


def _text(row: dict[str, Any], field: str) -> str:
    value = row.get(field)
    if not isinstance(value, str) or not value.strip():
        raise _Fault(f'needs "{field}", as text or a number')
    if value.encode(errors="replace").decode() != value:
        raise _Fault(f'has half of a character in "{field}"')
    return unicodedata.normalize("NFC", value).replace("\N{NO-BREAK SPACE}", " ").strip()
