"""Packs what the viewer asks of one lineage, when it asks, while the lineage runs."""

import threading
import time
from collections.abc import Sequence

from plasticity.games.interface import GameSetup, Mark
from plasticity.protocol.presets import preset_of
from plasticity.protocol.setups import setup_of
from plasticity.results.report.detail import FULL_CHARACTERS, Detail
from plasticity.results.report.games import display_of, pack_episode
from plasticity.results.report.labels import ReviewedMarks, reviewed_marks
from plasticity.results.report.listing import episode_rows, lineage_entry
from plasticity.store.diagnoses.stored import chosen_diagnosis
from plasticity.store.follower import Follower
from plasticity.store.reader import StoredLineage
from plasticity.store.records import EpisodeKey
from plasticity.store.transcript import trials_of
from plasticity_analysis.report import pack

JOURNAL_SECONDS, DIAGNOSIS_SECONDS = 1, 60
"""For how long what was read counts as fresh."""


class Episodes:
    """Safe for threads."""

    def __init__(self, lineage: StoredLineage, judges: Sequence[str]) -> None:
        self._follower, self._judges, self._lock = Follower(lineage), judges, threading.Lock()
        self._display, _ = display_of(lineage)
        self._journal_expires = self._diagnosis_expires = 0.0
        self._reviewed: ReviewedMarks = lambda _: None

    def lineage(self) -> str:
        with self._lock:
            follower = self._now()
            return pack(lineage_entry(follower.lineage.head, follower.unfinished))

    def at(self, checkpoint: int) -> str:
        with self._lock:
            follower = self._now()
            own = {key: events for key, events in follower.unfinished.items() if key.checkpoint == checkpoint}
            return pack(episode_rows(follower.lineage.head, follower.records_at(checkpoint), own))

    def one(self, episode: str, *, brief: bool) -> str | None:
        """A `brief` one is for searching: it has every text, but no screens and no diagnosis's marks."""
        with self._lock:
            if (events := self._now().events_of(episode)) is None:
                return None
            head, setup = self._follower.lineage.head, self._setup(key := EpisodeKey.of(episode))
        detail, reviewed = Detail(FULL_CHARACTERS, not brief), (lambda _: None) if brief else self._marks
        return pack_episode(head, key, events, self._display, detail, reviewed, setup=setup).data

    def _setup(self, key: EpisodeKey) -> GameSetup | None:
        """Of a game that is under way, and has a board to draw."""
        lineage, unfinished = self._follower.lineage, self._follower.unfinished
        if key not in unfinished or key.part == "reflection" or not self._display.script:
            return None
        if key.part == "trial":
            key = EpisodeKey(key.checkpoint, "train", trials_of(lineage.head, unfinished)[key.number].game)
        return setup_of(lineage.head.experiment, preset_of(lineage), key)

    def _now(self) -> Follower:
        if time.monotonic() > self._journal_expires:
            self._follower.refresh()
            self._journal_expires = time.monotonic() + JOURNAL_SECONDS
        return self._follower

    def _marks(self, key: EpisodeKey) -> list[tuple[int, Mark]] | None:
        if time.monotonic() > self._diagnosis_expires:
            lineage = self._follower.lineage
            self._reviewed = reviewed_marks(lineage, chosen_diagnosis(lineage, self._judges))
            self._diagnosis_expires = time.monotonic() + DIAGNOSIS_SECONDS
        return self._reviewed(key)
