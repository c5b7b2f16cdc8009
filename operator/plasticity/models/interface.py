"""One model call, in terms that are the same for every provider."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import add
from typing import Any, Literal, Protocol

from msgspec import Struct
from msgspec.structs import astuple

from plasticity.errors import BadInput, Stalled


class Tool(Struct, frozen=True):
    name: str
    description: str
    parameter: str | None = None
    """Every tool takes one required string, or nothing."""


class ToolCall(Struct, frozen=True):
    id: str
    name: str
    arguments: dict[str, Any] | None
    """None when they were cut off, or were not a JSON object."""


class ToolResult(Struct, frozen=True):
    call: ToolCall
    text: str


# `dict` gives a message a place for its encoded bytes, which are neither stored nor compared.
class Prompt(Struct, frozen=True, dict=True):
    """Our turn: a result for each tool call of the last reply, then text."""

    results: tuple[ToolResult, ...]
    text: str


class Usage(Struct, frozen=True, omit_defaults=True):
    """Tokens in disjoint buckets."""

    input: int = 0
    cache_read: int = 0
    cache_write_5m: int = 0
    cache_write_1h: int = 0
    output: int = 0
    """Reasoning included."""

    @property
    def all_input(self) -> int:
        return self.input + self.cache_read + self.cache_write_5m + self.cache_write_1h

    @property
    def total(self) -> int:
        return self.all_input + self.output

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(add, astuple(self), astuple(other)))


class Reply(Struct, frozen=True, omit_defaults=True, dict=True):
    model: str
    """The id that the provider says it served."""
    usage: Usage
    text: str = ""
    reasoning: str = ""
    """The readable part, for transcripts."""
    calls: tuple[ToolCall, ...] = ()
    stop: Literal["done", "truncated", "refused"] = "done"
    native: Any = None
    """JSON that holds the provider's own content, signatures included."""
    doubt: str | None = None
    """What is wrong with it, if a failing server would send the same."""
    flex: bool = False
    """The provider says that it served it on its flex tier."""

    @property
    def is_blank(self) -> bool:
        return not (self.text.strip() or self.reasoning.strip() or self.calls)


@dataclass(frozen=True)
class Request:
    system: str
    tools: Sequence[Tool]
    messages: Sequence[Prompt | Reply]
    """They alternate, beginning and ending with a `Prompt`, and only ever grow."""
    seed: int
    """The same throughout an episode. For scripted agents; a provider never sees it."""
    output_limit: int | None = None
    """Set only in a trial, which seeks the cause of a failure."""


FailureCause = Literal["rate-limit", "overloaded", "server-error", "connection", "stalled-stream", "refused"]


class CallFailed(Exception):
    """A failure that is worth another try. The message holds no key."""

    def __init__(
        self,
        cause: FailureCause,
        message: str,
        *,
        maybe_billed: bool,
        retry_after: float | None = None,
        counted: Usage | None = None,
        most_output: int | None = None,
        verdict: Exception | None = None,
    ) -> None:
        super().__init__(message)
        self.cause = cause
        self.maybe_billed = maybe_billed
        self.retry_after = retry_after
        self.counted = counted
        """The server's own count, if the call ended with one."""
        self.most_output = most_output
        """The most tokens that were written, if the call is known to have ended."""
        self.verdict = verdict
        """What the failure means if it does not pass in a few tries."""


class Unexplained(BadInput):
    """The provider keeps refusing a request, in words that we do not know."""

    def __init__(self, words: str) -> None:
        super().__init__("RequestRefused", f"The provider refused the request. {words}")


class CountFell(Stalled):
    """The server keeps counting fewer tokens in a conversation than it did when that was shorter."""

    def __init__(self, words: str, counted: int) -> None:
        super().__init__("PromptTruncated", words)
        self.counted = counted


def unbelievable(doubt: str) -> Stalled:
    return Stalled("EmptyReplies", f"The provider keeps sending a reply that {doubt}, so it is not scored.")


class ContextOverflow(Exception):
    """The provider turned the request away, unbilled, as longer than the model's context."""


class Model(Protocol):
    async def call(self, request: Request) -> Reply:
        """One try, with no retries. Raises `CallFailed`, `ContextOverflow`, or `Stalled`.

        `BadInput` means that the provider refused the request and billed nothing. After any other
        `Stalled` the call may have been billed.
        """

    async def close(self) -> None: ...
