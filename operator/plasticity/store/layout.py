"""The stored format: which objects a lineage has, and their keys. See docs/reference/store.md."""

import gzip
import hashlib
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct, json

from plasticity.models.ledger import LedgerLine, Payer, Role
from plasticity.store.amendments import Change, Settlement, accepted_models
from plasticity.store.events import Event
from plasticity.store.records import EpisodeKey, EpisodeRecord, Experiment
from plasticity.store.summary import CheckpointSummary

FORMAT = 2
HEAD = "lineage.json"

State = Literal["running", "complete", "budget", "suspended", "stalled"]


class Head(Struct):
    """The one object that changes. It names every other by its hash."""

    format: int
    writer: str
    experiment: Experiment
    checkpoints: list[CheckpointSummary]
    rounds: int
    state: State = "running"
    saturated: bool = False
    """`rounds` was cut short for that reason."""
    served_models: dict[Role, str] = {}
    """As the provider named each in its first reply. A role without a model of its own has no entry."""
    batches: list[str] = []
    recent: list[EpisodeRecord] = []
    """Records that do not yet fill a batch."""
    journal_start: int = 0
    """No unfinished episode has an event in an earlier segment."""
    settlements: list[Settlement] = []
    changes: list[Change] = []
    repairs: list[str] = []

    @property
    def served_model(self) -> str | None:
        return self.served_models.get("actor")

    def payer(self, key: EpisodeKey) -> Payer:
        return key.role, self.experiment.terms(key.role).model

    def owner(self, role: Role) -> Role:
        """The role whose entry in `served_models` holds for this one."""
        return role if self.experiment.reflector else "actor"

    def known_models(self, role: Role) -> set[str]:
        """The names that a reply to this role may bear. Before the first reply there are none."""
        first = self.served_models.get(owner := self.owner(role))
        return {first, *accepted_models(self.changes, owner)} if first else set()


class Segment(Struct, frozen=True, omit_defaults=True):
    """A piece of the journal. One without entries is a fence, which a new runner puts in an old one's way."""

    writer: str
    entries: list[tuple[EpisodeKey, Event]]
    whole: bool = False
    """It holds every unfinished episode from its beginning, and takes the place of all earlier segments."""


class OpenEpisode(Struct, frozen=True):
    key: EpisodeKey
    first: int
    """It has no event in an earlier segment."""
    events: int
    ledger: list[LedgerLine]
    in_flight: bool


class Index(Struct, frozen=True):
    """Which segments must exist, and what they add up to, so that the loss of one shows and loses no call."""

    start: int = 0
    end: int = 0
    open: list[OpenEpisode] = []


class Keys(Struct, frozen=True):
    name: str

    @property
    def head(self) -> str:
        return f"{self.name}/{HEAD}"

    @property
    def lease(self) -> str:
        return f"{self.name}/lease.json"

    @property
    def journal(self) -> str:
        return f"{self.name}/journal/"

    @property
    def index(self) -> str:
        return f"{self.name}/journal.json.gz"

    @property
    def spares(self) -> str:
        return f"{self.name}/spares/"

    def segment(self, number: int) -> str:
        return f"{self.journal}{number:012d}"

    def batch(self, digest: str) -> str:
        return f"{self.name}/records/{digest}.jsonl.gz"

    @property
    def transcripts(self) -> str:
        return f"{self.name}/transcripts/"

    def transcript(self, key: EpisodeKey, digest: str) -> str:
        return f"{self.transcripts}{key.id}.{digest[:16]}.jsonl.gz"

    def inventory(self, digest: str) -> str:
        return f"{self.name}/inventories/{digest}.tar"


def packed(data: bytes) -> bytes:
    return gzip.compress(data, compresslevel=1, mtime=0)


def seal(items: Iterable[object]) -> tuple[str, bytes]:
    """The hash of these as JSON Lines, and the bytes to store."""
    lines = json.Encoder().encode_lines(items)
    return hashlib.sha256(lines).hexdigest(), packed(lines)
