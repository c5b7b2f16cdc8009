"""A game that is played from Bash, through a script that talks to the game's port."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import cast

from plasticity.episodes import tools
from plasticity.episodes.game import GameEpisode, GameEpisodes
from plasticity.episodes.game_port import GamePort
from plasticity.episodes.interface import Episode
from plasticity.episodes.referee import follow
from plasticity.files import Files
from plasticity.games.interface import GAME_PORT, Environment, GameSetup, ShellGame, started_game
from plasticity.sandbox.interface import Sandbox, SandboxRequest, ToolOutput
from plasticity.session.interface import Session
from plasticity.session.workbench import Workbench, argument
from plasticity.store.records import Forfeit, GameResult
from plasticity.store.transcript import Step

SECONDS_AFTER_THE_END = 3
INTERRUPTED = (
    "[This call was interrupted, and was not run again. The moves that it had made stand, but its output "
    "and its changes to files are lost.]"
)


class ShellEpisodes(GameEpisodes):
    records_reuse = False

    @asynccontextmanager
    async def begin(self, session: Session, setup: GameSetup, inventory: Files) -> AsyncIterator[Episode]:
        async with started_game(self.environment, setup) as game:
            episode = _ShellEpisode(self.environment, session, setup, inventory, cast(ShellGame, game))
            await follow(game, session.recorded().moved)
            try:
                yield episode
            finally:
                await episode.port.settle()


class _ShellEpisode(GameEpisode):
    tools = (tools.SHELL_GAME_BASH,)

    def __init__(
        self, environment: Environment, session: Session, setup: GameSetup, inventory: Files, game: ShellGame
    ) -> None:
        super().__init__(environment, session, setup, inventory, game)
        self.port = GamePort(game, session.note)
        self.services = {GAME_PORT: self.port.serve}
        request = SandboxRequest("", "actor", session.key.checkpoint, inventory)
        self.bench = Workbench(session, request, self._rebuild)

    async def run(self, step: Step, seconds: float) -> None:
        if step.moved:
            # Unlike a board game's moves, keys depend on a screen that a second run would not see.
            self.bench.answer(step, INTERRUPTED, seconds=step.moved[-1].seconds)
            self.bench.tell("[After that interruption, look at the game before you go on.]")
        else:
            await self.bench.run(step, partial(self._bash, argument(step.call, "command"), seconds))

    async def grade(self, stopped: Forfeit | None, inventory: str) -> GameResult:
        await self.port.settle()
        return await super().grade(stopped, inventory)

    async def _bash(self, command: str, seconds: float, sandbox: Sandbox, number: int) -> ToolOutput:
        async def end_with_the_game() -> None:
            await self.port.ended.wait()
            await asyncio.sleep(SECONDS_AFTER_THE_END)
            await sandbox.interrupt()

        self.port.begin_call(lambda: sandbox.waited_seconds)
        ending = asyncio.create_task(end_with_the_game())
        try:
            output = await sandbox.bash(number, command, seconds, self.services)
        finally:
            ending.cancel()
        await self.port.settle()
        return output
