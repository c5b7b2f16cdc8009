"""An episode's exchange with the model. Turns that the journal holds are read back, not paid again."""

from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from itertools import takewhile

from plasticity.errors import BadInput
from plasticity.models.interface import ContextOverflow, Prompt, Reply, Request, Tool, ToolCall, ToolResult
from plasticity.session.interface import Session
from plasticity.store.events import Caveat, Discarded, Event, Replied
from plasticity.store.records import Forfeit
from plasticity.store.transcript import Turn

CALLS_PER_REPLY = 64


class Conversation:
    def __init__(self, session: Session, seed: int, before_paying: Callable[[], Awaitable[object]]) -> None:
        self.turns: list[Turn] = []
        self._session, self._seed = session, seed
        self._recorded = deque(session.recorded().turns)
        self._before_paying = before_paying
        self._messages: list[Prompt | Reply] = []

    async def ask(self, text: str, tools: Sequence[Tool], *, fresh: bool = False) -> Turn:
        """Sends the results of the last turn's steps and then `text`; or, if `fresh`, nothing but `text`."""
        if recorded := self._recorded.popleft() if self._recorded else None:
            text, fresh = recorded.prompt, recorded.fresh
        else:
            await self._before_paying()
            text = "\n\n".join([*self._caveats(), text])
        steps = self.turns[-1].steps if self.turns and not fresh else []
        results = tuple(ToolResult(step.call, step.ran.output.text) for step in steps if step.ran)
        messages = [*([] if fresh else self._messages), Prompt(results, text)]
        turn = recorded or await self._pay(messages, tools)
        self._messages = [*messages, turn.reply]
        self.turns.append(turn)
        return turn

    def _caveats(self) -> list[str]:
        events = reversed(self._session.events())
        untold = takewhile(lambda event: not _ends_a_turn(event), events)
        return sorted({event.text for event in untold if isinstance(event, Caveat)})

    async def _pay(self, messages: Sequence[Prompt | Reply], tools: Sequence[Tool]) -> Turn:
        request = Request(self._session.system_prompt, tools, messages, self._seed)
        try:
            return Turn.of(await self._session.caller.call(self._session.key, request))
        except ContextOverflow as overflow:
            if self.turns:
                raise
            # The agent has said nothing yet, so this cannot be its fault.
            raise BadInput(
                "ContextTooSmall",
                f"The first prompt and spec.{self._session.caller.field}.maxOutputTokens do not fit the "
                f"model's context: {overflow}",
            ) from overflow


def _ends_a_turn(event: Event) -> bool:
    return isinstance(event, Discarded) or (isinstance(event, Replied) and not event.set_aside)


def objection(call: ToolCall, position: int, tools: Sequence[Tool]) -> str | None:
    """Why a call cannot be run, in words for the model."""
    if position >= CALLS_PER_REPLY:
        return f"Error: only the first {CALLS_PER_REPLY} tool calls of a reply are run."
    tool = next((tool for tool in tools if tool.name == call.name), None)
    if tool is None:
        return f"Error: there is no such tool. The tools are: {', '.join(tool.name for tool in tools)}."
    if call.arguments is None:
        return "Error: the arguments were cut off or were not a JSON object, so nothing was run."
    if tool.parameter and not isinstance(call.arguments.get(tool.parameter), str):
        return f"Error: {tool.name} needs a string argument named {tool.parameter}."
    return None


def silence(reply: Reply) -> Forfeit | None:
    if reply.stop == "refused":
        return "refusal"
    if reply.calls:
        return None
    return "output-exhausted" if reply.stop == "truncated" else "no-tool-call"
