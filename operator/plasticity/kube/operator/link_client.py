"""The operator's end of the link to one engine pod."""

import asyncio
import logging
import time
from collections.abc import Callable

import aiohttp
import msgspec
from yarl import URL

from plasticity.kube.link import HEARTBEAT_SECONDS, LINK_PORT, MAX_MESSAGE_BYTES, Orders, Report

logger = logging.getLogger(__name__)


def _report_in(message: bytes) -> Report:
    """Without the hash of each game's moves, which is half of a report and which no status shows."""
    report = msgspec.json.decode(message, type=Report)
    for checkpoint in report.progress.checkpoints if report.progress else ():
        for tally in checkpoint.splits.values():
            tally.sequences.clear()
    return report


class Link:
    """Dials until it is closed. `wake` is called whenever `report` changes, before it can again."""

    def __init__(self, pod_uid: str, address: str, token: str, wake: Callable[[], None]) -> None:
        self.pod_uid = pod_uid
        self.report: Report | None = None
        self._url = URL.build(scheme="http", host=address, port=LINK_PORT)
        self._headers = {"Authorization": f"Bearer {token}"}
        self._wake = wake
        self._orders: Orders | None = None
        self._unsent = asyncio.Event()
        self._down_since: float | None = time.monotonic()
        self._task = asyncio.create_task(self._keep_dialling())

    @property
    def seconds_down(self) -> float:
        return 0 if self._down_since is None else time.monotonic() - self._down_since

    def send(self, orders: Orders) -> None:
        if orders != self._orders:
            self._orders = orders
            self._unsent.set()

    def close(self) -> None:
        self._task.cancel()

    async def _keep_dialling(self) -> None:
        async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=10, connect=2)) as session:
            while True:
                try:
                    await self._converse(session)
                except* (aiohttp.ClientError, OSError) as errors:
                    logger.debug("No link to the engine at %s: %r", self._url, errors)
                except* msgspec.DecodeError:
                    logger.exception("The engine at %s is not understood.", self._url)
                if self._down_since is None:
                    self._down_since, self.report = time.monotonic(), None
                    self._wake()
                await asyncio.sleep(min(0.1 + self.seconds_down / 20, 5))

    async def _converse(self, session: aiohttp.ClientSession) -> None:
        dial = session.ws_connect(
            self._url, headers=self._headers, heartbeat=HEARTBEAT_SECONDS, max_msg_size=MAX_MESSAGE_BYTES
        )
        async with dial as socket, asyncio.TaskGroup() as tasks:
            if (await socket.receive(HEARTBEAT_SECONDS)).data != self.pod_uid:
                return
            sender = tasks.create_task(self._keep_sending(socket))
            async for message in socket:
                if message.type is aiohttp.WSMsgType.BINARY:
                    self._down_since, self.report = None, _report_in(message.data)
                    self._wake()
                del message  # Or every quiet link holds its last report twice.
            sender.cancel()

    async def _keep_sending(self, socket: aiohttp.ClientWebSocketResponse[bool]) -> None:
        while True:
            self._unsent.clear()
            if self._orders:
                await socket.send_bytes(msgspec.json.encode(self._orders))
            await self._unsent.wait()
