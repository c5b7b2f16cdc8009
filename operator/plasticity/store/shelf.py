"""The parts of large snapshots, which live beside the journal so that no runner has to hold them.

Those that a reflection may be shown stay for good. The others are scratch, and go when their episode ends.
"""

import asyncio
import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from msgspec import msgpack

from plasticity.errors import Damaged
from plasticity.files import FileChanges, Part
from plasticity.sandbox.interface import SESSION
from plasticity.store.events import Event
from plasticity.store.interface import Conflict, Store
from plasticity.store.layout import packed
from plasticity.store.objects import decoding, unsealed
from plasticity.store.patient_store import PatientStore
from plasticity.store.reader import StoredLineage
from plasticity.store.records import EpisodeKey
from plasticity.store.transcript import transcript_of

_CHANGES = msgpack.Decoder(FileChanges)


def scratch_folder(lineage: str) -> str:
    return f"{lineage}/scratch/"


def is_kept(episode: EpisodeKey, part: Part) -> bool:
    return episode.is_read and part.in_session


def _key(lineage: str, episode: EpisodeKey, part: Part) -> str:
    folder = f"{lineage}/files/" if is_kept(episode, part) else scratch_folder(lineage)
    return f"{folder}{episode.id}/{part.digest}.msgpack.gz"


def read_part(store: Store, lineage: str, episode: EpisodeKey, part: Part) -> FileChanges:
    with decoding(key := _key(lineage, episode, part)):
        return _CHANGES.decode(unsealed(store, key, part.digest))


def damaged_parts(
    lineage: StoredLineage, episode: EpisodeKey, events: Sequence[Event], *, finished: bool
) -> list[str]:
    problems = []
    for part in dict.fromkeys(part for changes in transcript_of(events).changes() for part in changes.parts):
        try:
            if is_kept(episode, part) or not finished:
                read_part(lineage.store, lineage.keys.name, episode, part)
        except Damaged as damage:
            problems.append(str(damage))
    return problems


def _encoded(changes: FileChanges) -> tuple[Part, bytes]:
    paths = (*changes.written, *changes.appended, *changes.folders, *changes.links, *changes.removed)
    data = msgpack.encode(changes)
    return Part(hashlib.sha256(data).hexdigest(), any(path.startswith(f"{SESSION}/") for path in paths)), data


class Shelves:
    """Of one running lineage."""

    def __init__(self, store: PatientStore, lineage: str) -> None:
        self._store, self._lineage = store, lineage
        self._scratch = scratch_folder(lineage)
        self._keys: dict[str, set[str]] = {}
        """What is known to be stored, by the id of an episode that has not been cleared."""

    async def find_scratch(self) -> None:
        """Of earlier runners."""
        for key in await self._store.do(lambda: self._store.store.keys(self._scratch)):
            self._keys.setdefault(key.split("/")[-2], set()).add(key)

    def of(self, episode: EpisodeKey) -> "EpisodeShelf":
        return EpisodeShelf(self._store, self._lineage, episode, self._keys)

    def in_use(self, finished: Iterable[EpisodeKey]) -> list[str]:
        """The ids of those among these episodes that have not been cleared."""
        return [episode.id for episode in finished if episode.id in self._keys] if self._keys else []

    async def clear(self, episodes: Iterable[str]) -> None:
        keys = [key for each in episodes for key in self._keys.pop(each) if key.startswith(self._scratch)]
        if keys:
            await self._store.do(lambda: self._store.store.delete(keys))


@dataclass(frozen=True)
class EpisodeShelf:
    store: PatientStore
    lineage: str
    episode: EpisodeKey
    keys: dict[str, set[str]]

    async def put(self, changes: FileChanges) -> Part:
        part, data = await asyncio.to_thread(_encoded, changes)
        key, known = _key(self.lineage, self.episode, part), self.keys.setdefault(self.episode.id, set())
        if key not in known:
            with suppress(Conflict):  # The key names the content, which another release may pack differently.
                await self.store.put(key, await asyncio.to_thread(packed, data), expected=None)
            known.add(key)
        return part

    async def get(self, part: Part) -> FileChanges:
        return await self.store.do(lambda: read_part(self.store.store, self.lineage, self.episode, part))
