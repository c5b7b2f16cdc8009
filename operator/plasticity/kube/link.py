"""What the operator and an engine tell each other, over a WebSocket that the operator opens.

Each message is the whole of its sender's view, never a change to it. So either side can restart or lose the
connection at any moment, and the next message puts everything right.

The operator shows a token. The engine answers with its pod's UID, which a stranger who came by its address
would not know. Then the operator sends the first orders.
"""

from decimal import Decimal
from typing import Any, Literal

from msgspec import Struct

from plasticity.api.status import Outcome
from plasticity.protocol.progress import Progress
from plasticity.sandbox.interface import Machine, Role

LINK_PORT = 7100
CANARY_PORT = 7101
KUBELET_PORT = 10250
HEARTBEAT_SECONDS = 30
MAX_MESSAGE_BYTES = 8 << 20
KEY_VARIABLES = {
    "model": "PLASTICITY_API_KEY",
    "reflection.model": "PLASTICITY_REFLECTION_API_KEY",
    "diagnosis.judge": "PLASTICITY_JUDGE_API_KEY",
}
"""Where an engine finds each model's key. What it is marked for is in the same name with `_ENDPOINT`."""
START_BUCKETS = ("1", "2.5", "5", "10", "30", "120", "600", "+Inf")


class Grant(Struct, frozen=True, tag=True):
    uid: str
    address: str
    token: str
    node: str | None = None
    """The address of its node, which it must not reach. None if the admin has accepted that it may."""
    image: str = ""
    """What it runs, by digest where the node knows one."""


class Pending(Struct, frozen=True, tag=True):
    why: str
    queued: bool = False
    """It waits for its turn among its tenant's lineages, which is sure to come."""
    refusal: str = ""
    """The reason, if its tenant may not have it. The engine then ends, and frees its place."""


class Ended(Struct, frozen=True, tag=True):
    cause: Literal["out-of-memory", "out-of-storage", "removed", "exited"]
    """The first two are the agent's doing, `removed` is the cluster's, and `exited` could be either."""
    message: str
    killed: bool = False
    """It exited by no act of its own, as when memory runs out. Nothing shows whose memory that was."""


PodState = Grant | Pending | Ended


class Claim(Struct, frozen=True):
    """An engine's money, in USD at the admin's prices. Each figure is a total since the engine started."""

    granted: Decimal = Decimal(0)
    spent: Decimal = Decimal(0)
    returned: Decimal = Decimal(0)
    needed: Decimal = Decimal(0)
    """What `granted` must reach for the next call, if one is waiting."""
    wanted: Decimal = Decimal(0)
    """What it should reach, for calls not to wait."""
    unconfirmed: Decimal = Decimal(0)
    """The part of `spent` that is only the most that calls which broke off may have cost."""


class Funds(Struct, frozen=True):
    granted: Decimal = Decimal(0)
    held: Decimal = Decimal(0)
    """How much of that the operator takes the engine to hold still."""
    tight: bool = False
    """The tenant is short, so what is not in use must go back."""
    denied: Decimal | None = None
    """The `needed` that could not be met."""
    exhausted: bool = False
    """No engine holds anything that could come back."""


class Orders(Struct, frozen=True):
    generation: int
    manifest: str
    """The Lineage, as JSON. Empty once it is deleted."""
    sandboxes: dict[str, PodState]
    """Every sandbox that has a pod or is wanted."""
    funds: Funds | None = None
    tariffs: list[str] = []
    """The tenant's, each as JSON."""
    crowded: bool = False
    """Some pod has had to wait for room, so every spare must go."""
    permit: str = ""
    """Changes with what the tenant's sandboxes may be, so that no proof outlives a permission."""


class Want(Struct, frozen=True):
    role: Role
    checkpoint: int
    machine: Machine | None = None
    second: bool = False
    """A lineage may have one such beyond its tenant's turns, or those that wait for one could fill them."""


class Farewell(Struct, frozen=True):
    generation: int
    outcome: Outcome
    reason: str = ""
    message: str = ""
    retry: bool = True
    needed_usd: float | None = None
    diagnosed: str | None = None
    """The digest of the diagnosis that was finished."""
    curve: list[dict[str, Any]] | None = None
    """Of a Study's complete lineage, at the Study's prices."""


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
    claim: Claim = Claim()
    spares: list[str] = []
    """Those of `wanted` and `held` that no episode has yet. They get only room that nobody waits for."""
