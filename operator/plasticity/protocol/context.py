"""A running lineage's parts. Only the protocol holds them all: agents and methods get a `Session`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

from plasticity.agents.interface import Agent
from plasticity.api.lineage import LineageSpec
from plasticity.episodes.interface import Episodes
from plasticity.learning.interface import Method
from plasticity.models.ledger import Role
from plasticity.protocol.outlook import Outlook
from plasticity.sandbox.interface import Sandbox, Sandboxes, SandboxRequest
from plasticity.session.channel import Channel
from plasticity.session.interface import Session
from plasticity.store.recorder import Recorder
from plasticity.store.records import EpisodeKey, Experiment
from plasticity.store.shelf import Shelves


@dataclass(frozen=True)
class Context:
    spec: LineageSpec
    experiment: Experiment
    episodes: Episodes
    agent: Agent
    method: Method
    sandboxes: Sandboxes
    channels: Mapping[Role, Channel]
    """Of each role that has a model of its own."""
    recorder: Recorder
    shelves: Shelves

    @cached_property
    def outlook(self) -> Outlook:
        return Outlook(self.sandboxes)

    def session(self, key: EpisodeKey) -> Session:
        shelf = self.shelves.of(key)

        async def open_sandbox(request: SandboxRequest) -> Sandbox:
            self.outlook.drop(key)
            return await self.sandboxes.open(replace(request, shelf=shelf))

        return Session(
            key,
            self.spec,
            self.experiment,
            lambda: self.recorder.unfinished.get(key, []),
            partial(self.recorder.note, key),
            self.channels[self.recorder.head.owner(key.role)],
            open_sandbox,
            lambda request: self.sandboxes.reattach(replace(request, shelf=shelf)),
        )
