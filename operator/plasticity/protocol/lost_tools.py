"""Tells a model that chose to call no tool from a server that has stopped passing tool calls on."""

import re
from collections.abc import Sequence

from plasticity.agents.interface import Agent
from plasticity.api.lineage import LineageSpec
from plasticity.errors import Stalled
from plasticity.models.interface import Prompt, Request, Tool
from plasticity.protocol.tool_check import has_valid_call, is_proven
from plasticity.session.interface import Session
from plasticity.store.events import CallLost, CallSent, Discarded, Event, Redone, Replied
from plasticity.store.recorder import Recorder
from plasticity.store.records import EpisodeKey
from plasticity.store.transcript import transcript_of

TRIES = 3
PING = Tool("ping", "Tests the connection.", "word")
TRIAL = "This only tests the connection. Call the tool ping, with any word."
UNPARSED_CALL = re.compile(
    r'<[^<>\n]{0,9}tool.call|<function=|<invoke |\[TOOL_CALLS]|to=functions\.|"name": ?"(bash|python)"'
)
"""How a call looks in the commonest templates, when no parser has taken it out of the text."""


def is_suspect(recorder: Recorder, key: EpisodeKey, spec: LineageSpec, agent: Agent) -> bool:
    """Whether an episode ends in a reply that such a server would send. A first silence is tool_check's."""
    if spec.agent_of(key.role) != "builtin" or not spec.model.paid:
        return False
    events = recorder.unfinished.get(key, [])
    if key.role == "actor":
        must_call = needs_tools = agent.needs_tools and is_proven(recorder, spec.rounds)
    else:  # No game has shown that a reflection's own model can call tools.
        needs_tools, must_call = spec.reflection.method == "paper", spec.reflection.model is not None
    turns = transcript_of(events).turns if needs_tools else []
    if not turns or turns[-1].steps or turns[-1].reply.stop != "done":
        return False
    return bool(UNPARSED_CALL.search(turns[-1].reply.text)) or (must_call and not has_valid_call(events))


async def check_server(session: Session) -> None:
    rule = session.experiment.prompts["text_tool_calls"] * session.model.text_tool_calls
    for _ in range(TRIES):
        if (
            await session.caller.trial(session.key, Request(rule, [PING], [Prompt((), TRIAL)], seed=0))
        ).calls:
            return
    raise Stalled(
        "NoToolCalls",
        f"spec.{session.caller.field} called no tool in {session.key.id}, nor when {TRIES} trials asked it "
        "to, so that reply does not count. See that its server has a template and a parser for tool "
        "calls. The next run asks again.",
    )


def take_back(recorder: Recorder, spec: LineageSpec, agent: Agent) -> None:
    """A trial says nothing of a reply from an earlier run, as the server may have been mended since."""
    for key, events in list(recorder.unfinished.items()):
        if is_suspect(recorder, key, spec, agent):
            recorder.note(key, Redone() if _led_to_nothing(events) else Discarded("no tool call got through"))


def _led_to_nothing(events: Sequence[Event]) -> bool:
    acts = (each for each in reversed(events) if not isinstance(each, CallSent | CallLost))
    return isinstance(
        next(each for each in acts if not (isinstance(each, Replied) and each.set_aside)), Replied
    )
