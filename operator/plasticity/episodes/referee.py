"""Stands between an actor and the real game. Moves that the journal holds always stand."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from plasticity.games.interface import Game, IllegalMove, Task
from plasticity.sandbox.interface import NO_EVIDENCE, BoardCode, Evidence, Verdict
from plasticity.session.workbench import CannotRebuild
from plasticity.store.events import Moved


async def follow(game: Game, recorded: Iterable[Moved]) -> None:
    for moved in recorded:
        try:
            for move in moved.moves:
                await game.play(move)
        except IllegalMove as illegal:
            raise CannotRebuild(f"its moves failed when they were played again: {illegal}") from illegal
        if game.fingerprint() != moved.fingerprint:
            raise CannotRebuild(f"the game went another way when move {len(game.moves)} was played again")


class Referee:
    def __init__(self, game: Game, board: BoardCode | None, note: Callable[[Moved], None] | None) -> None:
        """Without `note` it only replays, and halts a call that asks for more than was recorded."""
        self.game = game
        self._board, self._note = board, note
        self._recorded: deque[Moved] = deque()
        self._diverged = False
        self._evidence = NO_EVIDENCE

    @property
    def over(self) -> bool:
        return self.game.outcome() is not None

    async def follow(self, recorded: Iterable[Moved]) -> None:
        await follow(self.game, recorded)

    async def start(self) -> None:
        """Lets the opponent open, if it is to move."""
        await self._answer([])

    def expect(self, recorded: Iterable[Moved]) -> None:
        """The next submissions were made once already, with these results."""
        self._recorded, self._diverged = deque(recorded), False

    async def catch_up(self) -> bool:
        """Plays the expected moves that were not submitted again. True if the call went another way."""
        diverged = self._diverged or bool(self._recorded)
        await self.follow(self._recorded)
        self.expect(())
        return diverged

    def witness(self, evidence: Evidence) -> None:
        """It is journalled with the next submission, if that is a new and legal move."""
        self._evidence = evidence

    async def submit(self, text: str) -> Verdict:
        game, evidence, self._evidence = self.game, self._evidence, NO_EVIDENCE
        if self.over:
            return Verdict(self.position(), error="The game is over.", over=True)
        try:
            move, before = game.parse(text), len(game.moves)
        except IllegalMove as illegal:
            return Verdict(self.position(), error=str(illegal))
        if self._recorded:
            self._diverged |= self._recorded[0].moves[0] != move
            await self.follow([self._recorded.popleft()])
        elif self._note is None:
            self._diverged = True
            return Verdict(self.position(), halt=True)
        else:
            await game.play(move)
            await self._answer([move], evidence)
        answer = game.moves[-1] if len(game.moves) > before + 1 else None
        result = self.view() if isinstance(game, Task) else self.view() | {"opponent_move": answer}
        return Verdict(self.position(), result, over=self.over)

    async def take_reply(self, text: str) -> None:
        """Submits the move that a reply's text holds, in a game that takes one so."""
        if (move := self.game.move_in_reply(text)) is not None:
            await self.submit(move)

    def position(self) -> list[str]:
        return self.game.position(self._board)

    def view(self) -> dict[str, Any]:
        return self.game.state() | {"game_over": self.over}

    async def _answer(self, played: list[str], evidence: Evidence = NO_EVIDENCE) -> None:
        while not self.over and not self.game.actor_to_move():
            played.append(await self.game.opponent_move())
            await self.game.play(played[-1])
        if played and self._note:
            self._note(Moved(played, self.game.fingerprint(), evidence=evidence))
