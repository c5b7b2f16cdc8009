"""Checks that an environment keeps the promises of the interface, by playing it and replaying it.

def test_my_game():
    conformance.check("lab.my-game", {"size": 5})
"""

import asyncio
import json
import random
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AsyncExitStack
from typing import Any, NamedTuple

from msgspec.structs import replace

from plasticity.games.catalog import find_preset
from plasticity.games.deck import Pool
from plasticity.games.interface import (
    ACTOR_PLACEHOLDERS,
    Environment,
    Game,
    GameSetup,
    IllegalMove,
    Outcome,
    Preset,
    started_game,
)
from plasticity.sandbox.guest import board as guest_board
from plasticity.sandbox.guest.limits import MOVE_CHARACTERS
from plasticity.sandbox.interface import BoardCode

MOST_MOVES = 10_000
MOVES_PARSED = 5
ODD_TEXTS = (
    *("", " ", "\n", "\0", "-1", "0", "1/0", "1e999999999", "nan", "z99", "a0", "{}", "[", "../..", "%s"),
    *("²", "٣", "é♞😀", "9" * 5000),
)
_LOAD_BOARD = """
import json, marshal, runpy, sys
modules, positions = json.load(sys.stdin)
board = runpy.run_path(sys.argv[1])["AnalysisBoard"](marshal.dumps(modules))
for position in positions:
    board.reset(position)
"""


class Nonconforming(AssertionError):
    """The message says which promise was broken, and in which game."""


class _Sight(NamedTuple):
    """All that can be told of a game at one moment."""

    moves: list[str]
    state: Any
    legal_moves: list[str]
    actor_to_move: bool
    outcome: Outcome | None
    fingerprint: str


def check(
    preset: str | Preset, options: Mapping[str, Any] | None = None, *, attempts: Sequence[str] = ()
) -> None:
    """Plays each side and each split at random. Where no legal moves are listed, it submits `attempts`."""
    asyncio.run(_check(find_preset(preset, options) if isinstance(preset, str) else preset, attempts))


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise Nonconforming(fault)


async def _check(preset: Preset, attempts: Sequence[str]) -> None:
    splits = {split: plan for split, plan in preset.splits.items() if plan.games}
    levels = sorted({level for plan in splits.values() for level in plan.levels})
    _require(splits, "no split has any games")
    _require(all(level in preset.levels for level in levels), "a split has a level outside `levels`")
    async with AsyncExitStack() as stack:
        playing, replaying = preset.environment(), preset.environment()
        stack.push_async_callback(playing.close)
        stack.push_async_callback(replaying.close)
        board = playing.board_code()
        _require(playing.kind == "board", "the kit cannot play a game that has no Python API")
        _require(preset.limits.actor_calls, "`limits.actor_calls` must be 1 or more")
        unknown = set(re.findall(r"\{([a-z_]+)\}", playing.actor_prompt())) - ACTOR_PLACEHOLDERS
        _require(not unknown, f"the actor's prompt has unknown placeholders: {sorted(unknown)}")
        versions = await playing.prepare(splits)
        _require(all(isinstance(each, str) for each in versions.values()), "versions must be strings")
        positions = []
        for setup in _setups(preset, levels[0]):
            try:
                async with started_game(playing, setup) as game:
                    positions.append(game.position(board))
                    sights = await _play(game, preset, random.Random(setup.seed), attempts)
                    positions.append(game.position(board))
                    await _check_feedback(game, playing)
                await _check_replays(replaying, preset, setup, sights)
            except Nonconforming as fault:
                where = f"{setup.split} game {setup.index}, as {setup.side}"
                raise Nonconforming(f"{where}: {fault}") from fault.__cause__
    if not board.mirrored:
        _check_board(board, positions)


def _setups(preset: Preset, level: int) -> Iterator[GameSetup]:
    """As few as take in every split and every side."""
    splits = [split for split, plan in preset.splits.items() if plan.games]
    for number in range(max(len(splits), len(preset.sides))):
        split = splits[number % len(splits)]
        index = number % min(len(preset.sides), preset.splits[split].games)
        opening = preset.deck.of(split, 0)[index] if isinstance(preset.deck, Pool) else ()
        yield GameSetup(split, index, level, preset.sides[index], seed=number, opening=opening)


def _as_json(value: object, name: str) -> Any:
    try:
        return json.loads(json.dumps(value, allow_nan=False, ensure_ascii=False).encode())
    except (TypeError, ValueError) as error:
        raise Nonconforming(f"{name} is not JSON: {error}") from error


def _sight(game: Game) -> _Sight:
    state, legal = _as_json(game.state(), "the state"), list(game.legal_moves())
    return _Sight(list(game.moves), state, legal, game.actor_to_move(), game.outcome(), game.fingerprint())


def _parsed(game: Game, text: str) -> str | None:
    try:
        return game.parse(text)
    except IllegalMove:
        return None
    except Exception as error:
        raise Nonconforming(f"parse({text!r:.40}) raised {error!r:.200}, not IllegalMove") from error


async def _play(game: Game, preset: Preset, dice: random.Random, attempts: Sequence[str]) -> list[_Sight]:
    sights = [_sight(game)]
    while (now := sights[-1]).outcome is None:
        _require(len(sights) < MOST_MOVES, f"it has not ended after {MOST_MOVES} moves")
        _check_outcome(preset, game.forfeited())
        move = _actors_move(game, dice, attempts) if now.actor_to_move else await game.opponent_move()
        _require(_parsed(game, move) == move, f"parse must return {move!r:.40} as it is, to replay it")
        _require(_sight(game) == now, "choosing or parsing a move changed the game")
        await game.play(move)
        _require(game.moves == [*now.moves, move], "play must add its move, and no other, to `moves`")
        sights.append(_sight(game))
    _require(len(sights) > 1, "it is over before its first move")
    _require(not now.legal_moves, "it lists legal moves after its end")
    _check_outcome(preset, now.outcome)
    return sights


def _actors_move(game: Game, dice: random.Random, attempts: Sequence[str]) -> str:
    for text in ODD_TEXTS:
        _parsed(game, text)
    legal = game.legal_moves()
    for move in dice.sample(legal, min(len(legal), MOVES_PARSED)):
        _require(_parsed(game, move) == move, f"the legal move {move!r:.40} does not parse as itself")
    _require(all(len(move) <= MOVE_CHARACTERS for move in legal), f"a move is over {MOVE_CHARACTERS} long")
    choices = legal or [parsed for text in attempts if (parsed := _parsed(game, text)) is not None]
    _require(choices, "it lists no legal move, and accepts none of `attempts`")
    return dice.choice(choices)


def _check_outcome(preset: Preset, outcome: Outcome) -> None:
    if fault := preset.score_fault(outcome.score):
        raise Nonconforming(fault)
    _require(_as_json(outcome.details, "`details`") == outcome.details, "`details` changes when it is stored")
    taken = outcome.details.keys() & {"id", "score", "side", "level", "ending", "forfeit", "moves"}
    _require(not taken, f"`details` would replace a reflection's own {sorted(taken)}")


async def _check_feedback(game: Game, environment: Environment) -> None:
    for row in _as_json(await game.feedback(), "the feedback"):
        _require(
            (row.get("ply"), row.get("move")) in enumerate(game.moves),
            "a row of feedback must have a `move`, and its index as `ply`",
        )
        environment.display().mark(row)


async def _check_replays(
    environment: Environment, preset: Preset, setup: GameSetup, sights: Sequence[_Sight]
) -> None:
    async with started_game(environment, setup) as game:
        if part := await _difference(game, sights, _Sight._fields):
            raise Nonconforming(f"a replay differs in {part}")
    levels = {max(plan.levels) for plan in preset.splits.values()}
    others = [("level", replace(setup, level=level)) for level in sorted(levels - {setup.level})]
    others += [
        ("split", replace(setup, split=split))
        for split, plan in preset.splits.items()
        if split != setup.split and plan.games > setup.index
    ]
    for secret, other in others:
        async with started_game(environment, other) as game:
            _require(
                not _names(sights[0].state, _sight(game).state, setup, other), f"the state names the {secret}"
            )
            # Another opening makes it another game, which may look different.
            if game.moves == sights[0].moves and (
                part := await _difference(game, sights, ("state", "legal_moves"))
            ):
                raise Nonconforming(
                    f"the {secret} shows in {part}. If it picks the problem, name that in an opening move"
                )


def _names(state: Any, other_state: Any, setup: GameSetup, other: GameSetup) -> bool:
    """Whether one entry of the state follows the split or the level from one game to the other."""
    changes = [(setup.split, other.split), (setup.level, other.level)]
    return any(
        value != other_state.get(key) and (value, other_state.get(key)) in changes
        for key, value in state.items()
    )


async def _difference(game: Game, sights: Sequence[_Sight], parts: Sequence[str]) -> str | None:
    for at, sight in enumerate(sights):
        if at:
            if _parsed(game, sight.moves[-1]) is None:
                return f"what is legal after {len(game.moves)} moves"
            await game.play(sight.moves[-1])
        seen = _sight(game)
        for part in parts:
            if getattr(seen, part) != getattr(sight, part):
                return f"`{part}` after {len(sight.moves)} moves"
    return None


def _check_board(board: BoardCode, positions: list[list[str]]) -> None:
    loaded = subprocess.run(
        [sys.executable, "-I", "-S", "-c", _LOAD_BOARD, guest_board.__file__],
        input=json.dumps([list(board.modules.items()), positions]),
        capture_output=True,
        text=True,
    )
    _require(not loaded.returncode, f"the board fails on the standard library alone: {loaded.stderr[-500:]}")
