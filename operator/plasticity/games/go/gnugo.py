"""Asks GNU Go about positions, over the Go Text Protocol."""

import asyncio
from collections.abc import Sequence
from subprocess import DEVNULL

from plasticity.games.go.rules import KOMI, PLAYERS, POINTS, SIZE, Position
from plasticity.games.interface import OpponentFailed
from plasticity.games.programs import Program, started
from plasticity.sandbox import awake

GNU_GO = Program("GNU Go", "gnugo", "PLASTICITY_GNUGO")
SCORER_LEVEL = 10
_OPTIONS = (
    *("--mode", "gtp", "--boardsize", str(SIZE), "--komi", str(KOMI)),
    *("--chinese-rules", "--positional-superko", "--forbid-suicide", "--never-resign"),
)


def replay(moves: Sequence[str]) -> list[str]:
    return [f"play {PLAYERS[ply % 2]} {move}" for ply, move in enumerate(moves)]


class GnuGo:
    """Starts a process for each question, since GNU Go's caches would let one answer sway the next."""

    def __init__(self, most_processes: int) -> None:
        self.patience_seconds: float = 60
        self._turns = asyncio.Semaphore(most_processes)
        self._dead: dict[str, int] = {}
        """By a game's moves. An agent with a tool often plays the same game again."""

    async def version(self) -> str:
        return " ".join(await self.ask(["name", "version"]))

    async def choose(self, position: Position, level: int, seed: int) -> str:
        *_, move = await self.ask(
            [*replay(position.moves), f"genmove {PLAYERS[position.mover]}"], level, seed
        )
        try:
            return position.parse(move)
        except ValueError as error:
            raise OpponentFailed(f"GNU Go broke the rules: {error}") from None

    async def dead_stones(self, position: Position) -> int:
        """The same whatever the opponent's level and seed were."""
        if (game := " ".join(position.moves)) not in self._dead:
            self._dead[game] = await self._find_dead_stones(position)
        return self._dead[game]

    async def _find_dead_stones(self, position: Position) -> int:
        *_, answer = await self.ask([*replay(position.moves), "final_status_list dead"])
        dead = set(answer.split())
        if any(name not in POINTS or POINTS[name] & position.empty for name in dead):
            raise OpponentFailed(f"GNU Go named dead stones that are not on the board: {answer!r:.80}")
        return sum(POINTS[name] for name in dead)

    async def ask(self, commands: Sequence[str], level: int = SCORER_LEVEL, seed: int = 0) -> list[str]:
        # GNU Go reads a signed 32-bit seed, and takes 0 to mean the clock.
        options = (*_OPTIONS, "--level", str(level), "--seed", str(seed % (2**31 - 1) + 1))
        try:
            async with (
                self._turns,
                awake.timeout(self.patience_seconds),
                started(GNU_GO.find(), *options, stderr=DEVNULL) as process,
            ):
                output, _ = await process.communicate("".join(f"{each}\n" for each in commands).encode())
        except TimeoutError:
            raise OpponentFailed(f"GNU Go gave no answer in {self.patience_seconds:g} s") from None
        except (OSError, RuntimeError) as error:  # the second is uvloop's, for a write to a dead process
            raise OpponentFailed(f"GNU Go failed: {error}") from error
        *answers, _ = output.decode(errors="replace").split("\n\n")
        if len(answers) != len(commands):
            raise OpponentFailed(f"GNU Go answered {len(answers)} of {len(commands)} commands")
        for command, answer in zip(commands, answers, strict=True):
            if not answer.startswith("="):
                raise OpponentFailed(f"GNU Go refused `{command}`: {answer!r:.80}")
        return [answer[1:].strip() for answer in answers]
