"""A few paid calls that show whether a model does what a lineage will need of it."""

from decimal import Decimal
from itertools import pairwise
from typing import Literal, NamedTuple

from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from plasticity.api.model import ModelSpec
from plasticity.errors import BadInput, Stalled
from plasticity.models.interface import (
    CallFailed,
    ContextOverflow,
    Model,
    Prompt,
    Reply,
    Request,
    Tool,
    ToolResult,
    Usage,
)
from plasticity.models.prices import freeze_prices
from plasticity.models.providers import connect, output_limit
from plasticity.money.caller import input_bound

MOST_CALLS = 4
_TRIES = 3
_OF_THE_KEY = ("MissingKey", "BadKey", "AccountEmpty")
_MOST_BYTES_A_TOKEN = 8
_BASH = Tool("bash", "Runs a Bash command and returns its output.", "command")
_ASK_FOR_TOOL = "Call the bash tool with the command: echo ready"
_ASK_FOR_WORD = "Reply with the one word: done"


class Finding(NamedTuple):
    result: Literal["ok", "warning", "failed", "skipped"]
    detail: str


def _padding(lines: range) -> str:
    return "This list only makes the prompt long enough to be cached.\n" + "".join(
        f"Shelf {number} of the library holds {number % 7 + 2} old books about the sea.\n" for number in lines
    )


# Some providers cache from 1,024 tokens, and others from 4,096.
_SYSTEM = _padding(range(110)) + "You are helping to test a connection. Do just what you are asked."
_MORE = _padding(range(110, 350))


def _calls_bash(reply: Reply) -> bool:
    commands = ((call.arguments or {}).get("command") for call in reply.calls if call.name == _BASH.name)
    return any(isinstance(command, str) for command in commands)


class Checkup:
    """`usd` is what it has cost, with a call that broke off at its worst case. It stays within `max_usd`."""

    def __init__(self, spec: ModelSpec, api_key: str | None, max_usd: Decimal, *, with_tools: bool) -> None:
        self.usd = Decimal(0)
        self.replies: list[Reply] = []
        self.spec, self._api_key, self._max_usd = spec, api_key, max_usd
        self._tools = (_BASH,) if with_tools else ()
        self._prices, self._output_limit = freeze_prices(spec), output_limit(spec)
        self._bounds: list[int] = []

    async def run(self) -> dict[str, Finding]:
        try:
            model = connect(self.spec, self._api_key, self._output_limit)
            try:
                await self._converse(model)
            finally:
                await model.close()
        except (Stalled, CallFailed, ContextOverflow) as last:
            failure = getattr(last, "verdict", None) or last
            of_key = isinstance(failure, Stalled) and failure.reason in _OF_THE_KEY
            where = f"Call {len(self.replies) + 1}: " if self.replies else ""
            return {"key" if of_key else "calls": Finding("failed", f"{where}{failure}")}
        return {
            "key": Finding("ok", "Accepted." if self._api_key else "The server asked for none."),
            "calls": self._served(),
            "tool calls": self._tool_calls(),
            "token counts": self._token_counts(),
            "caching": self._caching(),
            "prices": self._priced(),
        }

    async def _converse(self, model: Model) -> None:
        """Goes on until a tool's result has gone back and the cache has been read."""
        messages: list[Prompt | Reply] = []
        for number in range(MOST_CALLS):
            cached, answered_tool = self._cache_reads(), any(map(_calls_bash, self.replies[:-1]))
            if number >= 2 and cached and (answered_tool or not self._tools):
                return
            wants_tool = self._tools and not any(map(_calls_bash, self.replies))
            calls = self.replies[-1].calls if self.replies else ()
            text = _MORE * (number == 2 and not cached) + (_ASK_FOR_TOOL if wants_tool else _ASK_FOR_WORD)
            messages.append(Prompt(tuple(ToolResult(call, "ready\n") for call in calls), text))
            try:
                messages.append(await self._call(model, Request(_SYSTEM, self._tools, tuple(messages), 0)))
            except ContextOverflow:
                if number < 2:
                    raise
                return  # Only the longer try at the cache is too long.

    async def _call(self, model: Model, request: Request) -> Reply:
        bound = input_bound(request)
        worst = self._prices.worst_case(bound, self._output_limit)
        async for attempt in AsyncRetrying(
            retry=retry_if_exception_type(CallFailed),
            stop=stop_after_attempt(_TRIES),
            wait=wait_exponential(0.5),
            reraise=True,
        ):
            with attempt:
                if self.usd + worst > self._max_usd:
                    raise BadInput(
                        "OverBudget", f"A call could cost ${worst:,.4f}. Raise the budget's maxUsd."
                    )
                try:
                    reply = await model.call(request)
                except (CallFailed, Stalled) as failure:
                    self.usd += worst * getattr(failure, "maybe_billed", not isinstance(failure, BadInput))
                    raise
        self.usd += self._prices.cost(reply.usage, reply.flex)
        self.replies.append(reply)
        self._bounds.append(bound)
        return reply

    def _cache_reads(self) -> int:
        return max((reply.usage.cache_read for reply in self.replies), default=0)

    def _served(self) -> Finding:
        first, *others = dict.fromkeys(reply.model for reply in self.replies)
        if others:
            return Finding("failed", f"{first!r} and then {others[0]!r} answered. A lineage would stall.")
        return Finding("ok", f"{len(self.replies)} were answered, by {first!r}.")

    def _tool_calls(self) -> Finding:
        if not self._tools:
            return Finding("skipped", "It is given no tools.")
        if any(map(_calls_bash, self.replies)):
            return Finding("ok", "It called the tool that it was asked to.")
        last = self.replies[-1]
        fix = "Turn on the server's tool calling, or set spec.model.textToolCalls."
        if last.stop == "truncated":
            fix = "Its reply was cut off: raise spec.model.maxOutputTokens."
        return Finding("failed", f"It made no valid call, and last said {last.text[:80]!r}. {fix}")

    def _token_counts(self) -> Finding:
        inputs = [reply.usage.all_input for reply in self.replies]
        outputs = [reply.usage.output for reply in self.replies]
        counts = f"Input {', '.join(map(str, inputs))}; output {', '.join(map(str, outputs))}."
        if inputs[0] < len(_SYSTEM) / _MOST_BYTES_A_TOKEN or any(
            now <= then for then, now in pairwise(inputs)
        ):
            return Finding("failed", f"{counts} The server leaves input uncounted, or cuts prompts short.")
        if any(count > bound for count, bound in zip(inputs, self._bounds, strict=True)):
            return Finding("failed", f"{counts} That is more input than was sent, so no budget would hold.")
        if not all(0 < count <= self._output_limit for count in outputs):
            return Finding("failed", f"{counts} Output must be from 1 to the limit, {self._output_limit}.")
        return Finding("ok", counts)

    def _caching(self) -> Finding:
        if read := self._cache_reads():
            return Finding("ok", f"A call read {read:,} tokens from the cache.")
        return Finding(
            "warning", "No call read from a cache. Without one, a long game costs many times more."
        )

    def _priced(self) -> Finding:
        if lacking := self._prices.lacks(sum((reply.usage for reply in self.replies), Usage())):
            return Finding(
                "failed", f"It counted cache tokens. Add {' and '.join(lacking)} to spec.model.prices."
            )
        tier = self._prices.tiers[0]
        return Finding(
            "ok",
            f"Input ${float(tier.input):g}, cache read ${float(tier.cache_read):g} and output "
            f"${float(tier.output):g} for a million tokens, from {self._prices.source}.",
        )
