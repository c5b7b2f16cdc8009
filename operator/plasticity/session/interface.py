"""One episode's journal, paid calls and sandboxes. No other episode can be reached through it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from plasticity.api.lineage import LineageSpec
from plasticity.api.model import ModelSpec
from plasticity.money.caller import Caller
from plasticity.sandbox.interface import Image, Sandbox, SandboxRequest
from plasticity.session.channel import Channel
from plasticity.store.events import Event
from plasticity.store.records import EpisodeKey, Experiment
from plasticity.store.transcript import Transcript, transcript_of

if TYPE_CHECKING:
    from plasticity.models.relay.forwarder import Relay


@dataclass(frozen=True)
class Session:
    key: EpisodeKey
    spec: LineageSpec
    experiment: Experiment
    events: Callable[[], Sequence[Event]]
    note: Callable[[Event], None]
    channel: Channel
    open_sandbox: Callable[[SandboxRequest], Awaitable[Sandbox]]
    reattach_sandbox: Callable[[SandboxRequest], Awaitable[Sandbox | None]]
    images: Mapping[str, Image]
    """Of the programs that bring their own, by role."""

    @property
    def model(self) -> ModelSpec:
        """The one that this episode speaks to, which in a reflection need not be `spec.model`."""
        return self.channel.model

    @property
    def caller(self) -> Caller:
        return self.channel.caller

    @property
    def relay(self) -> "Relay":
        """For a program that speaks the provider's format itself."""
        return self.channel.relay

    @property
    def system_prompt(self) -> str:
        """The frozen one has the rule on calls in text if the actor's model needs it."""
        rule = f"\n\n{self.experiment.prompts['text_tool_calls']}"
        return self.experiment.prompts["system"].removesuffix(rule) + rule * self.model.text_tool_calls

    def recorded(self) -> Transcript:
        return transcript_of(self.events())
