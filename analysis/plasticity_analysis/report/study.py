"""All that a report is made from."""

import base64
import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from plasticity_analysis import Contrast, Fit, Unit

Row = Mapping[str, Any]

UNITS: tuple[Unit, ...] = ("usd", "tokens")


@dataclass(frozen=True)
class Study:
    tables: Mapping[str, Sequence[Row]]
    """By the name of their CSV file. Rows have `lineage`, but for `replicates` and `contrasts`."""
    packs: Mapping[str, str] = field(default_factory=dict)
    """Results of `pack` that the page opens on demand, by names such as `game:LINEAGE/ID`."""
    scripts: Mapping[str, str] = field(default_factory=dict)
    """The JavaScript that draws each environment's games. It is trusted, and never a model's text."""
    pricing: str = ""
    """Names the price list."""
    cautions: Sequence[str] = ()
    """How the lineages differ, where that bears on comparing them."""
    fits: Mapping[tuple[str, Unit], Fit] = field(default_factory=dict)
    """By lineage and unit of cost. Where there is none, the table `fits` has the reason."""
    combined_fits: Sequence[Fit] = ()
    contrasts: Mapping[str, Sequence[Contrast]] = field(default_factory=dict)
    """Of each Study resource that is shown whole and has rounds, by its name. One arm alone has none."""
    _indexes: dict[tuple[str, str], Mapping[object, list[Row]]] = field(default_factory=dict, init=False)

    @property
    def lineages(self) -> Sequence[Row]:
        return self.tables["lineages"]

    def rows(self, table: str, **where: object) -> list[Row]:
        """The first condition is looked up, since each lineage of a large Study asks for its own."""
        if not where:
            return list(self.tables.get(table, ()))
        (column, value), *others = where.items()
        if (table, column) not in self._indexes:
            index = defaultdict(list)
            for row in self.tables.get(table, ()):
                index[row[column]].append(row)
            self._indexes[table, column] = index
        found = self._indexes[table, column].get(value, ())
        return [row for row in found if all(row[name] == wanted for name, wanted in others)]

    def lineage(self, name: str) -> Row:
        return self.rows("lineages", lineage=name)[0]

    def names(self, lineages: Iterable[Row], group: str = "arm") -> list[str]:
        """As few as will do: an arm's name, or a Study's, stands for all of its lineages."""
        own, names = list(lineages), []
        for lineage in own:
            peers = self.rows("lineages", **{group: lineage[group]}) if lineage.get(group) else []
            names.append(lineage[group if peers and all(each in own for each in peers) else "lineage"])
        return list(dict.fromkeys(names))

    def by_environment(self) -> dict[str, list[Row]]:
        """Scores of different environments never share an axis."""
        names = dict.fromkeys(lineage["environment"] for lineage in self.lineages)
        return {name: self.rows("lineages", environment=name) for name in names}

    def curve_rows(self, lineage: Row) -> list[Row]:
        """The finished checkpoints of the split that its plasticity is measured on."""
        return self.rows("results", lineage=lineage["lineage"], split=lineage["split"])


def pack(value: object) -> str:
    """Deflated JSON in base 64, which no HTML parser can take for markup."""
    # The standard encoder, because a model's tracking file can hold a lone surrogate.
    return base64.b64encode(zlib.compress(json.dumps(value, default=float).encode(), 3)).decode()


def game_link(lineage: str, game: str, move: int | None = None) -> str:
    """Opens the viewer after that many moves. The move at `ply` is shown by `ply + 1`."""
    return "#" + urlencode({"game": f"{lineage}/{game}"} | ({} if move is None else {"move": move}), safe="/")
