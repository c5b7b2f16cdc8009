"""Keeps up with a running lineage, and reads only the records of the checkpoints that it is asked about."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from itertools import chain

from msgspec import ValidationError

from plasticity.api.splits import SPLITS
from plasticity.store.events import Event
from plasticity.store.layout import Segment
from plasticity.store.lease import CLOCK_SKEW_SECONDS, holder_in, is_dead
from plasticity.store.objects import READERS
from plasticity.store.reader import StoredLineage
from plasticity.store.records import EpisodeKey, EpisodeRecord
from plasticity.store.summary import CheckpointSummary

KEPT_BATCHES = 1024
_COUNTED = (*SPLITS, "reflection")


def _ended_before(key: EpisodeKey, checkpoint: CheckpointSummary) -> int:
    """A guess at how many of its checkpoint's episodes did. Training games go first."""
    earlier = SPLITS[: SPLITS.index(key.part)] if key.part in SPLITS else ["train"]
    played = sum(tally.played for split, tally in checkpoint.splits.items() if split in earlier)
    return min(played + key.number, checkpoint.episodes)


class Follower:
    def __init__(self, lineage: StoredLineage) -> None:
        self.lineage = lineage
        self.unfinished: dict[EpisodeKey, list[Event]] = {}
        self._batch = lru_cache(KEPT_BATCHES)(lineage.batch)
        self._segments: dict[int, Segment] = {}

    def refresh(self) -> None:
        journal = self.lineage.whole_journal(self._segments)
        self._segments = {at: segment for at, segment in journal.segments.items() if at >= journal.start - 1}
        found = journal.episodes(lambda *_: True, self.lineage.head.payer)
        finished = {record.key for at in {key.checkpoint for key in found} for record in self.records_at(at)}
        self.unfinished = {key: events for key, events in found.items() if key not in finished}

    def records_at(self, checkpoint: int) -> list[EpisodeRecord]:
        *_, found = self._search(checkpoint)
        return found

    def events_of(self, episode_id: str) -> list[Event] | None:
        with suppress(ValueError, ValidationError):  # It is no episode's id.
            key = EpisodeKey.of(episode_id)
            for record in chain.from_iterable(self._search(key.checkpoint, key)):
                if record.key == key:
                    return self.lineage.events(key, record.transcript)
            return self.unfinished.get(key)
        return None

    def _search(self, checkpoint: int, near: EpisodeKey | None = None) -> Iterator[list[EpisodeRecord]]:
        """The checkpoint's records in ever more batches, until they are all there.

        Records are roughly in order, so the totals say where to look, and when all have been found.
        """
        head = self.lineage.head
        if not 0 <= checkpoint < len(head.checkpoints):
            yield []
            return
        counts = [each.episodes for each in head.checkpoints]
        batches, recent = head.batches, self.lineage.recent()
        per_record = len(batches) / max(1, sum(counts) - len(recent))
        ends = [_ended_before(near, head.checkpoints[checkpoint])] * 2 if near else [0, counts[checkpoint]]
        low, high = (int((sum(counts[:checkpoint]) + end) * per_record) for end in ends)
        margin = 1
        while True:
            wanted = batches[max(0, low - margin + 1) : high + margin]
            with ThreadPoolExecutor(READERS) as pool:
                seen = list(chain.from_iterable(pool.map(self._batch, wanted)))
            yield (own := [record for record in (*seen, *recent) if record.key.checkpoint == checkpoint])
            # A candidate's games are in no total, but they all end before the next checkpoint begins.
            is_past = high + margin >= len(batches) or any(each.key.checkpoint > checkpoint for each in seen)
            has_all = is_past and sum(record.key.part in _COUNTED for record in own) >= counts[checkpoint]
            if has_all or len(wanted) == len(batches):
                return
            margin *= 2

    def abandoned(self) -> bool:
        """Whether its runner has died without saying so."""
        holder = holder_in(self.lineage.store.get(self.lineage.keys.lease))
        return holder is None or is_dead(holder) or time.time() - holder.renewed > CLOCK_SKEW_SECONDS
