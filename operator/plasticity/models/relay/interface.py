"""A relayed call, in terms that are the same for every format."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from plasticity.models.safe_json import Json
from plasticity.models.wires.wire import Wire

NO_MEDIA = "[An image or a document was here. The model is given text alone.]"
"""Stands in for what could cost far more tokens than it has bytes."""
AS_A_REPLY = "[Given as the model's own reply:] "


class Refused(Exception):
    """The request is not passed on. The message is for the agent."""


@dataclass
class Checked:
    """A request, which may be sent once its `api` has checked it."""

    api: "Api"
    body: Json
    """Once checked, without the model, the limit and whatever else is the engine's to set."""
    streamed: bool
    """How the program wants its answer. The provider always streams."""
    limit: int
    """Of its output."""
    wants_usage: bool = False
    """In a stream of chat completions, as a last event with no choice."""
    digest: str = ""
    """The same whenever the program asks this again."""
    volatile: re.Pattern[bytes] | None = None
    """What the digest leaves out of its JSON."""
    headers: dict[str, str] = field(default_factory=dict)
    system: str = ""
    results: dict[str | int, str] = field(default_factory=dict)
    """The output of each tool call in its history: by its id, or else by its place in the last reply."""
    earlier: list[str] = field(default_factory=list)
    """The texts up to the last reply, and with it."""
    prompt: list[str] = field(default_factory=list)
    """The texts that follow the last reply."""
    fresh: bool = True
    """It holds no reply."""
    seals: list[str] = field(default_factory=list)
    """A `seal` for each piece of encrypted reasoning, whose tokens its bytes do not bound."""

    def passed_a_reply(self, text: str = "") -> None:
        self.earlier += [*self.prompt, text and AS_A_REPLY + text]
        self.prompt, self.fresh = [], False

    def lower_limit(self, asked: object) -> None:
        if asked is not None:
            # Some servers take 0 or -1 for no limit at all.
            if type(asked) is not int or asked < 1:
                raise Refused("The output limit must be a whole number above 0.")
            self.limit = min(self.limit, asked)


class Api(Protocol):
    WIRE: Wire
    TARGET: str
    """A pattern of what a program may ask for. Its groups `model` and `stream` stand for those fields."""

    def check(self, request: Checked, headers: Mapping[str, str]) -> None:
        """Raises `Refused`. A request of the wrong shape may raise anything that indexing does."""

    def seals_of(self, content: Sequence[Json]) -> list[str]:
        """One for each piece of reasoning in a reply."""

    def answer_of(self, events: Sequence[Json], content: list[Json]) -> Json:
        """A stream and its decoded content, as the provider answers when it does not stream."""

    def events_of(self, answer: Json, request: Checked) -> Iterable[Json | str]:
        """The reverse."""

    def error(self, status: int, message: str, *, overflow: bool) -> Json:
        """A failure in the provider's words. One with a `response` is an event that holds the plain form."""


def seal(encrypted: object) -> str:
    return hashlib.sha256(str(encrypted).encode()).hexdigest()[:16]


def only(what: str, names: Collection[str], allowed: Collection[str]) -> None:
    if others := sorted(set(names).difference(allowed)):
        raise Refused(f"This {what} is not allowed here: {others[0]:.100}")


def parts_of(content: Any, text_type: str, check: Callable[[Json], Json]) -> list[Json]:
    """Content that is a string or a list, as a list of checked parts."""
    return [{"type": text_type, "text": content}] if isinstance(content, str) else list(map(check, content))
