"""Makes problems of a file's rows, and gives each a split that neither the seed nor the other rows decide."""

import hashlib
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from plasticity.api.splits import Split
from plasticity.errors import BadInput
from plasticity.tasks.problems.checkers import ANSWER_CHARACTERS, Checker, plain
from plasticity.tasks.problems.final_answer import after_hashes, boxed
from plasticity.tasks.problems.rows import Fault, Row, column_name, read_rows

PROBLEM_COLUMNS = ("problem", "question")
ANSWER_COLUMNS = ("answer", "final_answer", "solution")
NAME_COLUMNS = ("unique_id", "id", "idx")
PROBLEM_CHARACTERS = 50_000
_SPLITS: dict[str, Split] = {"train": "train", "id": "id", "test": "id", "ood": "ood"}
_EITHER = re.compile(r"(\d+) or (\d+) \(both were accepted\)")
"""As the AIME's answer key has it."""


class Problem(NamedTuple):
    key: str
    """A hash, the same for two statements that differ only in case or spacing."""
    name: str
    split: Split
    statement: str
    answers: tuple[str, ...]
    """Any of these is right."""


def read_problems(
    path: Path, checker: type[Checker], problem_column: str | None, answer_column: str | None
) -> list[Problem]:
    """In the order of their keys. A problem that is repeated counts once."""
    asks = [column_name(problem_column)] if problem_column else PROBLEM_COLUMNS
    answers = [column_name(answer_column)] if answer_column else ANSWER_COLUMNS
    try:
        if not (rows := read_rows(path, asks)):
            raise Fault("it holds no problems")
        columns = _column(rows, asks, "problemColumn"), _column(rows, answers, "answerColumn")
        return _problems(rows, checker, *columns)
    except Fault as fault:
        raise BadInput("InvalidSpec", f"spec.environment.options.file: {path.absolute()}: {fault}.") from None


def _column(rows: Sequence[Row], names: Sequence[str], option: str) -> str:
    for name in names:
        if any(name in row.cells for row in rows):
            return name
    raise Fault(
        f"line {rows[0].line} has no {' or '.join(names)}. For a column of another name, set {option}"
    )


def _problems(rows: Sequence[Row], checker: type[Checker], asks: str, answers: str) -> list[Problem]:
    labels = {str(row.cells.get("split") or "").strip().casefold() for row in rows}
    # One label throughout only says which of its publisher's files this is.
    has_splits = len(labels) > 1 or bool(labels & {"id", "ood"})
    names = next((name for name in NAME_COLUMNS if _names_each(rows, name)), None)
    found: dict[str, tuple[int, Problem]] = {}
    for row in rows:
        statement = _text(row, asks)
        if len(statement) > PROBLEM_CHARACTERS:
            raise Fault(f"line {row.line} has a problem of over {PROBLEM_CHARACTERS:,} characters")
        key = hashlib.sha256(plain(statement).encode()).hexdigest()
        split: Split = _split(row) if has_splits else "id" if int(key, 16) % 2 else "train"
        name = _text(row, names) if names else f"problem-{key[:12]}"
        problem = Problem(key, name, split, statement, _answers(row, answers, checker))
        line, first = found.setdefault(key, (row.line, problem))
        if (first.split, first.answers) != (split, problem.answers):
            other = "in another split" if first.split != split else "with another answer"
            raise Fault(f"line {row.line} repeats the problem of line {line}, {other}")
    return sorted(problem for _, problem in found.values())


def _names_each(rows: Sequence[Row], column: str) -> bool:
    cells = (row.cells.get(column) for row in rows)
    names = {
        _clean(cell) for cell in cells if isinstance(cell, str) and cell.isprintable() and len(cell) <= 100
    }
    return len(names - {""}) == len(rows)


def _split(row: Row) -> Split:
    if split := _SPLITS.get(_text(row, "split").casefold()):
        return split
    raise Fault(f"line {row.line} needs a split that is one of {', '.join(_SPLITS)}")


def _answers(row: Row, column: str, checker: type[Checker]) -> tuple[str, ...]:
    cell = _text(row, column)
    is_worked = column == "solution" or ("\n" in cell and "\\" not in cell)
    answer = boxed(cell) or after_hashes(cell) or ("" if is_worked else cell)
    if not answer:
        raise Fault(f"line {row.line} has a worked {column} that marks no result with \\boxed{{}} or ####")
    if row.decimal_commas and re.fullmatch(r"-?[\d.]+,\d+", answer):
        raise Fault(f"line {row.line} has an answer whose comma may be a decimal one. Write it with a point")
    if checker.is_altered(answer):
        raise Fault(
            f"line {row.line} has an answer that a spreadsheet seems to have rounded, or turned into a date. "
            "Write it out again, in a column of text"
        )
    answers = either.groups() if (either := _EITHER.fullmatch(answer)) else (answer,)
    if not all(map(checker.accepts, answers)):
        raise Fault(
            f"line {row.line} has an answer that is not {checker.expects}, "
            f"in up to {ANSWER_CHARACTERS} characters"
        )
    return answers


def _clean(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ").strip()


def _text(row: Row, column: str) -> str:
    cell = row.cells.get(column)
    if not isinstance(cell, str) or not cell.strip():
        raise Fault(f"line {row.line} needs its {column}, as text or a number")
    if re.search("[\ud800-\udfff]", cell):
        raise Fault(f"line {row.line} has a damaged character in its {column}. Save the file as UTF-8")
    return _clean(cell)
