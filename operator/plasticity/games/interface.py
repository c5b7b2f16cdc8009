"""What a game gives the protocol: a folder beside this file whose package has `PRESETS`, or a plug-in."""

import math
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct, json

from plasticity.api.splits import Split
from plasticity.errors import BadInput
from plasticity.files import Files
from plasticity.games.deck import Deck, Opening
from plasticity.games.mirroring import RANDOM_PLAYER, mirror
from plasticity.games.opening_bank import OpeningBank
from plasticity.sandbox.interface import BoardCode

if TYPE_CHECKING:
    from plasticity.games.reviewer import Reviewer

GAME_PORT = 7100
PACKAGE = "plug-in"
"""The entry of a plug-in's versions that names its package."""
POOL = "pool"
"""The entry of a preset's versions that is a hash of what its deck deals."""
ACTOR_PLACEHOLDERS = {"side", "state", "max_calls", "tool_seconds", "active_minutes"}


class IllegalMove(Exception):
    """The message is shown to the agent, and play goes on."""


class OpponentFailed(Exception):
    """An engine crashed or hung. The game goes on from its journal and is never scored for it."""


class SplitPlan(Struct, frozen=True):
    games: int
    levels: tuple[int, ...] = (1,)


class Limits(Struct, frozen=True):
    actor_calls: int | None
    """None for a game that is limited by `active_seconds` instead."""
    actor_tool_seconds: int
    recovery_call: bool
    reflection_calls: int
    reflection_tool_seconds: int
    reflection_attempts: int
    active_seconds: int | None = None
    """Time in model calls and tools. Pauses and outages do not count."""


USUAL_LIMITS = Limits(
    actor_calls=32,
    actor_tool_seconds=240,
    recovery_call=False,
    reflection_calls=50,
    reflection_tool_seconds=300,
    reflection_attempts=3,
)


class GameSetup(Struct, frozen=True, omit_defaults=True):
    """Everything that decides one game, apart from the moves."""

    split: Split
    index: int
    """Its place in the split. Sides alternate with it."""
    level: int
    side: str
    seed: int
    """Below 2**31. Training and held-out seeds never meet."""
    opening: Opening = ()
    """The moves that it starts after, if they were dealt from its preset's deck; or its problem's name."""
    task: str = ""
    """The task that its preset's deck dealt."""


class Outcome(Struct, frozen=True):
    score: float
    """1, 0.5 or 0, unless the preset has `raw_scores`."""
    ending: str
    """A short lower-case phrase, such as `checkmate`."""
    details: dict[str, Any] = {}
    """Further figures for the record, as JSON: the same on every replay."""


class Game(ABC):
    """The real game, on the trusted side."""

    moves: list[str]
    """Both sides' moves in canonical form, starting with any fixed opening."""
    task_name: str | None = None
    """What `plasticity games` shows as its `task`."""

    async def start(self) -> None:  # noqa: B027
        """Comes before anything else, for a game that runs in a process of its own."""

    async def close(self) -> None:  # noqa: B027
        """Frees that process. `moves` and the outcomes can still be read."""

    def forfeited(self) -> Outcome:
        """The result if the actor goes no further."""
        return Outcome(0, "forfeit")

    def fingerprint(self) -> str:
        """A short hash of the state, for a game whose replay might not repeat. A mismatch is never scored."""
        return ""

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

    async def feedback(self) -> list[dict[str, Any]]:
        """A JSON row for each of the actor's moves so far, with `ply` (its index in `moves`) and `move`."""
        return []

    def described(self) -> str:
        """What a prompt has for `{state}`."""
        return json.encode(self.state()).decode()

    def session_files(self) -> Files:
        """What this game alone finds in /session, over its environment's. They follow from its setup."""
        return {}

    def guide(self) -> str | None:
        """Advice for this game alone, which comes after its environment's in /session/GUIDE.md."""
        return None

    def move_in_reply(self, text: str) -> str | None:
        """The text to `parse` and play for a reply with no tool call. See `Environment.takes_replies`."""
        return None

    async def dispute(self) -> str | None:
        """For `verify`, after a replay: what is wrong with the other side's moves, if anything can be."""
        return None

    def position(self, board: BoardCode | None) -> list[str]:
        """What the sandbox's board is reset to."""
        if board and board.mirrored:
            return [json.encode(part).decode() for part in (self.state(), self.legal_moves())]
        return list(self.moves)


class Task(Game):
    """It has no opponent, and its actor is told of none."""

    def actor_to_move(self) -> bool:
        return True

    async def opponent_move(self) -> str:
        raise TypeError("A task has no opponent.")

    def legal_moves(self) -> list[str]:
        return []


class ShellGame(Game):
    """A game that is played from Bash, through a script among the environment's `session_files`.

    For each command the script connects to `GAME_PORT` on 127.0.0.1 and sends the number of its words, then
    each word, all ended by NUL. It gets its exit status on a line, then the text to print, until the end.
    `play` may raise `IllegalMove` too, if it leaves the game as it was.
    """

    @abstractmethod
    def move_in(self, words: Sequence[str]) -> str | None:
        """The text to `parse` and play for this command, None if it only looks, or `IllegalMove`."""

    @abstractmethod
    def shown(self, words: Sequence[str]) -> str:
        """What a command that `move_in` accepted prints, after its move."""


class Mark(Struct, frozen=True):
    """What a report says beside one move."""

    label: str
    detail: str
    severity: Literal["note", "doubt", "error"]


class Played(Struct, frozen=True):
    """A finished game, to be exported."""

    title: str
    player: str
    setup: GameSetup
    moves: Sequence[str]
    outcome: Outcome
    forfeit: str | None


class Display:
    """How a report shows a game. As it stands it gives a plain list of moves, and every part is optional."""

    script: str | None = None
    """A JavaScript function of `(game, stop, draw)` that returns an element for one position.

    That is the position after `game.stops[stop]` moves. `game` also has `moves`, `side`, `details` and any
    `screens`. `draw(tag, attributes, ...children)` makes an SVG element.
    """
    export_suffix: str | None = None
    """Of the files that `export` writes, such as `pgn`. Games must be able to follow each other in one."""
    needs_screens = False
    """Whether the script draws from `screens`, and not from the moves."""
    shows_moves = True
    """False where the calls say it all, as with a problem and its answer."""

    def mark(self, row: Mapping[str, Any]) -> Mark | None:
        """For a row of `Game.feedback`."""
        label = row.get("label", "ok")
        return None if label == "ok" else Mark(str(label), "", "error" if label == "blunder" else "doubt")

    def opening(self, setup: GameSetup) -> Sequence[str]:
        """The moves that a game starts after, for drawing one that has no record yet."""
        return ()

    def export(self, game: Played) -> str:
        return ""

    async def screens(self, seed: int, moves: Sequence[str], stops: Sequence[int]) -> list[tuple[str, Any]]:
        """The fingerprint, and JSON for the script, after each of these counts of moves."""
        return []


class Environment(ABC):
    """Makes games and owns the engines that they share. Creating one starts nothing."""

    kind = "board"
    """Of its episodes. `shell` is for `ShellGame`s, whose actors have Bash alone."""
    takes_replies = False
    """Whether its games have a `move_in_reply`, so that a model can play them without any tool."""

    async def prepare(self, splits: Mapping[Split, SplitPlan]) -> dict[str, str]:
        """Returns the version of each engine and rule set, or raises `BadInput` if it cannot play these."""
        return {}

    @abstractmethod
    def new_game(self, setup: GameSetup) -> Game:
        """Works without `prepare`, so that a replay needs no engine that only opposes or gives feedback."""

    def board_code(self) -> BoardCode:
        return mirror()

    def session_files(self) -> Files:
        """What every game finds in /session."""
        return {}

    def display(self) -> Display:
        return Display()

    def reviewer(self) -> "Reviewer | None":
        """A new one, which the caller closes. None if no engine can judge this game's moves."""
        return None

    def guide(self) -> str | None:
        """Advice that every game finds in /session/GUIDE.md, unless the manifest has its own."""
        return None

    @abstractmethod
    def actor_prompt(self) -> str:
        """The template that opens a game. It may use `ACTOR_PLACEHOLDERS`."""

    def baseline_tool(self, strength: int) -> str:
        """Source for the scripted baseline agents, which runs in the actor's interpreter.

        It defines `play(seed)`, which plays the game to its end. At strength 0 it moves at random; from
        1 up it searches, harder at each step until a ceiling. One seed and position give one move.
        For a `ShellGame` it is a program for `python3`, run in /session with the seed as its argument.
        """
        if self.board_code() != mirror():
            raise BadInput("InvalidSpec", "spec.model.provider: this environment has no tool for a baseline")
        return RANDOM_PLAYER

    async def close(self) -> None:  # noqa: B027
        """Frees the engines."""


@dataclass(frozen=True)
class Preset:
    """Such as a row of the paper's Table 2. It imports no engine, so that listing presets is quick."""

    environment: Callable[[], Environment]
    splits: Mapping[Split, SplitPlan]
    levels: range = range(1, 2)
    """Every level that a manifest may ask for."""
    sides: tuple[str, ...] = ("player",)
    limits: Limits = USUAL_LIMITS
    fresh_training_seeds: bool = True
    """Whether training seeds change from one checkpoint to the next."""
    rulings: tuple[str, ...] = ()
    """Sentences on where this game differs from the paper, or decides what the paper leaves open."""
    submit_tool: str = "submit_action"
    submit_parameter: str = "action"
    raw_scores: bool = False
    """Scores are points without a ceiling, rather than 1, 0.5 or 0."""
    shows_earlier_inventories: bool = False
    """Reflection also gets every inventory that was accepted before."""
    versions: Mapping[str, str] = field(default_factory=dict)
    """What defines the task beside its options, such as a file's hash. Even a replay needs the same."""
    points_scale: str = "points"
    """The scale of `plasticity_analysis` that raw scores are fitted on. `points` leaves them as they are."""
    training_games_recur: bool = True
    """False promises that no inventory has seen a checkpoint's training games, so they can be its score."""
    deck: Deck | None = None
    """Deals each game its `GameSetup.opening` or `task`."""

    @property
    def bank(self) -> OpeningBank | None:
        """The deck that `environment.openings` turns on and off."""
        return self.deck if isinstance(self.deck, OpeningBank) else None

    def score_fault(self, score: float) -> str | None:
        """Wins, draws, losses and the fit's likelihood have no place for other scores."""
        if self.raw_scores:
            return None if 0 <= score < math.inf else f"the score {score} is not a number from 0 up"
        if self.deck and self.deck.fractions:
            return None if 0 <= score <= 1 else f"the score {score} is not from 0 to 1"
        return None if score in (0, 0.5, 1) else f"the score {score} is not 0, 0.5 or 1"


def is_plugin(name: str) -> bool:
    """So no plug-in can take a built-in preset's place, and a cluster can tell one from a typing error."""
    return "." in name


@asynccontextmanager
async def started_game(environment: Environment, setup: GameSetup) -> AsyncIterator[Game]:
    game = environment.new_game(setup)
    try:
        await game.start()
        yield game
    finally:
        await game.close()
