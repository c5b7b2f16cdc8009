"""A board game whose actor is a program, which plays through the command `game`."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib.resources import files

from msgspec import json, to_builtins

from plasticity.episodes.command_port import CommandPort, command_script
from plasticity.episodes.game import GameEpisode, GameEpisodes
from plasticity.episodes.interface import Episode
from plasticity.episodes.referee import Referee, follow
from plasticity.files import File, Files
from plasticity.games.interface import GAME_PORT, Environment, Game, GameSetup, Preset, started_game
from plasticity.sandbox.interface import SESSION, SandboxRequest
from plasticity.session.interface import Session
from plasticity.session.stage import Stage
from plasticity.session.templates import built_in, render
from plasticity.session.workbench import Workbench
from plasticity.store.transcript import Step, Turn

USAGE = "Usage: game state | game legal | game play MOVE"


class CommandEpisodes(GameEpisodes):
    def __init__(self, preset: Preset, environment: Environment) -> None:
        super().__init__(preset, environment)
        rule = render(built_in("game_command"), api=environment.board_code().api_name)
        self.prompts = {"system": built_in("shell_system"), "actor": f"{rule}\n{environment.actor_prompt()}"}

    @asynccontextmanager
    async def begin(self, session: Session, setup: GameSetup, inventory: Files) -> AsyncIterator[Episode]:
        async with started_game(self.environment, setup) as game:
            await follow(game, session.recorded().moved)
            yield _CommandEpisode(self.environment, session, setup, inventory, game)


class _CommandEpisode(GameEpisode):
    tools = ()

    def __init__(
        self, environment: Environment, session: Session, setup: GameSetup, inventory: Files, game: Game
    ) -> None:
        super().__init__(environment, session, setup, inventory, game)
        board = environment.board_code()
        self._referee = Referee(game, board, session.note)
        module = files("plasticity.episodes").joinpath("game_module.py.txt").read_text(encoding="utf-8")
        self._session_files["game.py"] = File(f"BOARD = {to_builtins(board)!a}\n{module}".encode())
        request = SandboxRequest("", "actor", session.key.checkpoint, inventory)
        self.bench = Workbench(session, request, self._rebuild)

    async def start(self) -> None:
        await self._referee.start()

    @asynccontextmanager
    async def stage(self, *, apart: bool, goes_on: bool) -> AsyncIterator[Stage]:
        port, commands = CommandPort(self._obey), {"game": command_script(GAME_PORT)}
        try:
            yield Stage(self.bench, {GAME_PORT: port.serve}, commands, {"PYTHONPATH": SESSION})
        finally:
            await port.settle()

    async def run(self, step: Step, seconds: float) -> None:
        raise TypeError("It has no tools.")

    async def conclude(self, turn: Turn) -> None:
        await self._referee.take_reply(turn.reply.text)

    async def _obey(self, words: Sequence[str]) -> tuple[int, str]:
        referee, shown = self._referee, object()
        match words:
            case ["state"]:
                shown = referee.view()
            case ["legal"]:
                shown = self._game.legal_moves()
            case ["position"]:
                shown = referee.position()
            case ["play", *move] if move:
                verdict = await referee.submit(" ".join(move))
                if verdict.error:
                    return 1, f"Error: {verdict.error}"
                shown = verdict.result
            case _:
                return 2, USAGE
        return 0, json.encode(shown).decode()
