"""What the protocol asks of a learning method. Validation and the gate are not the method's."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from plasticity.files import Files
from plasticity.games.interface import Limits
from plasticity.session.interface import Session


class Rejected(Exception):
    """The attempt is paid for, and the inventory stays as it was. The message goes to the next attempt."""


class Outcomes(NamedTuple):
    mean_score: float | None
    games: Sequence[Mapping[str, Any]]
    """As in summary.json, each with the number of the training `game` that it repeats."""
    feedback: Files


class Trials(Protocol):
    @property
    def left(self) -> int: ...

    async def play(self, candidate: Files, games: Sequence[int]) -> Outcomes:
        """Has these of the round's training games played again, or raises `Rejected`. One at a time."""


@dataclass(frozen=True)
class Brief:
    parent: Files
    feedback: Files
    """This checkpoint's training games, and the attempts that were rejected."""
    latest_error: str | None
    trials: Trials


class Habit(NamedTuple):
    """What a plan assumes of an episode's calls, in tokens for each."""

    calls: int
    output: int
    tool_output: int = 0
    fresh_input: int = 0
    """Where each call stands alone, in place of a conversation that grows."""


class Method(ABC):
    tracks = False
    """Every file must be listed in the tracking files. Otherwise the actor is given AGENTS.md."""
    trial_games = 0
    """The most that it may have played in a round."""
    departures: Sequence[str] = ()
    unknowns: Sequence[str] = ()
    """What a plan cannot know of its cost."""

    def habits(self, limits: Limits) -> tuple[Habit, Habit]:
        """Of a light attempt and a heavy one."""
        most = limits.reflection_calls
        return Habit(min(10, most), 1_000, 1_000), Habit(most, 3_000, 3_000)

    @abstractmethod
    async def propose(self, session: Session, brief: Brief) -> Files:
        """Returns a candidate for the next inventory, or raises `Rejected`."""
