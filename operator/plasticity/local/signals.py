"""Turns Ctrl-C, and the signals like it, into a pause."""

import asyncio
import signal
from collections.abc import Callable, Coroutine
from typing import TypeVar

T = TypeVar("T")

WATCH_SECONDS = 0.5
PAUSING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


async def run_pausably(
    work: Coroutine[None, None, T], pause: Callable[[], None], watch: Callable[[], None]
) -> T:
    _pause_on_signal(pause)
    running = asyncio.create_task(work)
    while not running.done():
        await asyncio.wait([running], timeout=WATCH_SECONDS)
        watch()
    return running.result()


def _pause_on_signal(pause: Callable[[], None]) -> None:
    loop = asyncio.get_running_loop()

    def first_signal() -> None:
        pause()
        # A second Ctrl-C ends the process on the spot, which costs only the calls in flight.
        loop.remove_signal_handler(signal.SIGINT)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    for number in PAUSING_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            loop.add_signal_handler(number, first_signal)
