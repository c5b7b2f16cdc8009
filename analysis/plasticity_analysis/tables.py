"""Reads rows from whatever holds them, and remembers where each came from."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from plasticity_analysis.errors import AnalysisError

MAX_ROWS = 200_000
MAX_NUMBER = 1e15
SPLITS = ("train", "id", "ood")


class Frame(Protocol):
    """A pandas DataFrame."""

    def iterrows(self) -> Iterable[tuple[Any, Any]]: ...
    def to_dict(self, *args: Any, **kwargs: Any) -> Any: ...


Table = Iterable[Mapping[str, Any]] | Frame


class Line(dict[str, Any]):
    """A row that knows its line in a file."""

    number: int


def column_name(heading: object) -> str:
    return re.sub(r"[\W_]+", "_", str(heading).casefold()).strip("_")


@dataclass(frozen=True)
class Row:
    place: str
    cells: Mapping[str, Any]

    def fault(self, problem: str) -> AnalysisError:
        return AnalysisError(f"{self.place}: {problem}")

    def text(self, column: str) -> str:
        """Empty where the cell is missing in any of Python's or pandas' ways."""
        text = str(value := self.cells.get(column))
        return "" if text in ("None", "nan", "<NA>") and not isinstance(value, str) else text.strip()

    @property
    def ungraded(self) -> bool:
        """Of a game: its grader gave no score."""
        return "score" in self.cells and not self.text("score")

    def required(self, column: str) -> str:
        if column not in self.cells:
            raise self.fault(f"there is no {column} column, only {', '.join(self.cells):.200}")
        if not (text := self.text(column)):
            raise self.fault(f"{column} is empty or NaN")
        return text

    def split(self, *others: str) -> str:
        """A row of an unknown split is an error, since passing it over would change a curve unseen."""
        if (split := self.required("split").casefold()) not in (*SPLITS, *others):
            raise self.fault(f"split is {self.text('split')!r:.40}, not train, id or ood")
        return split

    def number(self, column: str, low: float = 0, high: float = MAX_NUMBER) -> float:
        text = self.required(column)
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if math.isnan(value):
            raise self.fault(f"{column} is {text!r:.40}, which is not a number")
        if not low <= value <= high:
            raise self.fault(f"{column} is {text:.40}, outside {low:g} to {high:g}")
        return value

    def whole(self, column: str) -> int:
        if not (value := self.number(column, high=1e9)).is_integer():
            raise self.fault(f"{column} is {value}, which is not a whole number")
        return int(value)


def rows_of(table: Table) -> Iterator[Row]:
    records: Any = table
    if hasattr(table, "iterrows"):
        records = records[: MAX_ROWS + 1].to_dict("records")
    names: dict[object, str] = {}
    for count, record in enumerate(records, 1):
        if count > MAX_ROWS:
            raise AnalysisError(f"the table has more than {MAX_ROWS:,} rows")
        if not isinstance(record, Mapping):
            raise AnalysisError(f"row {count} is a {type(record).__name__}, not a mapping of column to value")
        if not record.keys() <= names.keys():
            names |= {heading: column_name(heading) for heading in record}
        place = f"line {record.number}" if isinstance(record, Line) else f"row {count}"
        yield Row(place, {names[heading]: value for heading, value in record.items()})
