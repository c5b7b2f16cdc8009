"""Named byte strings with conditional writes: all that the records need of a folder or of S3."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol


class Conflict(Exception):
    """A conditional write lost to another writer."""


class StoreUnavailable(Exception):
    """The store cannot be reached or is full, for now. A write that raises this may still have landed."""


class Stored(NamedTuple):
    data: bytes
    version: str


class Store(Protocol):
    """Blocking and safe for threads. Writes are atomic, and durable once they return.

    A missing bucket or refused credentials raise `BadInput`.
    """

    location: str
    """The folder or URL, as a user would type it."""

    def get(self, key: str) -> Stored | None: ...

    def put(self, key: str, data: bytes, *, expected: str | None) -> str:
        """Writes if the key is at version `expected` (None: absent) and returns the new version.

        Otherwise it raises `Conflict`, unless the key already holds exactly `data`. So a write whose
        answer was lost is safe to repeat.
        """

    def keys(self, prefix: str, after: str = "") -> list[str]:
        """In order, the full keys below the folder `prefix` (ending in a slash) that sort after `after`."""

    def folders(self) -> list[str]:
        """The names at the top: one for each lineage."""

    def delete(self, keys: Iterable[str]) -> None: ...
