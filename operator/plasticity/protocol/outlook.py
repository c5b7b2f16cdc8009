"""Tells the sandboxes' provider which episodes will soon need one, so that it can start them ahead."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from plasticity.sandbox.interface import Need, Sandboxes
from plasticity.store.records import EpisodeKey

AHEAD = 4
"""The most episodes that are expected before they have a slot."""


class Outlook:
    def __init__(self, sandboxes: Sandboxes, need: Callable[[EpisodeKey], Need]) -> None:
        self._sandboxes, self._need = sandboxes, lru_cache(1024)(need)
        self._begun: list[EpisodeKey] = []
        self._next: Sequence[EpisodeKey] = ()

    def foresee(self, begun: Sequence[EpisodeKey], following: Sequence[EpisodeKey]) -> None:
        """Those that have just `begun` stay expected until they are dropped."""
        self._begun += begun
        self._next = following
        self._tell()

    def drop(self, key: EpisodeKey) -> None:
        """It is opening its sandbox, or has ended without one."""
        if key in self._begun:
            self._begun.remove(key)
            self._tell()

    def _tell(self) -> None:
        """A trial game asks for a `second` sandbox, which no spare is."""
        keys = (key for key in (*self._begun, *self._next) if key.part != "trial")
        self._sandboxes.expect(list(map(self._need, keys)))
