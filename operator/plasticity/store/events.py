"""What happens in an episode, in the order that it is journalled."""

from decimal import Decimal
from typing import Any

from msgspec import Struct

from plasticity.files import FileChanges
from plasticity.models.interface import Reply
from plasticity.models.ledger import Role
from plasticity.models.prices import PriceList
from plasticity.sandbox.interface import NO_EVIDENCE, Evidence, ToolOutput
from plasticity.store.records import Forfeit, GameResult, ReflectionResult, TrialGame


class SandboxOpened(Struct, frozen=True, tag="sandbox", omit_defaults=True):
    name: str
    image: str | None = None
    """By digest, where the episode has an image of its own."""


class CallSent(Struct, frozen=True, tag="sent"):
    at: float
    worst_usd: Decimal
    role: Role = "actor"
    model: str = ""
    """The journal's writer fills in both, from the episode."""


class CallLost(Struct, frozen=True, tag="lost", omit_defaults=True):
    cause: str
    maybe_billed: bool
    at_most_usd: Decimal | None = None
    """Replaces the worst case of a call that is known to have ended."""


class Replied(Struct, frozen=True, tag="replied", omit_defaults=True):
    prompt: str
    """The text that followed the tool results."""
    reply: Reply
    usd: Decimal
    set_aside: bool = False
    """Paid for but not acted on: another model served it, or it only tried the provider."""
    fresh: bool = False
    """The context began anew with this prompt."""
    seconds: float = 0
    unpriced: bool = False
    """Some of its cached tokens had no price, so `usd` is no charge. A `Priced` must follow."""

    def cost_at(self, prices: PriceList) -> Decimal:
        return prices.cost(self.reply.usage, self.reply.flex)


class Priced(Struct, frozen=True, tag="priced"):
    """The prices for this episode's unpriced replies."""

    prices: PriceList


class Moved(Struct, frozen=True, tag="moved", omit_defaults=True):
    """A submitted move and the answers to it, or the opponent's opening move."""

    moves: list[str]
    fingerprint: str = ""
    seconds: int = 0
    """How long the call had run, in a game with a clock."""
    evidence: Evidence = NO_EVIDENCE
    """Since the call's last move, or else since it began."""


class ToolRan(Struct, frozen=True, tag="ran", omit_defaults=True):
    """One follows for each tool call of a reply, in order."""

    output: ToolOutput
    seconds: float = 0
    sandbox_step: int = 0
    """Zero if the call never reached the sandbox."""
    call: str = ""
    """The call's id, where a coding agent ran it. Its sub-agents' turns may have come in between."""
    waited: float = 0
    """The part of `seconds` that it waited for a core."""
    malformed: bool = False
    """It named no tool, or lacked the tool's argument."""


class Saved(Struct, frozen=True, tag="saved", omit_defaults=True):
    """A snapshot of a coding agent's files, its own session among them."""

    changes: FileChanges
    seconds: float = 0
    """The episode's active time so far."""
    cpu_seconds: float = 0
    ending: Forfeit | None = None
    """Why the program stopped for good."""
    afresh: bool = False
    """It starts over in a new sandbox, so earlier snapshots are void."""
    sandbox_step: int = 0
    """Zero unless the program had ended."""


class Exited(Struct, frozen=True, tag="exited"):
    """What one start of the user's program printed."""

    output: str


class Commanded(Struct, frozen=True, tag="commanded"):
    """A program in an image of its own ran a command in its task's. It voids any with a later number."""

    number: int
    command: str
    status: int
    output: str


class Redone(Struct, frozen=True, tag="redone", omit_defaults=True):
    """A reply is void, as when a program lost it. It had moved nothing."""

    before_last: int = 0
    """How many replies that stand came after it."""


class Caveat(Struct, frozen=True, tag="caveat"):
    """A resume was not exact. The text goes to the model with its next prompt."""

    text: str


class Discarded(Struct, frozen=True, tag="discarded"):
    """Nothing before this could be rebuilt, so the episode began again."""

    cause: str


class Wrecked(Struct, frozen=True, tag="wrecked"):
    """The agent ended its sandbox, which forfeits the game. A resume does not run that call again."""

    cause: Forfeit


class Annotated(Struct, frozen=True, tag="annotated"):
    rows: list[dict[str, Any]]


class Graded(Struct, frozen=True, tag="graded"):
    """One run of a grader. The last stands."""

    score: float | None
    """From 0 to 1, or None if the grader gave none."""
    output: str
    wrecked: bool = False
    """It gave none, and the agent's work is shown to be why. The score is then 0."""


class Tried(Struct, frozen=True, tag="tried"):
    """A reflection asked for trial games, each of which is an episode of its own."""

    games: list[TrialGame]


class Ended(Struct, frozen=True, tag="ended"):
    result: GameResult | ReflectionResult


Event = (
    SandboxOpened
    | CallSent
    | CallLost
    | Replied
    | Priced
    | Moved
    | ToolRan
    | Saved
    | Exited
    | Commanded
    | Redone
    | Caveat
    | Discarded
    | Wrecked
    | Annotated
    | Graded
    | Tried
    | Ended
)
