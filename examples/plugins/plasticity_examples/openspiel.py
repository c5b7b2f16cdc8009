"""Any two-player OpenSpiel game of perfect information, against Monte Carlo tree search."""

import asyncio
import random
from collections import Counter
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import pyspiel
from msgspec.structs import replace
from pydantic import Field

from plasticity.api.splits import Split
from plasticity.errors import BadInput
from plasticity.games.interface import (
    USUAL_LIMITS,
    Environment,
    Game,
    GameSetup,
    IllegalMove,
    Outcome,
    Preset,
    SplitPlan,
)
from plasticity.games.plugins import Options

SIDES = ("player-0", "player-1")
SIMULATIONS = (10, 30, 100, 300, 1000)
EXPLORATION = 2
TREE_MEGABYTES = 200
MOST_CALLS = 200

PROMPT = """\
You are {side} in a game of NAME, by the rules of OpenSpiel's `GAME`. Score as well as you can by submitting
legal actions. The game allows you {max_calls} model calls, and a Bash or Python call is stopped after
{tool_seconds} seconds.

- /workspace/inventory is kept from game to game, and you can only read it.
- /session is yours to write in, and is discarded when this game ends.

In Python, game_api is a dictionary of functions, called like game_api["get_state"]().

- get_state() returns a dictionary of board, you, moves and legal_actions.
- get_legal_actions() returns a list of strings, empty once the game is over.
- submit_action(action) plays it, and the automated opponent answers unless the game has ended. It returns the
  new state, with opponent_move and game_over added. An illegal action raises ValueError.

The submit_action tool does the same as the function. OpenSpiel is not in your sandbox. The state now: {state}
"""


class OpenSpielOptions(Options):
    game: str = Field(min_length=1, max_length=200)
    """As `pyspiel.load_game` takes it: `connect_four`, or `hex(board_size=5)`."""

    def preset(self) -> Preset:
        rules = _load(self.game)
        calls = min(max(rules.max_game_length(), USUAL_LIMITS.actor_calls or 0), MOST_CALLS)
        return Preset(
            environment=lambda: OpenSpielEnvironment(rules),
            splits={
                "train": SplitPlan(20, SIMULATIONS),
                "id": SplitPlan(20, SIMULATIONS),
                "ood": SplitPlan(12, (10_000,)),
            },
            levels=range(2, 1_000_001),
            sides=SIDES,
            limits=replace(USUAL_LIMITS, actor_calls=calls),
            rulings=(
                "A level is the opponent's MCTS simulations for each move, with one random rollout each.",
            ),
        )


def _load(name: str) -> pyspiel.Game:
    def refusal(why: str) -> BadInput:
        return BadInput("InvalidSpec", f"spec.environment.options.game: {name} {why}.")

    if name.partition("(")[0] not in pyspiel.registered_names():
        raise refusal("is no game of OpenSpiel's. Try one such as connect_four")
    if "filename" in name:
        raise refusal("would be read from a file, which a lineage could not freeze")
    try:
        rules = pyspiel.load_game(name)
        rules.new_initial_state()
    except (pyspiel.SpielError, ValueError, IndexError, RuntimeError) as error:
        raise refusal(f"cannot be loaded: {error!s:.300}") from error
    kind, kinds = rules.get_type(), pyspiel.GameType
    faults = {
        "is not for two players": rules.num_players() != len(SIDES),
        "is not played in turns": kind.dynamics != kinds.Dynamics.SEQUENTIAL,
        "hides information": kind.information != kinds.Information.PERFECT_INFORMATION,
        "is not zero-sum": kind.utility not in (kinds.Utility.ZERO_SUM, kinds.Utility.CONSTANT_SUM),
        "has chance that cannot be replayed": kind.chance_mode == kinds.ChanceMode.SAMPLED_STOCHASTIC,
    }
    if found := [fault for fault, applies in faults.items() if applies]:
        raise refusal(" and ".join(found))
    return rules


class OpenSpielGame(Game):
    """Rolls of dice count as the opponent's moves, so the journal holds them."""

    def __init__(self, rules: pyspiel.Game, setup: GameSetup) -> None:
        self._rules, self._setup, self._actor = rules, setup, SIDES.index(setup.side)
        self._state = rules.new_initial_state()
        self._actions = self._named_actions()
        self.moves = []

    def _named_actions(self) -> dict[str, int]:
        legal = self._state.legal_actions()
        names = [" ".join(self._state.action_to_string(action).split()) for action in legal]
        uses = Counter(names)
        return {
            name if uses[name] == 1 else f"{name} #{action}": action
            for name, action in zip(names, legal, strict=True)
        }

    def parse(self, text: str) -> str:
        if (move := " ".join(text.split())) not in self._actions:
            raise IllegalMove("That is not among the legal actions.")
        return move

    async def play(self, move: str) -> None:
        self._state.apply_action(self._actions[self.parse(move)])
        self._actions = self._named_actions()
        self.moves.append(move)

    def actor_to_move(self) -> bool:
        return bool(self._state.current_player() == self._actor)

    async def opponent_move(self) -> str:
        # Seeded anew for each move, so that a resumed game goes on as it would have.
        dice = random.Random(f"{self._setup.seed}/{len(self.moves)}")
        if self._state.is_chance_node():
            actions, chances = zip(*self._state.chance_outcomes(), strict=True)
            [chosen] = dice.choices(actions, chances)
        else:
            chosen = await asyncio.to_thread(self._search(dice).step, self._state.clone())
        return next(name for name, action in self._actions.items() if action == chosen)

    def _search(self, dice: random.Random) -> pyspiel.MCTSBot:
        return pyspiel.MCTSBot(
            self._rules,
            pyspiel.RandomRolloutEvaluator(n_rollouts=1, seed=dice.getrandbits(31)),
            uct_c=EXPLORATION,
            max_simulations=self._setup.level,
            max_memory_mb=TREE_MEGABYTES,
            solve=True,
            seed=dice.getrandbits(31),
            verbose=False,
        )

    def outcome(self) -> Outcome | None:
        if not self._state.is_terminal():
            return None
        own, other = self._state.player_return(self._actor), self._state.player_return(1 - self._actor)
        return Outcome(0.5, "draw") if own == other else Outcome(float(own > other), "decided")

    def state(self) -> dict[str, Any]:
        observable = self._rules.get_type().provides_observation_string
        return {
            "board": self._state.observation_string(self._actor) if observable else str(self._state),
            "you": self._setup.side,
            "moves": list(self.moves),
            "legal_actions": self.legal_moves(),
        }

    def legal_moves(self) -> list[str]:
        return list(self._actions)


class OpenSpielEnvironment(Environment):
    def __init__(self, rules: pyspiel.Game) -> None:
        self._rules = rules

    async def prepare(self, splits: Mapping[Split, SplitPlan]) -> dict[str, str]:
        return {"open-spiel": version("open-spiel")}

    def new_game(self, setup: GameSetup) -> Game:
        return OpenSpielGame(self._rules, setup)

    def actor_prompt(self) -> str:
        return PROMPT.replace("GAME", str(self._rules)).replace("NAME", self._rules.get_type().long_name)
