"""Calls a store from the event loop, and waits out its outages."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from plasticity.backoff import pauses
from plasticity.errors import BadInput, Stalled
from plasticity.store.interface import Store, StoreUnavailable

T = TypeVar("T")

FIRST_CONTACT_SECONDS = 30


class PatientStore:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.trouble: str | None = None
        self.holds_paid_work = False
        """From then on no failure is final: giving up would lose replies that are not yet written."""
        self._threads = ThreadPoolExecutor(16, thread_name_prefix="store")

    async def do(self, operation: Callable[[], T]) -> T:
        began, waits = time.monotonic(), pauses(0.2, 5)
        while True:
            try:
                result = await asyncio.get_running_loop().run_in_executor(self._threads, operation)
            except BaseException as error:
                if not self._again(error, time.monotonic() - began):
                    if isinstance(error, StoreUnavailable):
                        raise Stalled("StoreUnavailable", str(error)) from error
                    raise
            else:
                self.trouble = None
                return result
            await asyncio.sleep(next(waits))

    async def put(self, key: str, data: bytes, *, expected: str | None) -> str:
        return await self.do(lambda: self.store.put(key, data, expected=expected))

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _again(self, error: BaseException, seconds: float) -> bool:
        if self.holds_paid_work:
            again = isinstance(error, StoreUnavailable | BadInput)
        else:
            again = isinstance(error, StoreUnavailable) and seconds < FIRST_CONTACT_SECONDS
        self.trouble = f"Waiting for the store: {error}" if again else None
        return again
