"""A running lineage's parts. Only the protocol holds them all: agents and methods get a `Session`."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from plasticity.agents.interface import Agent
from plasticity.agents.program.images import machine_of
from plasticity.api.lineage import LineageSpec
from plasticity.episodes.interface import Episodes
from plasticity.learning.interface import Method
from plasticity.models.ledger import Role
from plasticity.protocol.outlook import Outlook
from plasticity.protocol.setups import setup_of
from plasticity.sandbox.interface import Image, Need, Sandbox, Sandboxes, SandboxRequest
from plasticity.session.channel import Channel
from plasticity.session.interface import Session
from plasticity.store.recorder import Recorder
from plasticity.store.records import EpisodeKey, Experiment
from plasticity.store.shelf import Shelves
from plasticity.store.transcript import trials_of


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
    images: Mapping[str, Image]
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    """Has the scheduler look again."""
    episode_ended: asyncio.Event = field(default_factory=asyncio.Event)
    opening: dict[EpisodeKey, float] = field(default_factory=dict)
    """Since when each episode has been waiting for a sandbox."""

    @cached_property
    def outlook(self) -> Outlook:
        return Outlook(self.sandboxes, self._need)

    def _need(self, key: EpisodeKey) -> Need:
        own = machine_of(image, self.spec) if (image := self.images.get(key.role)) else None
        if key.part == "reflection":
            return Need("reflection", key.checkpoint, own)
        setup = setup_of(self.experiment, self.episodes.preset, key)
        return Need("actor", key.checkpoint, self.episodes.machine(setup) or own)

    def assignment(self, key: EpisodeKey) -> tuple[str, EpisodeKey]:
        """An episode's inventory, and whose game it plays."""
        head = self.recorder.head
        if key.part != "trial":
            return head.checkpoints[key.checkpoint].inventory_for(key), key
        trial = trials_of(head, self.recorder.unfinished)[key.number]
        return trial.inventory, EpisodeKey(key.checkpoint, "train", trial.game)

    def session(self, key: EpisodeKey) -> Session:
        shelf = self.shelves.of(key)
        # A trial game's reflection waits for it. But an actor's own image may need that one place itself.
        beside = key.part == "trial" and "actor" not in self.images

        async def open_sandbox(request: SandboxRequest) -> Sandbox:
            self.outlook.drop(key)
            self.opening[key] = time.monotonic()
            try:
                return await self.sandboxes.open(
                    replace(request, shelf=shelf, second=request.second or beside)
                )
            finally:
                self.opening.pop(key, None)

        return Session(
            key,
            self.spec,
            self.experiment,
            lambda: self.recorder.unfinished.get(key, []),
            partial(self.recorder.note, key),
            self.channels[self.recorder.head.owner(key.role)],
            open_sandbox,
            lambda request: self.sandboxes.reattach(replace(request, shelf=shelf)),
            self.images,
        )
