"""A game whose actor submits moves with a tool, or from a Python interpreter that holds the game's API."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from msgspec import json
from msgspec.structs import replace

from plasticity.episodes import tools
from plasticity.episodes.game import GameEpisode, GameEpisodes
from plasticity.episodes.interface import Episode
from plasticity.episodes.preload import load_failure, load_tools
from plasticity.episodes.referee import Referee, follow
from plasticity.episodes.replay import replay_calls
from plasticity.files import Files
from plasticity.games.interface import Game, GameSetup, started_game
from plasticity.inventory.validation import loader_files
from plasticity.sandbox.interface import NO_EVIDENCE, Sandbox, SandboxRequest, ToolOutput
from plasticity.session.interface import Session
from plasticity.session.workbench import Workbench, argument
from plasticity.store.records import Forfeit, GameResult
from plasticity.store.transcript import Step, Transcript, Turn


def _text(value: object) -> str:
    return json.encode(value).decode()


class BoardEpisodes(GameEpisodes):
    has_interpreter = True

    @asynccontextmanager
    async def begin(self, session: Session, setup: GameSetup, inventory: Files) -> AsyncIterator[Episode]:
        async with started_game(self.environment, setup) as game:
            episode = _BoardEpisode(self, session, setup, inventory, game)
            await episode.skip_to_any_end()
            yield episode

    async def loader(self, session: Session, setup: GameSetup) -> Files:
        imports = session.spec.sandbox.allow_imports
        return loader_files(self.environment.board_code(), await self.opening(setup), imports)

    async def load_failure(self, session: Session, setup: GameSetup, candidate: Files) -> str | None:
        return await load_failure(session, self.request(session, candidate), await self.opening(setup))

    def request(self, session: Session, inventory: Files) -> SandboxRequest:
        board, imports = self.environment.board_code(), session.spec.sandbox.allow_imports
        return SandboxRequest(
            "", "actor", session.key.checkpoint, inventory, board=board, allow_imports=imports
        )

    async def opening(self, setup: GameSetup) -> list[str]:
        async with started_game(self.environment, setup) as game:
            return game.position(self.environment.board_code())


class _BoardEpisode(GameEpisode):
    def __init__(
        self, episodes: BoardEpisodes, session: Session, setup: GameSetup, inventory: Files, game: Game
    ) -> None:
        super().__init__(episodes.environment, session, setup, inventory, game)
        self._episodes, request = episodes, episodes.request(session, inventory)
        submit = tools.submit_tool(episodes.preset, game)
        self.tools = [tools.ACTOR_BASH, tools.PYTHON, submit]
        self.recovery_tools = [tools.GET_STATE, tools.GET_LEGAL_ACTIONS, submit]
        self.bench = Workbench(session, request, self._rebuild)
        self._referee = Referee(game, request.board, session.note)
        self._recorded = session.recorded()
        self._referee.expect(self._recorded.moved)

    async def skip_to_any_end(self) -> None:
        """Otherwise the agent goes through the journal itself, turn by turn."""
        if self._recorded.moved:
            async with started_game(self._episodes.environment, self._setup) as rehearsal:
                await follow(rehearsal, self._recorded.moved)
                if rehearsal.outcome():
                    await self._referee.catch_up()

    async def start(self) -> None:
        self._referee.expect(self._recorded.opening)
        await self._referee.catch_up()
        await self._referee.start()
        # The first loading is no rebuilding: a tool that wrecks the sandbox then is the agent's fault.
        if not self._recorded.turns:
            self._loaded = await self._load_tools(await self.bench.ready())

    async def recall(self, step: Step) -> None:
        await self._referee.follow(step.moved)

    async def run(self, step: Step, seconds: float) -> None:
        referee, call = self._referee, step.call
        referee.expect(step.moved)
        match call.name:
            case tools.ACTOR_BASH.name:
                await self.bench.bash(step, seconds)
            case tools.PYTHON.name:
                await self.bench.run(step, partial(self._python, argument(call, "code"), seconds))
            case tools.GET_STATE.name:
                self.bench.answer(step, _text(referee.view()))
            case tools.GET_LEGAL_ACTIONS.name:
                self.bench.answer(step, _text(referee.game.legal_moves()))
            case _:
                verdict = await referee.submit(argument(call, self._episodes.preset.submit_parameter))
                self.bench.answer(step, f"Error: {verdict.error}" if verdict.error else _text(verdict.result))

    async def conclude(self, turn: Turn) -> None:
        self._referee.expect(turn.moved)
        await self._referee.take_reply(turn.reply.text)

    async def grade(self, stopped: Forfeit | None, inventory: str) -> GameResult:
        await self._referee.catch_up()
        return await super().grade(stopped, inventory)

    async def _rebuild(self, sandbox: Sandbox, transcript: Transcript) -> str | None:
        await self._furnish(sandbox)
        if transcript.turns:
            await self._load_tools(sandbox)
        seconds = self._session.experiment.limits.actor_tool_seconds
        return await replay_calls(self._episodes.environment, self._setup, seconds, sandbox, transcript)

    async def _load_tools(self, sandbox: Sandbox) -> list[str]:
        return await load_tools(
            self._session, self._inventory, await self._episodes.opening(self._setup), sandbox
        )

    async def _python(self, code: str, seconds: float, sandbox: Sandbox, number: int) -> ToolOutput:
        referee, before = self._referee, len(self.moves)
        output = await sandbox.python(
            number, code, seconds, referee.position(), referee.submit, referee.witness
        )
        if output.interpreter_lost and not referee.over:
            await load_tools(self._session, self._inventory, referee.position(), sandbox)
        if await referee.catch_up():
            self.bench.tell(
                "[A Python call was interrupted and run again. The moves that it made the first time stand, "
                "so its output and any variable that follows the game may be wrong. Played during it: "
                f"{_text(self.moves[before:])}. The state after it: {_text(referee.view())}]"
            )
            return replace(output, evidence=NO_EVIDENCE)  # It belongs to a decision that is already past.
        return output
