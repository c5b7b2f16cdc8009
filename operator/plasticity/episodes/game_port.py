"""Serves a shell game to the script that plays it, and journals each move."""

import asyncio
from collections.abc import Callable, Sequence

from plasticity.episodes.command_port import CommandPort
from plasticity.games.interface import IllegalMove, ShellGame
from plasticity.sandbox import awake
from plasticity.store.events import Moved

MAX_MOVES = 200_000
"""Moves that the game does not count towards its own cap must not grow the journal without end."""


class GamePort(CommandPort):
    def __init__(self, game: ShellGame, note: Callable[[Moved], None]) -> None:
        super().__init__(self._play)
        self.ended = asyncio.Event()
        self._game, self._note = game, note
        self.begin_call(lambda: 0)

    def begin_call(self, waited_seconds: Callable[[], float]) -> None:
        began = awake.seconds() - waited_seconds()
        self._call_seconds: Callable[[], float] = lambda: awake.seconds() - waited_seconds() - began

    async def _play(self, words: Sequence[str]) -> tuple[int, str]:
        game = self._game
        try:
            if (text := game.move_in(words)) is not None:
                if game.outcome():
                    raise IllegalMove("The game is over.")
                if len(game.moves) >= MAX_MOVES:
                    raise IllegalMove(f"A game takes at most {MAX_MOVES} commands.")
                await game.play(game.parse(text))
                self._note(Moved(game.moves[-1:], game.fingerprint(), round(self._call_seconds())))
        except IllegalMove as illegal:
            return 1, f"Error: {illegal}"
        if game.outcome():
            self.ended.set()
        return 0, game.shown(words)
