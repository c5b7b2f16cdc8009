"""What every episode of a running lineage works with."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from plasticity.agent.calling import Caller
from plasticity.agent.outlook import Outlook
from plasticity.api.lineage import LineageSpec
from plasticity.games.interface import Environment, Preset
from plasticity.sandbox.interface import Sandboxes
from plasticity.store.recording import Recorder
from plasticity.store.records import Experiment

if TYPE_CHECKING:
    from plasticity.models.relay.forwarding import Relay


@dataclass(frozen=True)
class Context:
    spec: LineageSpec
    experiment: Experiment
    preset: Preset
    environment: Environment
    sandboxes: Sandboxes
    caller: Caller
    recorder: Recorder
    relay: "Relay | None" = None
    """Set when a coding agent drives the model."""

    @cached_property
    def outlook(self) -> Outlook:
        return Outlook(self.sandboxes)
