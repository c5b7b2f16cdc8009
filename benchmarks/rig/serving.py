"""A model server that does as little as it can, in a process of its own. It speaks Anthropic's Messages API.

A tool call's id names its episode and turn, so the server decodes only a request's last message. It shares
the cores with what is timed, so it reads HTTP itself: a web framework's copies took a tenth of the machine.
"""

import asyncio
import mmap
import multiprocessing
import re
import socket
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from itertools import count
from typing import Any, NamedTuple

import msgspec
import uvloop

from plasticity.models.history import NOTE_RULE

MODEL = "claude-sonnet-4-5"
KEY = "benchmark"
_REQUEST_BYTES = 1 << 26
_LENGTH = re.compile(rb"(?i)\ncontent-length: *(\d+)")


class Asked(NamedTuple):
    episode: int
    turn: int
    reflecting: bool
    result: str
    """What the last tool call printed."""


class Said(NamedTuple):
    tool: str | None = None
    arguments: dict[str, str] | None = None
    tokens: int = 20
    note: Any = None
    """Kept for `Server.notes`."""


Policy = Callable[[Asked], Awaitable[Said]]


class _Request(msgspec.Struct):
    messages: list[msgspec.Raw]
    tools: list[msgspec.Raw] = []
    stream: bool = False


class Server(NamedTuple):
    port: int

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def notes(self) -> list[tuple[float, Any]]:
        """The monotonic time and the note of each answer since this was last asked."""
        connection = HTTPConnection("127.0.0.1", self.port)
        connection.request("GET", "/notes")
        with connection.getresponse() as response:
            return msgspec.json.decode(response.read())


def _asked(request: _Request, episodes: Iterator[int]) -> Asked:
    reflecting = len(request.tools) == 1
    if len(request.messages) == 1:
        return Asked(next(episodes), 0, reflecting, "")
    result = msgspec.json.decode(request.messages[-1])["content"][0]
    _, episode, turn = result["tool_use_id"].split("_")
    text = content if isinstance(content := result["content"], str) else content[0]["text"]
    return Asked(int(episode), int(turn) + 1, reflecting, text.partition(NOTE_RULE)[0])


def _http(body: bytes, kind: bytes = b"application/json") -> bytes:
    return b"HTTP/1.1 200 OK\r\ncontent-type: %s\r\ncontent-length: %d\r\n\r\n%s" % (kind, len(body), body)


def _response(asked: Asked, said: Said, stream: bool) -> bytes:
    if said.tool:
        block = {"type": "tool_use", "id": f"toolu_{asked.episode}_{asked.turn}", "name": said.tool}
        whole, empty, stop = {"input": said.arguments}, {"input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": msgspec.json.encode(said.arguments).decode()}
    else:
        block, whole, empty, stop = {"type": "text"}, {"text": "Done."}, {"text": ""}, "end_turn"
        delta = {"type": "text_delta", "text": "Done."}
    usage = {"input_tokens": 1000, "output_tokens": said.tokens}
    message = {"id": f"msg_{asked.episode}_{asked.turn}", "type": "message", "role": "assistant"}
    message |= {"model": MODEL, "usage": usage}
    if not stream:
        return _http(msgspec.json.encode(message | {"content": [block | whole], "stop_reason": stop}))
    events = [
        {"type": "message_start", "message": message | {"content": []}},
        {"type": "content_block_start", "index": 0, "content_block": block | empty},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
        {"type": "message_stop"},
    ]
    body = b"".join(b"event: %s\ndata: %s\n\n" % (e["type"].encode(), msgspec.json.encode(e)) for e in events)
    return _http(body, b"text/event-stream")


def _serve(policy: Policy, listener: socket.socket) -> None:
    episodes, notes = count(), []

    class Connection(asyncio.BufferedProtocol):
        """A client sends one request at a time, and gives its length."""

        def connection_made(self, transport: Any) -> None:
            self._transport, self._buffer, self._filled = transport, mmap.mmap(-1, _REQUEST_BYTES), 0

        def get_buffer(self, _: int) -> memoryview:
            return memoryview(self._buffer)[self._filled :]

        def buffer_updated(self, size: int) -> None:
            self._filled += size
            if (head := self._buffer.find(b"\r\n\r\n", 0, self._filled)) < 0:
                return
            if not (length := _LENGTH.search(self._buffer[:head])):
                self._transport.write(_http(msgspec.json.encode(notes)))
                self._filled, notes[:] = 0, []
            elif self._filled >= head + 4 + int(length[1]):
                body = msgspec.json.decode(memoryview(self._buffer)[head + 4 : self._filled], type=_Request)
                self._filled = 0
                self._answering = asyncio.create_task(self._answer(_asked(body, episodes), body.stream))

        async def _answer(self, asked: Asked, stream: bool) -> None:
            said = await policy(asked)
            notes.append((time.monotonic(), said.note))
            self._transport.write(_response(asked, said, stream))

    loop = uvloop.new_event_loop()
    loop.run_until_complete(loop.create_server(Connection, sock=listener, backlog=1024))
    loop.run_forever()


@contextmanager
def serving(policy: Policy) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        process = multiprocessing.get_context("fork").Process(target=_serve, args=(policy, listener))
        process.start()
        try:
            yield Server(listener.getsockname()[1])
        finally:
            process.kill()
            process.join()
