"""Serves a command in a sandbox: its words come to the engine, and a status and a text go back."""

import asyncio
import socket
from collections.abc import Callable, Coroutine, Sequence
from contextlib import suppress

from plasticity.shielding import task_to_shield

MAX_WORDS = 16
MAX_WORD_BYTES = 1 << 17

Obey = Callable[[Sequence[str]], Coroutine[None, None, tuple[int, str]]]


def command_script(port: int) -> str:
    """It needs nothing but Bash, which with a count reads in blocks."""
    return f"""#!/usr/bin/env bash
exec 3<>/dev/tcp/127.0.0.1/{port} || exit 3
printf '%s\\0' "$#" "$@" >&3
read -r status <&3 || {{ echo "There was no answer." >&2; exit 3; }}
LC_ALL=C read -r -N 16000000 text <&3
printf %s "$text"
exit "$status"
"""


class CommandPort:
    def __init__(self, obey: Obey) -> None:
        self._obey = obey
        self._one_at_a_time = asyncio.Lock()
        self._under_way: asyncio.Task[tuple[int, str]] | None = None

    async def serve(self, connection: socket.socket) -> None:
        reader, writer = await asyncio.open_connection(sock=connection, limit=MAX_WORD_BYTES)
        try:
            words = await _read_words(reader)
            status, text = (
                await self._in_turn(words) if words is not None else (2, "Error: unreadable command.")
            )
            writer.write(f"{status}\n{text.rstrip(chr(10))}\n".encode(errors="replace"))
            with suppress(ConnectionError):
                await writer.drain()
        finally:
            writer.close()

    async def settle(self) -> None:
        """A move goes on when its caller is cut off, so that the game and the journal never differ."""
        if self._under_way:
            await asyncio.shield(self._under_way)

    async def _in_turn(self, words: Sequence[str]) -> tuple[int, str]:
        async with self._one_at_a_time:
            await self.settle()
            self._under_way = task_to_shield(self._obey(words))
            return await asyncio.shield(self._under_way)


async def _read_words(reader: asyncio.StreamReader) -> list[str] | None:
    async def word() -> str:
        return (await reader.readuntil(b"\0"))[:-1].decode(errors="replace")

    try:
        count = int(await word())
        return [await word() for _ in range(count)] if 0 <= count <= MAX_WORDS else None
    except (ValueError, ConnectionError, asyncio.IncompleteReadError, asyncio.LimitOverrunError):
        return None
