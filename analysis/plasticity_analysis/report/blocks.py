"""What a section is made of. All text in a block is shown as text."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from plasticity_analysis.report.study import Row

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b6b76", "#8c6d31")


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Answer:
    """What a reader came for, in large type."""

    text: str


@dataclass(frozen=True)
class Chart:
    name: str
    """Of its files."""
    figure: "Figure"
    """An artist leads to a game if its `url` is a `game_link`."""
    caption: str


@dataclass(frozen=True)
class Column:
    key: str
    heading: str
    form: str = ""
    """A format such as `{:.1f}`, which makes it a column of numbers."""
    link: Callable[[Row], str] | None = None

    def cell(self, row: Row) -> str:
        value: Any = row.get(self.key)
        return "\N{EN DASH}" if value is None else (self.form or "{}").format(value)


@dataclass(frozen=True)
class Table:
    rows: Sequence[Row]
    columns: Sequence[Column]
    caption: str = ""
    folded: bool = False
    """Shows only its caption until that is clicked."""


@dataclass(frozen=True)
class Widget:
    name: str
    """Its markup is `page/NAME.html`, and its behaviour `page/NAME.js`."""
    packs: Mapping[str, str] = field(default_factory=dict)
    """What its script unpacks, beyond the study's own."""


Block = Text | Answer | Chart | Table | Widget


@dataclass(frozen=True)
class Section:
    name: str
    """Its address in the page."""
    title: str
    blocks: Sequence[Block]
    """With none, the section is left out."""


LINEAGE = Column("lineage", "Lineage")
GAMES = Section("games", "Games", [Widget("picker"), Widget("viewer")])


@dataclass(frozen=True)
class _Inherited(Column):
    def cell(self, row: Row) -> str:
        return inherited(row) if row.get("origin") else super().cell(row)


def inherited(row: Row) -> str:
    """What a fork's ancestors were billed to learn its first inventory."""
    if (cost := row["inherited_cost_usd"]) is None:
        return "unknown"
    return f"${cost:,.2f}" if cost >= 1 else f"${cost:.4f}"


def origin_columns(rows: Sequence[Row]) -> list[Column]:
    """For any table of cost or plasticity. There are none unless a row is a fork's."""
    columns = [Column("origin", "Starts from"), _Inherited("inherited_cost_usd", "Inherited cost", "{}")]
    return columns if any(row.get("origin") for row in rows) else []
