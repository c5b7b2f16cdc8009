"""The openings that a game draws from under `environment.openings: fresh`."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from typing import Literal

from plasticity.api.splits import Split
from plasticity.games.deck import Opening, OpeningDeck

Openings = Literal["fresh", "paper"]

_TURNS: tuple[Split, ...] = ("train", "train", "id", "ood", "train", "train")


@dataclass(frozen=True, eq=False)
class OpeningBank(OpeningDeck):
    """Its package's `fresh_openings.txt` has one a line, no two alike, each side's in order of difficulty.

    Stored lineages are audited against that file, so it must never change.
    """

    lanes, may_repeat = 2, False

    package: str
    default: Openings
    rulings: Mapping[Openings, str]
    most_paper_games: int | None = None
    """In one split, where the paper's way has a limit too."""

    @cached_property
    def _text(self) -> str:
        return files(self.package).joinpath("fresh_openings.txt").read_text()

    @property
    def version(self) -> str:
        return hashlib.sha256(self._text.encode()).hexdigest()[:12]

    def of(self, split: Split, lane: int) -> list[Opening]:
        """The splits take lines in turn, so no seed moves an opening between them, and all are as hard."""
        lines = (tuple(line.split()) for line in self._text.splitlines())
        own = (moves for moves in lines if len(moves) % 2 == lane)
        return [moves for place, moves in enumerate(own) if _TURNS[place % len(_TURNS)] == split]
