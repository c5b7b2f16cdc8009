"""What a preset deals to its games: openings, problems or tasks."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, NamedTuple

from plasticity.api.splits import Split

Opening = tuple[str, ...]
Spent = tuple[tuple[int, int], ...]
"""The seed of each ancestor, oldest first, and how many of each lane it took."""


class Card(NamedTuple):
    opening: Opening = ()
    task: str = ""


class Deck(ABC):
    lanes: ClassVar[int] = 1
    """The games of a split take turns at these, as the sides of a board do."""
    may_repeat: ClassVar[bool] = True
    """Whether training may go round again, where other games give the score."""
    recurs: ClassVar[bool] = False
    """Every checkpoint has the same training games, and the seed also says which split each is in."""
    fractions: ClassVar[bool] = False
    """A score may be any number from 0 to 1."""

    @abstractmethod
    def size(self, split: Split) -> int:
        """How many cards each lane of that split has."""

    @abstractmethod
    def deal(self, split: Split, lane: int, place: int, seed: int, spent: Spent) -> Card: ...


class OpeningDeck(Deck):
    """A seed orders each split. Training goes on through it, and what an ancestor took comes last."""

    @abstractmethod
    def of(self, split: Split, lane: int) -> Sequence[Opening]: ...

    def size(self, split: Split) -> int:
        return len(self.of(split, 0))

    def deal(self, split: Split, lane: int, place: int, seed: int, spent: Spent) -> Card:
        order = _ordered(self, split, lane, seed, spent)
        return Card(order[place % len(order)])


@dataclass(frozen=True, eq=False)
class Pool(OpeningDeck):
    """Each game's opening is one name. The preset's `versions` must have `POOL`."""

    names: Mapping[Split, Sequence[str]]

    def of(self, split: Split, lane: int) -> list[Opening]:
        return [(name,) for name in self.names[split]]


@lru_cache(maxsize=128)
def _ordered(deck: OpeningDeck, split: Split, lane: int, seed: int, spent: Spent) -> list[Opening]:
    """By place, so `id` and `ood` get neighbours in a bank, which are as hard as each other."""

    def shuffled(places: list[int], seed: int) -> list[int]:
        salt = f"{seed}/{lane}" if deck.lanes > 1 else seed
        return sorted(places, key=lambda place: hashlib.sha256(f"{salt}/{place}".encode()).digest())

    openings = deck.of(split, lane)
    unseen, seen = list(range(len(openings))), list[int]()
    for earlier_seed, taken in spent:
        unseen = shuffled(unseen, earlier_seed)
        seen, unseen = seen + unseen[:taken], unseen[taken:]
    return [openings[place] for place in shuffled(unseen, seed) + shuffled(seen, seed)]
