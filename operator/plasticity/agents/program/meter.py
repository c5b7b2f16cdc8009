"""Pays for a program's model calls one at a time, and journals them as an episode's turns."""

from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from plasticity.errors import BadInput
from plasticity.models.interface import Reply
from plasticity.models.relay.forwarder import Relay
from plasticity.models.relay.interface import Checked, Refused
from plasticity.models.relay.news import News
from plasticity.models.safe_json import Json
from plasticity.money.caller import FRAMING_TOKENS, Asked, Bounds
from plasticity.sandbox import awake
from plasticity.sandbox.guest.output import Output
from plasticity.sandbox.interface import ToolOutput
from plasticity.session.interface import Session
from plasticity.store.events import Redone, Replied, ToolRan
from plasticity.store.transcript import Turn

UNREPORTED = "[The program was ended before it reported this call's output.]"
PROVIDER_REFUSALS = 30
"""In a row. A program drops features one by one when it is refused, and an agent may try things by hand."""


def _bounded(text: str) -> str:
    output = Output()
    output.add(text.encode())
    return output.text()


class Owed(NamedTuple):
    answer: Json
    seconds: float = 0
    place: int = -1
    """Among the journal's turns, if it was paid for before this start."""


class Meter:
    """A reply's `native` is its seals. For a `repeatable` program it also has a digest and the answer."""

    def __init__(
        self, session: Session, relay: Relay, recorded: Sequence[Turn], *, repeatable: bool = False
    ) -> None:
        self.calls = self.output_tokens = 0
        self.last: Reply | None = None
        self.in_flight = False
        self._session, self._relay = session, relay
        self._repeatable = repeatable
        self._owed: defaultdict[str, deque[Owed]] = defaultdict(deque)
        self._unclaimed: dict[int, Reply] = {}
        self._news = News()
        self._unanswered: dict[str, None] = {}
        self._sealed_tokens: dict[str, int] = {}
        self._refusals = 0
        self._replied_at = awake.seconds()
        for turn in recorded:
            self._take(turn.reply)
            for step in turn.steps:
                if step.ran:
                    self._unanswered.pop(step.call.id, None)

    def begin_again(self) -> None:
        """The program starts from its beginning. It is owed each answer, which counts when it asks again."""
        self.calls, self.output_tokens, self.last = 0, 0, None
        self._owed.clear()
        turns = self._session.recorded().turns
        self._unclaimed = {place: turn.reply for place, turn in enumerate(turns)}
        for place, turn in enumerate(turns):
            if isinstance(native := turn.reply.native, dict):
                self._owed[native["request"]].append(Owed(native["answer"], turn.seconds, place))

    def recall(self, request: Checked) -> Owed | None:
        """An answer that is already paid for. Equal requests get theirs in order."""
        owed = queue.popleft() if (queue := self._owed.get(request.digest)) else None
        if owed and (reply := self._unclaimed.pop(owed.place, None)):
            self._count(reply)
            self._news.tell(request, reply.text)
        return owed

    def give_up_unclaimed(self) -> None:
        """Once it has ended: replies that it did not ask for again had no part in its work."""
        turns = len(self._session.recorded().turns) if self._unclaimed else 0
        for gone, place in enumerate(sorted(self._unclaimed, reverse=True)):
            self._session.note(Redone(turns - gone - 1 - place))
        self._unclaimed.clear()

    def keep(self, request: Checked, answer: Json) -> None:
        """For a sender that has left, and may ask again."""
        self._owed[request.digest].appendleft(Owed(answer))

    def note_results(self, request: Checked) -> None:
        seconds, results = round(awake.seconds() - self._replied_at, 4), request.results
        by_place = enumerate(self.last.calls if self.last else ())
        results = {call.id: results[place] for place, call in by_place if place in results} | results
        for call in [call for call in self._unanswered if call in results]:
            self._note_result(call, results[call], seconds)
            seconds = 0

    def close_calls(self) -> None:
        for call in list(self._unanswered):
            self._note_result(call, UNREPORTED, 0)

    async def pay(self, request: Checked) -> tuple[Replied, Json]:
        answer: Json = {}

        async def send() -> Reply:
            nonlocal answer
            self.in_flight = True
            try:
                reply, answer = await self._relay.send(request)
            except BaseException:
                self.in_flight = False
                raise
            seals = request.api.seals_of(reply.native)
            whole = {"seals": seals, "request": request.digest, "answer": answer}
            reply = replace(reply, native=whole if self._repeatable else seals)
            self._take(reply)  # Here, since the reply is journalled even if its caller is cancelled.
            return reply

        sealed = sum(self._sealed_tokens.get(seal, self._relay.output_limit) for seal in request.seals)
        bound = len(self._relay.content(request, request.limit)) + sealed + FRAMING_TOKENS
        # Claude Code's and Codex's own instructions would crowd out the rest.
        said = self._news.of(request) if self._repeatable else filter(None, request.prompt)
        asked = Asked(_bounded("\n\n".join(said)), request.fresh, insist=not self._refusals)
        try:
            replied = await self._session.caller.pay(self._session.key, asked, Bounds(bound, bound), send)
        except BadInput as refusal:
            self._refusals += 1
            if refusal.reason != "RequestRefused" or self._refusals >= PROVIDER_REFUSALS:
                raise
            raise Refused(str(refusal)) from None
        finally:
            self.in_flight = False
        self._refusals, self._replied_at = 0, awake.seconds()
        self._news.tell(request, replied.reply.text)
        return replied, answer

    def _count(self, reply: Reply) -> None:
        self.last = reply
        self.calls += 1
        self.output_tokens += reply.usage.output

    def _take(self, reply: Reply) -> None:
        self._count(reply)
        self._unanswered |= dict.fromkeys(call.id for call in reply.calls if call.id)
        seals = reply.native["seals"] if isinstance(reply.native, dict) else reply.native
        self._sealed_tokens |= dict.fromkeys(seals or (), reply.usage.output)

    def _note_result(self, call: str, text: str, seconds: float) -> None:
        del self._unanswered[call]
        self._session.note(ToolRan(ToolOutput(_bounded(text)), seconds, call=call))
