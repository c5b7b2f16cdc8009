"""Packs what the viewer asks of one lineage, when it asks, while the lineage runs."""

import threading
import time

from plasticity.games.interface import GameSetup, Mark
from plasticity.protocol.presets import preset_of
from plasticity.protocol.setups import setup_of
from plasticity.results.report.detail import FULL_CHARACTERS, Detail
from plasticity.results.report.games import display_of, pack_episode
from plasticity.results.report.labels import reviewed_marks
from plasticity.results.report.listing import episode_rows, lineage_entry
from plasticity.store.follower import Follower
from plasticity.store.reader import StoredLineage
from plasticity.store.records import EpisodeKey
from plasticity.store.transcript import trials_of
from plasticity_analysis.report import pack

FRESH_SECONDS = 1


class Episodes:
    """Safe for threads."""

    def __init__(self, lineage: StoredLineage) -> None:
        self._follow(lineage)
        self._lock, self._expires = threading.Lock(), 0.0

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
            lineage, setup = self._follower.lineage, self._setup(key := EpisodeKey.of(episode))

        def reviewed(key: EpisodeKey) -> list[tuple[int, Mark]] | None:
            return None if brief else reviewed_marks(lineage)(key)

        detail = Detail(FULL_CHARACTERS, screens=not brief)
        return pack_episode(lineage.head, key, events, self._display, detail, reviewed, setup=setup).data

    def _setup(self, key: EpisodeKey) -> GameSetup | None:
        """Of a game that is under way, and has a board to draw."""
        lineage, unfinished = self._follower.lineage, self._follower.unfinished
        if key not in unfinished or key.part == "reflection" or not self._display.script:
            return None
        if key.part == "trial":
            if key.number >= len(trials := trials_of(lineage.head, unfinished)):
                return None  # The totals are a moment behind the journal.
            key = EpisodeKey(key.checkpoint, "train", trials[key.number].game)
        return setup_of(lineage.head.experiment, preset_of(lineage), key)

    def _follow(self, lineage: StoredLineage) -> None:
        self._follower, self._display = Follower(lineage), display_of(lineage)[0]
        self._started = lineage.head.experiment.started

    def _now(self) -> Follower:
        if time.monotonic() > self._expires:
            if (head := self._follower.lineage.reload()).experiment.started != self._started:
                self._follow(self._follower.lineage)  # It was deleted, and its name used again.
            if head.state != "complete" or self._follower.unfinished:
                self._follower.refresh()
            self._expires = time.monotonic() + FRESH_SECONDS
        return self._follower
