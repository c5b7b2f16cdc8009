"""What a game gives the protocol. A new game is a folder beside this file whose package has `PRESETS`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from plasticity.api.splits import Split
from plasticity.sandbox.interface import BoardCode


class IllegalMove(Exception):
    """The message is shown to the agent, and play goes on."""


class OpponentFailed(Exception):
    """An engine crashed or hung. The game goes on from its journal and is never scored for it."""


class SplitPlan(Struct, frozen=True):
    games: int
    levels: tuple[int, ...]


class Limits(Struct, frozen=True):
    actor_calls: int
    actor_tool_seconds: int
    recovery_call: bool
    reflection_calls: int
    reflection_tool_seconds: int
    reflection_attempts: int


class GameSetup(Struct, frozen=True):
    """Everything that decides one game, apart from the moves."""

    split: Split
    index: int
    """Its place in the split. Sides alternate with it."""
    level: int
    side: str
    seed: int
    """Below 2**31. Training and held-out seeds never meet."""


class Outcome(Struct, frozen=True):
    score: float
    ending: str
    """A short lower-case phrase, such as `checkmate`."""


class Game(ABC):
    """The real game, on the trusted side. Only `opponent_move` and `feedback` may need an engine."""

    moves: list[str]
    """Both sides' moves in canonical form, starting with any fixed opening."""

    @abstractmethod
    def parse(self, text: str) -> str:
        """The canonical form of untrusted text that is legal now, or `IllegalMove`."""

    @abstractmethod
    async def play(self, move: str) -> None:
        """Plays a result of `parse` or `opponent_move` for the side to move."""

    @abstractmethod
    def actor_to_move(self) -> bool: ...

    @abstractmethod
    async def opponent_move(self) -> str:
        """Chooses a move without playing it."""

    @abstractmethod
    def outcome(self) -> Outcome | None:
        """The actor's result, once the game is over."""

    @abstractmethod
    def state(self) -> dict[str, Any]:
        """What the actor may see, as JSON. It never hints at the split or the level."""

    @abstractmethod
    def legal_moves(self) -> list[str]:
        """Empty once the game is over."""

    @abstractmethod
    async def feedback(self) -> list[dict[str, Any]]:
        """A JSON row for each of the actor's moves so far, with `ply` (its index in `moves`) and `move`."""


class Environment(ABC):
    """Makes games and owns the engines that they share. Creating one starts nothing."""

    @abstractmethod
    async def prepare(self, splits: Mapping[Split, SplitPlan]) -> dict[str, str]:
        """Returns the version of each engine and rule set, or raises `BadInput` if it cannot play these."""

    @abstractmethod
    def new_game(self, setup: GameSetup) -> Game:
        """Works without `prepare`, so that records can be replayed where no engine is installed."""

    @abstractmethod
    def board_code(self) -> BoardCode: ...

    @abstractmethod
    def actor_prompt(self) -> str:
        """The template that opens a game. It may use `{side}`, `{max_calls}` and `{tool_seconds}`."""

    @abstractmethod
    def baseline_tool(self, strength: int) -> str:
        """Source for the scripted baseline agents, which runs in the actor's interpreter.

        It defines `play(seed)`, which plays the game to its end. At strength 0 it moves at random; from
        1 up it searches, harder at each step until a ceiling. One seed and position give one move.
        """

    @abstractmethod
    async def close(self) -> None: ...


@dataclass(frozen=True)
class Preset:
    """A row of the paper's Table 2. It imports no engine, so that listing presets is quick."""

    environment: Callable[[], Environment]
    splits: Mapping[Split, SplitPlan]
    levels: range
    """Every level that a manifest may ask for."""
    sides: tuple[str, ...]
    limits: Limits
    submit_tool: str
    submit_parameter: str
    fresh_training_seeds: bool
    """Whether training seeds change from one checkpoint to the next."""
    rulings: tuple[str, ...]
    """Sentences on where this game differs from the paper, or decides what the paper leaves open."""
