"""The relay's port, meter and paid call on a loopback port, with a list for a journal and no sandbox."""

import asyncio
import socket
from contextlib import asynccontextmanager
from decimal import Decimal
from types import SimpleNamespace

from msgspec import json

from plasticity.agents.program.meter import Meter
from plasticity.agents.program.model_port import ModelPort
from plasticity.api.model import ModelSpec
from plasticity.models.prices import freeze_prices
from plasticity.models.relay.forwarder import Relay
from plasticity.money.budget import Budget
from plasticity.money.caller import Caller
from plasticity.store.bookings import ledger_of
from plasticity.store.events import Event
from plasticity.store.records import EpisodeKey
from plasticity.store.transcript import transcript_of


class Relayed:
    """With the `events` of an earlier one, it stands for an engine that was killed and started again."""

    def __init__(self, server, provider, events=(), **fields):
        self.spec = ModelSpec.model_validate(server.model(provider, **fields))
        self.events = json.decode(json.encode(events), type=list[Event])
        self.prices, self.max_output_tokens, self.served_model = freeze_prices(self.spec), 4000, None
        self.relay, self._turn = Relay(self.spec, server.key, self.max_output_tokens), asyncio.Lock()
        session = SimpleNamespace(
            key=EpisodeKey(0, "train", 0),
            caller=Caller(None, self, Budget(None, Decimal(0))),
            note=self.events.append,
            recorded=self.recorded,
        )
        self.meter = Meter(session, self.relay, self.recorded().turns, repeatable=True)
        self.meter.begin_again()

    def note(self, _, event):
        self.events.append(event)

    async def flush(self):
        pass

    def recorded(self):
        return transcript_of(self.events)

    @property
    def spent(self):
        return sum(line.usd for line in ledger_of(self.events))

    @asynccontextmanager
    async def listening(self):
        """Gives its URL."""
        port, tasks = ModelPort(self.relay, self._answer), []

        async def serve(connection):
            with connection:
                await port.serve(connection)

        async def accept():
            while True:
                connection, _ = await asyncio.get_running_loop().sock_accept(listener)
                tasks.append(asyncio.create_task(serve(connection)))

        with socket.create_server(("127.0.0.1", 0)) as listener:
            listener.setblocking(False)
            tasks.append(asyncio.create_task(accept()))
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks)
                await self.relay.close()

    async def _answer(self, request, _):
        async with self._turn:
            self.meter.note_results(request)
            owed = self.meter.recall(request)
            return owed.answer if owed else (await self.meter.pay(request))[1]
