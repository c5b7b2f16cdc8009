"""What the operator and an engine tell each other, over a WebSocket that the operator opens.

Each message is the whole of its sender's view, never a change to it. So either side can restart or lose the
connection at any moment, and the next message puts everything right.

The operator shows a token. The engine answers with its pod's UID, which a stranger who came by its address
would not know. Then the operator sends the first orders.
"""

from typing import Literal

from msgspec import Struct

from plasticity.api.status import Outcome
from plasticity.protocol.progress import Progress
from plasticity.sandbox.interface import Role

LINK_PORT = 7100
CANARY_PORT = 7101
HEARTBEAT_SECONDS = 30
MAX_MESSAGE_BYTES = 8 << 20
START_BUCKETS = ("1", "2.5", "5", "10", "30", "120", "600", "+Inf")


class Grant(Struct, frozen=True, tag=True):
    uid: str
    address: str
    token: str


class Pending(Struct, frozen=True, tag=True):
    why: str


class Ended(Struct, frozen=True, tag=True):
    cause: Literal["out-of-memory", "out-of-storage", "removed", "exited"]
    """The first two are the agent's doing, `removed` is the cluster's, and `exited` could be either."""
    message: str


PodState = Grant | Pending | Ended


class Orders(Struct, frozen=True):
    generation: int
    manifest: str
    """The Lineage, as JSON."""
    sandboxes: dict[str, PodState]
    """Every sandbox that has a pod or is wanted."""


class Want(Struct, frozen=True):
    role: Role
    checkpoint: int


class Farewell(Struct, frozen=True):
    generation: int
    outcome: Outcome
    reason: str = ""
    message: str = ""
    retry: bool = True
    diagnosed: str | None = None
    """The digest of the diagnosis that was finished."""


class Starts(Struct, frozen=True):
    """How long one engine's sandboxes took to become ready."""

    counts: dict[str, int] = {}
    """By the first of `START_BUCKETS` that holds their seconds."""
    seconds: float = 0

    def including(self, seconds: float) -> "Starts":
        bucket = next(bound for bound in START_BUCKETS if seconds <= float(bound))
        return Starts(self.counts | {bucket: self.counts.get(bucket, 0) + 1}, self.seconds + seconds)


class Report(Struct, frozen=True):
    wanted: dict[str, Want] = {}
    """Sandboxes to create."""
    held: dict[str, str] = {}
    """Sandboxes to keep, with their pods' UIDs. One that is gone is never made again. All others go."""
    progress: Progress | None = None
    answered: bool = False
    """Whether the model has answered this engine."""
    farewell: Farewell | None = None
    """Set once the run is over. The engine then waits to be deleted."""
    starts: Starts = Starts()
