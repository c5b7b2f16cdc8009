"""Routing, the checks that all formats share, and injected faults."""

import asyncio
import inspect
import json
import random
import traceback
from base64 import b64encode
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from hashlib import sha256
from itertools import count as counter
from itertools import pairwise
from threading import Thread

import msgspec
from aiohttp import web

from tests.support.model_server import anthropic, chat, gemini, responses
from tests.support.model_server.billing import PRICES, Cache, Prefixes, Tokens, count
from tests.support.model_server.conversation import Answer, Call, Conversation, Refused, require
from tests.support.model_server.exchange import Said

WIRES = {"anthropic": anthropic, "openai": responses, "google": gemini, "openai-compatible": chat}
PROVIDERS = tuple(WIRES)
MODELS = {
    "anthropic": {"name": "claude-opus-5"},
    "openai": {"name": "gpt-5.5"},
    "google": {"name": "gemini-3.1-pro-preview"},
    "openai-compatible": {
        "name": "local-model",
        "maxOutputTokens": 8192,
        "prices": {"input": 0.3, "cacheRead": 0.03, "output": 1.2},
    },
}
CUT_OFF = ("overloaded-in-stream", "dropped", "ended-early")
RETRYABLE = ("rate-limit", "server-error", "overloaded", "request-timeout", *CUT_OFF)
FAULTS = (
    *RETRYABLE,
    "stalled",
    "no-usage",
    "overflow",
    "bad-key",
    "empty-account",
    "unknown-model",
    "invalid",
)
"""A fault may also be an `aiohttp.web.Response`, which is sent as it is."""


@dataclass
class Recorded:
    provider: str
    headers: dict
    target: str
    body: dict | None = None
    conversation: Conversation | None = None
    fault: str | None = None
    refused: str | None = None
    tokens: Tokens | None = None
    usd: Decimal = Decimal(0)
    answered: bool = False


class ModelServer:
    def __init__(
        self, policy, *, host="127.0.0.1", port=0, key="sk-test-0123456789abcdef", failure_rate=0.0, seed=0
    ):
        self.policy, self.host, self.port, self.key = policy, host, port, key
        self.failure_rate = failure_rate
        self.retry_after = "0.01"
        self.serves = None
        """The model id in replies, where it is not the one that was asked for."""
        self.has_flex = True
        """Whether a request for the flex tier gets it, at half price."""
        self.pong = Answer(calls=[Call("ping", {"word": "here"})])
        """Its answer to a trial of tool calls, which the policy never sees."""
        self.prefix = ""
        """What precedes every format's path. Set it before the server starts."""
        self.gate = lambda record: None
        """Gives the fault of a request by what it holds."""
        self.requests = []
        self._script = deque()
        self._random = random.Random(seed)
        self._cache = Cache()
        self._issued = {}
        self._overflowed = None, 0
        self._ids = counter()

    def model(self, provider, **fields):
        """A manifest's `spec.model` that points here. `name` may be any model in `billing.PRICES`."""
        url = f"http://{self.host}:{self.port}{'/v1' if provider.startswith('openai') else ''}"
        return {"provider": provider, "baseUrl": url, **MODELS[provider], **fields}

    def fail(self, *faults):
        assert all(fault in FAULTS for fault in faults if isinstance(fault, str)), faults
        self._script.extend(faults)

    @property
    def bill(self):
        return sum((request.usd for request in self.requests if request.answered), Decimal(0))

    @property
    def lost_bill(self):
        return sum((request.usd for request in self.requests if not request.answered), Decimal(0))

    def __enter__(self):
        started = Future()
        self._thread = Thread(target=asyncio.run, args=[self._serve(started)], daemon=True)
        self._thread.start()
        self._stop = started.result()
        return self

    def __exit__(self, *_):
        self._stop()
        self._thread.join()

    async def _serve(self, started):
        app = web.Application(client_max_size=32 << 20)
        app.add_routes(
            web.post(self.prefix + wire.PATH, partial(self._handle, name)) for name, wire in WIRES.items()
        )
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01, handler_cancellation=True)
        await runner.setup()
        try:
            await web.TCPSite(runner, self.host, self.port, backlog=2048).start()
        except OSError as error:
            return started.set_exception(error)
        self.port = runner.addresses[0][1]
        stop = asyncio.Event()
        started.set_result(partial(asyncio.get_running_loop().call_soon_threadsafe, stop.set))
        await stop.wait()
        return await runner.cleanup()

    async def _handle(self, provider, request):
        wire, content = WIRES[provider], await request.read()
        record = Recorded(
            provider, {name.lower(): value for name, value in request.headers.items()}, request.path_qs
        )
        self.requests.append(record)
        given = record.headers.get(wire.KEY_HEADER, "").removeprefix("Bearer ")
        if self.key is not None and given != self.key:
            return self._error(wire, "bad-key", given)
        try:
            record.body = msgspec.json.decode(content)
            model = request.match_info.get("model") or record.body["model"]
            if model not in PRICES:
                return self._error(wire, "unknown-model", model)
            asked = wire.read(record.body, record.headers)
            asked.conversation.take_out_notes()
            self._check(asked)
        except (Refused, LookupError, TypeError, ValueError) as error:
            record.refused = repr(error)
            return self._error(wire, "invalid", record.refused)
        if self._overflowed[0] == asked.conversation and asked.output_limit < self._overflowed[1]:
            self.requests.pop()  # A full context stays full under a lower output limit, and counts once.
            return self._error(wire, "overflow")
        record.conversation = asked.conversation
        record.fault = fault = self.gate(record) or self._next_fault()
        if fault == "overflow":
            self._overflowed = asked.conversation, asked.output_limit
        if isinstance(fault, web.Response):
            return fault
        if fault == "request-timeout":
            return web.Response(status=408, text="Request Timeout")
        if fault in wire.ERRORS:
            return self._error(wire, fault)
        try:
            is_trial = asked.conversation.tools == ["ping"]
            answer = self.pong if is_trial else self.policy(asked.conversation)
            answer = await answer if inspect.isawaitable(answer) else answer
        except Exception:
            # A 500 would be retried without end, and hide the test's own mistake.
            record.refused = f"The policy raised: {traceback.format_exc(-1)}"
            return self._error(wire, "invalid", record.refused)
        said = self._say(wire, model, asked, answer)
        record.tokens, record.usd = said.tokens, said.tokens.usd(model)
        if self.has_flex and "flex" in (record.body.get("service_tier"), record.body.get("serviceTier")):
            said.tier, record.usd = "flex", record.usd / 2
        return await self._stream(request, wire, said, record)

    def _next_fault(self):
        if self._script:
            return self._script.popleft()
        return self._random.choice(RETRYABLE) if self._random.random() < self.failure_rate else None

    def _error(self, wire, fault, detail=""):
        status, code, message = wire.ERRORS[fault]
        body, headers = wire.error(status, code, f"{message} {detail}".strip()), {}
        if fault == "rate-limit" and wire is gemini:
            kind = "type.googleapis.com/google.rpc.RetryInfo"
            body["error"]["details"] = [{"@type": kind, "retryDelay": f"{self.retry_after}s"}]
        elif fault == "rate-limit":
            headers["retry-after"] = self.retry_after
        return web.json_response(body, status=status, headers=headers)

    def _check(self, asked):
        conversation, turns = asked.conversation, asked.conversation.turns
        require(turns[0].role == turns[-1].role == "user", "a conversation begins and ends with the user")
        require(not turns[0].results, "a tool result has no call")
        for turn, following in pairwise(turns):
            calls, results = [call.id for call in turn.calls], [result.id for result in following.results]
            require(calls == results, f"tool calls {calls} were followed by results for {results}")
            if calls:
                require(calls[0] in self._issued, f"this server never made the call {calls[0]}")
                reasoning, signature, setting = self._issued[calls[0]]
                require(turn.reasoning == reasoning, "reasoning is missing or was changed")
                require(not reasoning or turn.signature == signature, "a signature is missing or was changed")
                unbound = not (asked.binds_reasoning and reasoning)
                require(unbound or setting == _setting(conversation), "bound to a different conversation")

    def _say(self, wire, model, asked, answer):
        number = f"{next(self._ids):06}"
        calls = [replace(call, id=f"call_{number}_{index}") for index, call in enumerate(answer.calls)]
        signature = "" if wire is chat else b64encode(sha256(number.encode()).hexdigest().encode()).decode()
        if calls:
            self._issued[calls[0].id] = (answer.reasoning, signature, _setting(asked.conversation))
        prefixes = Prefixes(model, asked.blocks)
        if asked.marks is None:
            tokens = self._cache.automatic(prefixes, model)
        else:
            tokens = self._cache.marked(prefixes, asked.marks)
        written = answer.reasoning + answer.text + "".join(call.name + call.written for call in calls)
        output = min(answer.output_tokens or count(written), asked.output_limit)
        tokens.thought = min(count(answer.reasoning), output)
        tokens.answer = output - tokens.thought
        return Said(number, self.serves or model, replace(answer, calls=calls), signature, tokens)

    async def _stream(self, request, wire, said, record):
        fault = record.fault
        events = list(wire.events(replace(said, tokens=None) if fault == "no-usage" else said))
        if fault in (*CUT_OFF, "stalled"):
            events = events[: max(1, len(events) // 2)]
        if fault == "overloaded-in-stream":
            events.append(wire.error(*wire.ERRORS["overloaded"]))
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        with suppress(ConnectionError):
            await response.prepare(request)
            pauses = 10 if wire.PING else 1
            for _ in range(pauses if said.answer.delay else 0):
                await asyncio.sleep(said.answer.delay / pauses)
                if wire.PING:
                    await response.write(frame(wire.PING))
            # Booked first, since the client may read the bill as soon as it has the reply.
            record.answered = fault is None
            await response.write(b"".join(map(frame, events)))
            if fault == "stalled":
                await asyncio.Event().wait()
            if fault == "dropped":
                request.transport.close()
        return response


def _setting(conversation):
    return hash((conversation.system, *conversation.tools))


def frame(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()
