"""What the protocol and the agents ask of an environment, whatever its kind."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

from plasticity.api.lineage import LineageSpec
from plasticity.files import Files
from plasticity.games.interface import Environment, GameSetup, Preset
from plasticity.models.interface import Tool
from plasticity.sandbox.interface import Machine, Sandboxes, Service
from plasticity.session.interface import Session
from plasticity.session.stage import Stage
from plasticity.session.workbench import Workbench
from plasticity.store.events import Event
from plasticity.store.records import Forfeit, GameResult
from plasticity.store.transcript import Step, Turn


class Episode(ABC):
    """It goes on from wherever its journal leaves it."""

    seed: int
    bench: Workbench
    """The sandbox that it needs, which opens on first use."""
    tools: Sequence[Tool]
    recovery_tools: Sequence[Tool] = ()
    """Offered in their place after a time-out, if the limits allow a recovery call."""
    services: Mapping[int, Service] = {}
    """What a program in the sandbox plays through, by port."""
    active_seconds: float | None = None
    """Its own limit on time, in place of the experiment's."""

    @property
    @abstractmethod
    def over(self) -> bool: ...

    @property
    @abstractmethod
    def moves(self) -> Sequence[str]: ...

    def admit_solution(self) -> None:  # noqa: B027
        """Lets the sandbox, which has not opened yet, hold what `Episodes.solution_command` needs."""

    async def start(self) -> None:  # noqa: B027
        """Comes before the agent plays. An episode that is already over is never started."""

    @asynccontextmanager
    async def stage(self, *, apart: bool, goes_on: bool) -> AsyncIterator[Stage]:
        """For an agent that is a program. It is `apart` if it brings an image of its own.

        One that `goes_on` from its own files has a use for a sandbox that outlives a pause.
        """
        yield Stage(self.bench, self.services)

    @abstractmethod
    def briefing(self) -> str: ...

    @abstractmethod
    async def run(self, step: Step, seconds: float) -> None:
        """Ends a step that calls one of its tools correctly. One that was cut off holds its moves."""

    async def recall(self, step: Step) -> None:  # noqa: B027
        """Passes a step that the journal holds to its end."""

    async def conclude(self, turn: Turn) -> None:  # noqa: B027
        """Takes a whole reply that calls no tool. Unless that ends the episode, the agent has stopped."""

    @abstractmethod
    async def grade(self, stopped: Forfeit | None, inventory: str) -> GameResult:
        """`stopped` is why the agent went no further. The sandbox is still open, if it ever was."""

    @abstractmethod
    async def feedback(self) -> list[dict[str, Any]]:
        """For the reflection on a training episode."""


class Episodes(ABC):
    """Begins and audits the episodes of one environment."""

    has_interpreter = False
    """Whether the actor has a Python interpreter that holds the game's API, beside Bash."""
    needs_tools = True
    """False where a reply's text alone can be the answer."""
    records_reuse = True
    """Whether its journal shows what each decision used of the inventory."""
    rulings: Sequence[str] = ()
    """On how an episode of this kind ends, where the paper leaves that open."""
    prompts: Mapping[str, str] = {}
    """In place of the built-in ones."""
    solution_command = ""
    """What the baseline `reference` runs in Bash."""

    def __init__(self, preset: Preset, environment: Environment) -> None:
        self.preset, self.environment = preset, environment

    async def prepare(self, spec: LineageSpec, sandboxes: Sandboxes) -> dict[str, str]:
        """Comes before any is begun. Returns further versions, or raises `BadInput`."""
        return {}

    def machine(self, setup: GameSetup) -> Machine | None:
        """What that episode will ask for, so that its sandbox can be started ahead."""
        return None

    @abstractmethod
    def begin(
        self, session: Session, setup: GameSetup, inventory: Files
    ) -> AbstractAsyncContextManager[Episode]: ...

    @abstractmethod
    async def audit(self, result: GameResult, events: Sequence[Event]) -> str | None:
        """What is wrong with a stored result. It runs no code that a model wrote."""

    async def loader(self, session: Session, setup: GameSetup) -> Files:
        """What the validator needs to foretell `load_failure`."""
        return {}

    async def load_failure(self, session: Session, setup: GameSetup, candidate: Files) -> str | None:
        """Why an actor could not load this inventory's tools."""
        return None
