"""What the protocol asks of an agent."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from plasticity.api.lineage import LineageSpec
from plasticity.episodes.interface import Episode, Episodes
from plasticity.models.interface import Model
from plasticity.models.providers import connect
from plasticity.session.interface import Session
from plasticity.store.records import Forfeit


class Agent(ABC):
    """Making one starts nothing, and raises `BadInput` if it cannot play these episodes."""

    prompts: Mapping[str, str] = {}
    """In place of the built-in ones."""
    departures: Sequence[str] = ()

    def __init__(self, spec: LineageSpec, episodes: Episodes) -> None:
        self._spec, self._episodes = spec, episodes

    @property
    def needs_tools(self) -> bool:
        """Whether a model that never makes a tool call cannot play at all."""
        return self._episodes.needs_tools

    def model(self, api_key: str | None, max_output_tokens: int) -> Model:
        """What answers the calls of its sessions."""
        return connect(self._spec.model, api_key, max_output_tokens)

    @abstractmethod
    async def play(self, session: Session, episode: Episode) -> Forfeit | None:
        """Returns None once the episode is over, or else why it stopped.

        `ContextOverflow` and `SandboxWrecked` may pass through, and are such reasons too.
        """
