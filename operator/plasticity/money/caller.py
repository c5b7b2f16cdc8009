"""Makes a paid call: reserves its worst case, journals it, sends it, books it, and retries."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from decimal import Decimal
from functools import partial
from typing import NamedTuple, Protocol

from msgspec import json
from msgspec.structs import replace

from plasticity.backoff import pauses
from plasticity.errors import BadInput, Stalled, about_model
from plasticity.models.interface import (
    CallFailed,
    ContextOverflow,
    CountFell,
    Model,
    Reply,
    Request,
    Unexplained,
    Usage,
)
from plasticity.models.ledger import FIELDS, Role
from plasticity.models.prices import PriceList, unpriced_cache
from plasticity.money.budget import UNLIMITED, Allowance, Budget
from plasticity.money.inquiry import Ask, Use, confirm, inquire, is_used, recount
from plasticity.money.pace import Pace
from plasticity.money.patience import Patience
from plasticity.sandbox import awake
from plasticity.shielding import task_to_shield
from plasticity.store.amendments import SERVED_MODEL
from plasticity.store.events import CallLost, CallSent, Event, Replied
from plasticity.store.records import EpisodeKey

FRAMING_TOKENS = 1500
"""Room for what a provider adds to a request, such as its own instructions on tool use."""

Send = Callable[[], Awaitable[Reply]]


class Asked(NamedTuple):
    text: str
    fresh: bool
    use: Use = "always"
    insist: bool = True
    """A refusal is tried again, in case it passes."""


class Bounds(NamedTuple):
    """The most input tokens that a call can have, for the budget and for the allowance."""

    budgeted: int
    allowed: int


class Books(Protocol):
    """Where calls are journalled, and on what terms: a lineage's records, or a diagnosis's."""

    served_model: str | None

    @property
    def prices(self) -> PriceList: ...
    @property
    def max_output_tokens(self) -> int: ...
    def note(self, key: EpisodeKey, event: Event) -> None: ...
    async def flush(self) -> None: ...


def input_bound(request: Request) -> int:
    """No token is shorter than a byte, and the provider has already counted all up to its last reply."""
    known, new = 0, list(request.messages)
    if len(new) > 1 and isinstance(last := new[-2], Reply):
        # The new prompt repeats the last reply's tool calls, which covers their being framed anew.
        known, new = last.usage.total + len(last.text.encode()), new[-1:]
    return known + FRAMING_TOKENS + len(json.encode([request.system, request.tools, new]))


class Caller:
    def __init__(
        self,
        model: Model,
        recorder: Books,
        budget: Budget,
        allowance: Allowance = UNLIMITED,
        also_served: Collection[str] = (),
        role: Role = "actor",
    ) -> None:
        """`also_served` are other names that the model's replies may bear."""
        self._also_served, self._role, self.field = also_served, role, FIELDS[role]
        self.first_answer: asyncio.Future[None] = asyncio.Future()
        """Done once the right model has answered."""
        self.errors: Counter[str] = Counter()
        self.trouble: str | None = None
        self._model, self._recorder, self._budget = model, recorder, budget
        self._allowance = allowance
        self._counted: dict[EpisodeKey, Usage] = {}
        self._pace = Pace()
        self._failing_since: float | None = None
        self._in_flight: dict[asyncio.Task[Replied], EpisodeKey] = {}

    async def call(self, key: EpisodeKey, request: Request, *, noted_as: str = "") -> Replied:
        """`noted_as` is journalled in place of the prompt."""
        with about_model(self.field):
            return await self._call(request, partial(self._ask, key, noted_as or request.messages[-1].text))

    async def trial(self, key: EpisodeKey, request: Request) -> Reply:
        """A call that tests the server. It is booked as discarded."""
        with about_model(self.field):
            return (await self._ask(key, request.messages[-1].text, request, "never")).reply

    async def _call(self, request: Request, ask: Ask) -> Replied:
        try:
            replied = await ask(request, "if-spoken")
        except Unexplained as refusal:
            if len(request.messages) == 1:
                raise
            return await inquire(request, self._recorder.max_output_tokens, refusal, ask)
        except CountFell as fall:
            replied = await recount(request, self._recorder.max_output_tokens, fall, ask)
        return await confirm(request, replied.reply, ask) if replied.set_aside else replied

    async def _ask(self, key: EpisodeKey, text: str, request: Request, use: Use) -> Replied:
        prompt = Asked(text, len(request.messages) == 1, use, insist=request.output_limit is None)
        bound = doubted = input_bound(request)
        last = request.messages[-2] if len(request.messages) > 1 else None
        if isinstance(last, Reply) and last.usage != self._counted.get(key):
            # That count comes from the store, and the allowance is not the store's owner's to stretch.
            doubted = max(
                bound, FRAMING_TOKENS + len(json.encode([request.system, request.tools, request.messages]))
            )
        return await self._pay(key, prompt, Bounds(bound, doubted), lambda: self._model.call(request))

    async def pay(self, key: EpisodeKey, prompt: Asked, bounds: Bounds, send: Send) -> Replied:
        """Returns once the reply is durable. If cancelled, a call that was sent is still journalled.

        An episode may have one under way at a time. `send` is one try, and fails as `Model.call` does.
        """
        with about_model(self.field):
            return await self._pay(key, prompt, bounds, send)

    async def _pay(self, key: EpisodeKey, prompt: Asked, bounds: Bounds, send: Send) -> Replied:
        patience = Patience(with_refusals=prompt.insist)
        for pause in pauses(0.5, 60):
            try:
                async with self._pace.slot():
                    worst, allowed = await self._reserve(key, bounds)
                    sending = task_to_shield(self._send(key, prompt, bounds, worst, allowed, send))
                    self._in_flight[sending] = key
                    sending.add_done_callback(self._in_flight.pop)
                    replied = await asyncio.shield(sending)
                break
            except CallFailed as failure:
                self._note_failure(failure, patience)
            await asyncio.sleep(pause)
        self.trouble = self._failing_since = None
        if self._is_foreign(replied.reply):
            part = SERVED_MODEL.get(self._role)
            offer = f' If it is the same, add {{{part}: "{replied.reply.model}"}} to spec.acceptChanges.'
            raise Stalled(
                "ModelChanged",
                f"The provider now serves {replied.reply.model!r}, but this lineage began with "
                f"{self._recorder.served_model!r}. It goes on when that model is back."
                + (offer if part else ""),
            )
        if missing := self._recorder.prices.lacks(replied.reply.usage):
            raise unpriced_cache(self._recorder.prices, missing)
        if not self.first_answer.done():
            self.first_answer.set_result(None)
        return replied

    def _is_foreign(self, reply: Reply) -> bool:
        return reply.model != self._recorder.served_model and reply.model not in self._also_served

    async def land(self) -> None:
        """Waits for the calls in flight."""
        if self._in_flight:
            self.trouble = "Waiting for the calls in flight, which are paid for."
            await asyncio.gather(*self._in_flight, return_exceptions=True)
        self.trouble = None

    async def land_one(self, key: EpisodeKey) -> None:
        """Waits until an episode's call in flight is journalled, as it must be before the next or the end."""
        if sending := [task for task, sender in self._in_flight.items() if sender == key]:
            await asyncio.shield(asyncio.gather(*sending, return_exceptions=True))

    async def _reserve(self, key: EpisodeKey, bounds: Bounds) -> tuple[Decimal, Decimal]:
        most = self._recorder.max_output_tokens
        worst = self._recorder.prices.worst_case(bounds.budgeted, most)
        await self._budget.reserve(worst, key.checkpoint)
        try:
            return worst, await self._allowance.reserve(bounds.allowed, most)
        except BaseException:
            self._budget.settle(worst, Decimal(0))
            raise

    async def _send(
        self, key: EpisodeKey, prompt: Asked, bounds: Bounds, worst: Decimal, allowed: Decimal, send: Send
    ) -> Replied:
        recorder = self._recorder
        spent, usage, confirmed, flex = worst, None, True, False
        try:
            recorder.note(key, CallSent(round(time.time(), 3), worst))
            await recorder.flush()
            began = awake.seconds()
            reply = await send()
            usage = self._counted[key] = reply.usage
            seconds = round(awake.seconds() - began, 3)
            spent = recorder.prices.cost(reply.usage, flex := reply.flex)
            recorder.served_model = recorder.served_model or reply.model
            set_aside = not is_used(reply, prompt.use) or self._is_foreign(reply)
            unpriced = bool(recorder.prices.lacks(reply.usage))
            replied = Replied(prompt.text, reply, spent, set_aside, prompt.fresh, seconds, unpriced=unpriced)
            recorder.note(key, replied)
        except Exception as error:
            lost = _lost(error)
            if confirmed := not lost.maybe_billed:
                spent, usage = Decimal(0), Usage()
            elif isinstance(error, CallFailed) and error.counted:
                spent, usage = recorder.prices.cost(error.counted), error.counted
            elif isinstance(error, CallFailed) and error.most_output is not None:
                spent = min(worst, recorder.prices.worst_case(bounds.budgeted, error.most_output))
                usage = Usage(input=bounds.allowed, output=error.most_output)
            recorder.note(key, replace(lost, at_most_usd=spent) if usage and lost.maybe_billed else lost)
            raise
        finally:
            self._budget.settle(worst, spent)
            self._allowance.settle(allowed, usage, confirmed=confirmed, flex=flex)
        await recorder.flush()
        return replied

    def _note_failure(self, failure: CallFailed, patience: Patience) -> None:
        self.errors[failure.cause] += 1
        self.trouble = f"Waiting for the provider: {failure}"
        answered = self._recorder.served_model is not None
        self._failing_since = self._failing_since or awake.seconds()
        outage = awake.seconds() - self._failing_since
        patience.bear(failure, ever_answered=answered, billed_waves=self._pace.billed_waves, outage=outage)


def _lost(error: Exception) -> CallLost:
    if isinstance(error, CallFailed):
        return CallLost(error.cause, error.maybe_billed)
    if isinstance(error, ContextOverflow):
        return CallLost("context-overflow", maybe_billed=False)
    cause = error.reason if isinstance(error, Stalled) else type(error).__name__
    return CallLost(cause, maybe_billed=not isinstance(error, BadInput))
