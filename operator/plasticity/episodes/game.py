"""What all turn-based games share: their moves decide their result, so a replay audits it."""

from collections.abc import Sequence
from typing import Any

from plasticity.episodes.interface import Episode, Episodes
from plasticity.episodes.preload import with_inventory
from plasticity.files import File, FileChanges, Files
from plasticity.games.interface import (
    Environment,
    Game,
    GameSetup,
    IllegalMove,
    Outcome,
    Preset,
    started_game,
)
from plasticity.sandbox.interface import SESSION, Sandbox
from plasticity.session.interface import Session
from plasticity.session.templates import render_opening
from plasticity.session.workbench import restore_files
from plasticity.store.events import Event
from plasticity.store.records import Forfeit, GameResult
from plasticity.store.transcript import Transcript, transcript_of


class GameEpisode(Episode):
    def __init__(
        self, environment: Environment, session: Session, setup: GameSetup, inventory: Files, game: Game
    ) -> None:
        """The game is at its start."""
        self._session_files, self._guide = (
            {**environment.session_files(), **game.session_files()},
            game.guide(),
        )
        self._session, self._setup, self._inventory, self._game = session, setup, inventory, game
        self.seed = setup.seed
        self._loaded: Sequence[str] = ()

    @property
    def over(self) -> bool:
        return self._game.outcome() is not None

    @property
    def moves(self) -> Sequence[str]:
        return self._game.moves

    def briefing(self) -> str:
        opening = render_opening(self._session.experiment, self._setup, self._game)
        return with_inventory(opening, self._session, self._inventory, self._loaded)

    async def grade(self, stopped: Forfeit | None, inventory: str) -> GameResult:
        game = self._game
        outcome, forfeit = game.outcome() or game.forfeited(), None if self.over else stopped
        score, ending, task = outcome.score, outcome.ending, game.task_name
        return GameResult(
            self._setup, inventory, score, ending, forfeit, game.moves, outcome.details, task=task
        )

    async def feedback(self) -> list[dict[str, Any]]:
        return await self._game.feedback()

    async def _rebuild(self, sandbox: Sandbox, transcript: Transcript) -> str | None:
        await self._furnish(sandbox)
        await restore_files(sandbox, transcript)
        return None

    async def _furnish(self, sandbox: Sandbox) -> None:
        """Comes first in every sandbox, so that what the actor did to these files is restored over them."""
        files = dict(self._session_files)
        if guide := "\n\n".join(filter(None, [self._session.experiment.prompts.get("guide"), self._guide])):
            files["GUIDE.md"] = File(f"{guide}\n".encode())
        if files:
            await sandbox.restore(FileChanges({f"{SESSION}/{path}": file for path, file in files.items()}))


class GameEpisodes(Episodes):
    rulings = (
        "A forfeit is the agent's own fault: calls, output or context used up, a tool time-out, a sandbox "
        "wrecked or out of memory, a refusal, or a reply with no tool call. Other failures are never scored.",
        "An illegal move or a malformed tool call gets an error message, and play goes on.",
        "A recovery call, where there is one, counts as a call. Play goes on, and a second time-out "
        "forfeits.",
        "A tool call's processes end with it.",
    )

    def __init__(self, preset: Preset, environment: Environment) -> None:
        super().__init__(preset, environment)
        self.needs_tools = not environment.takes_replies

    async def audit(self, result: GameResult, events: Sequence[Event]) -> str | None:
        async with started_game(self.environment, result.setup) as game:
            for moved in transcript_of(events).moved:
                try:
                    for move in moved.moves:
                        await game.play(game.parse(move))
                except IllegalMove as illegal:
                    return f"move {len(game.moves) + 1} breaks the rules: {illegal}"
                if game.fingerprint() != moved.fingerprint:
                    return f"move {len(game.moves)} leads to another state than it did"
            if disputed := await game.dispute():
                return disputed
        if (game.moves, game.task_name) != (result.moves, result.task):
            return "its moves are not those that were played"
        recorded = Outcome(result.score, result.ending, result.details)
        if (game.outcome() or game.forfeited()) != recorded or bool(game.outcome()) == bool(result.forfeit):
            return "the rules give it another result"
        return None
