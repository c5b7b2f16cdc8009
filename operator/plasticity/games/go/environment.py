"""Referees Go games. GNU Go is the opponent, and names the dead stones at the end."""

from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from plasticity.api.splits import Split
from plasticity.games.cores import usable_cores
from plasticity.games.go.display import GoDisplay
from plasticity.games.go.feedback import review
from plasticity.games.go.gnugo import GNU_GO, GnuGo
from plasticity.games.go.review import GoReviewer
from plasticity.games.go.rules import PLAYERS, Position, areas, margin, names
from plasticity.games.interface import Game, GameSetup, Outcome, SplitPlan
from plasticity.games.stone_game import StoneEnvironment, StoneGame

# Raise this whenever a change could alter a legal move, a reply or a result: a lineage freezes it.
RULES_VERSION = "1"
MOST_PROCESSES = 8
MOST_REVIEWS = 4

_LADDER = [{"NODES": nodes} for nodes in (0, 1000, 20_000)]


class GoGame(StoneGame[Position]):
    def __init__(self, setup: GameSetup, engine: GnuGo) -> None:
        super().__init__(setup, Position(setup.opening), PLAYERS.index(setup.side))
        self._engine = engine
        self._outcome: Outcome | None = None

    async def play(self, move: str) -> None:
        # Tried on a copy, so that the game is as it was if the scorer fails.
        after = Position([*self.moves, move])
        if ending := after.ending():
            dead = await self._engine.dead_stones(after)
            black, white = areas(after.stones, dead)
            winner = 0 if margin(after.stones, 0, dead) > 0 else 1
            verdict = {
                "winner": PLAYERS[winner],
                "dead_stones": names(dead),
                "black_area": black,
                "white_area": white,
            }
            self._outcome = Outcome(float(winner == self._actor), ending, verdict)
        self._position.play(move)

    async def opponent_move(self) -> str:
        return await self._engine.choose(self._position, self._setup.level, self._setup.seed)

    def outcome(self) -> Outcome | None:
        return self._outcome

    def state(self) -> dict[str, Any]:
        return self._position.state() | (self._outcome.details if self._outcome else {})

    async def feedback(self) -> list[dict[str, Any]]:
        return review(self.moves, len(self._setup.opening) or self._actor)


class GoEnvironment(StoneEnvironment):
    folder, ladder = files(__package__), _LADDER

    def __init__(self) -> None:
        self._engine = GnuGo(usable_cores(MOST_PROCESSES))

    async def prepare(self, splits: Mapping[Split, SplitPlan]) -> dict[str, str]:
        with GNU_GO.on_trial():
            await self._engine.choose(Position(), level=0, seed=0)
            return {"gnugo": await self._engine.version(), "go-rules": RULES_VERSION}

    def new_game(self, setup: GameSetup) -> Game:
        return GoGame(setup, self._engine)

    def display(self) -> GoDisplay:
        return GoDisplay()

    def reviewer(self) -> GoReviewer:
        return GoReviewer(usable_cores(MOST_REVIEWS))
