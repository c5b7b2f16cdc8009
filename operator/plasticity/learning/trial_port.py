"""Serves `try-inventory`, by which a learning program has trial games played. What it reads is untrusted."""

import asyncio
import base64
import json
import posixpath
import re
import shlex
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from importlib.resources import files

from plasticity.files import File, Files
from plasticity.inventory.validate_tracking import MAX_BYTES, MAX_FILES, MAX_PATH_BYTES, is_cache, size_errors
from plasticity.learning.interface import Outcomes, Rejected, Trials
from plasticity.sandbox.interface import FEEDBACK

PORT = 7110
MAX_WORDS = 4
WORD_CHARACTERS = 1 << 16
USAGE = "usage: try-inventory DIR [--games N | --only NUMBER,NUMBER…]"


def script() -> str:
    return (files("plasticity.learning") / "try-inventory.sh").read_text("utf-8").replace("@PORT@", str(PORT))


class TrialPort:
    def __init__(
        self, trials: Trials, training_games: int, off_the_clock: Callable[[], AbstractContextManager[None]]
    ) -> None:
        self._trials, self._training_games, self._off_the_clock = trials, training_games, off_the_clock
        self._one_at_a_time = asyncio.Lock()

    async def serve(self, connection: socket.socket) -> None:
        async with self._one_at_a_time:
            reader, writer = await asyncio.open_connection(sock=connection, limit=2 * MAX_BYTES)
            try:
                answer = await self._answer(reader)
                with suppress(ConnectionError):
                    writer.write(answer.encode(errors="replace"))
                    await writer.drain()
                    writer.close()
                    await writer.wait_closed()
            finally:
                writer.transport.abort()

    async def _answer(self, reader: asyncio.StreamReader) -> str:
        try:
            words, candidate = await _read_request(reader)
            games = self._games(words[1:])
            with self._off_the_clock():
                outcomes = await self._trials.play(candidate, games)
        except Rejected as refusal:
            return f"printf '%s\\n' {shlex.quote(str(refusal))} >&2; exit 1"
        return "\n".join(_commands(outcomes, self._trials.left))

    def _games(self, options: Sequence[str]) -> list[int]:
        match options:
            case []:
                return list(range(self._training_games))
            case ["--games", count] if re.fullmatch("[0-9]{1,5}", count):
                return [number % (self._training_games or 1) for number in range(int(count))]
            case ["--only", numbers] if re.fullmatch("[0-9]{1,5}(,[0-9]{1,5}){0,9999}", numbers):
                return [int(number) for number in numbers.split(",")]
        raise Rejected(USAGE)


async def _read_request(reader: asyncio.StreamReader) -> tuple[list[str], Files]:
    """It is read to its end even if it is refused, or its sender would not hear why."""

    async def word() -> str:
        return (await reader.readuntil(b"\0"))[:-1].decode(errors="surrogateescape")

    candidate: dict[str, File] = {}
    sizes, fault = list[int](), None
    try:
        words = [(await word())[:WORD_CHARACTERS] for _ in range(min(int(await word()), MAX_WORDS))]
        while (kind := await word()) not in ("end", "missing"):
            path, data = (await word())[: MAX_PATH_BYTES + 1], base64.b64decode(await word())
            if kind == "special":
                fault = fault or f"{path!r} is a link or a special file. Use regular files only."
            elif not (fault or is_cache(path)):
                candidate[path] = File(data, kind == "executable")
                sizes.append(len(data))
                fault = next(size_errors(sizes), None)
    except (ValueError, ConnectionError, asyncio.IncompleteReadError, asyncio.LimitOverrunError):
        raise Rejected(
            f"The folder could not be read. It may have {MAX_FILES} files and {MAX_BYTES} bytes."
        ) from None
    if kind == "missing":
        fault = f"The first argument must be a folder.\n{USAGE}"
    if fault:
        raise Rejected(fault)
    return words, candidate


def _commands(outcomes: Outcomes, left: int) -> Iterator[str]:
    for path, file in outcomes.feedback.items():
        folder, target = (shlex.quote(f"{FEEDBACK}/{each}") for each in (posixpath.dirname(path), path))
        yield f"mkdir -p {folder}; base64 -d >{target} <<<'{base64.b64encode(file.data).decode()}'"
    games = [{**game, "feedback": f"{FEEDBACK}/trials/{game['id']}"} for game in outcomes.games]
    printed = {"mean_score": outcomes.mean_score, "games": games, "trial_games_left": left}
    yield f"printf '%s\\n' {shlex.quote(json.dumps(printed))}; exit 0"
