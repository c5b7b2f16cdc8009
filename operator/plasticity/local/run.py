"""Runs a lineage on this machine."""

import asyncio
import os
import resource
import signal
from collections.abc import Callable

from plasticity.api.lineage import Lineage
from plasticity.local.bubblewrap import BubblewrapSandboxes
from plasticity.models.providers import key_variable
from plasticity.protocol.progress import Ending, Watcher
from plasticity.protocol.runner import Runner
from plasticity.store.interface import Store

WATCH_SECONDS = 0.5
PAUSING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


async def run_locally(lineage: Lineage, store: Store, watcher: Watcher) -> Ending:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # Each game holds several.
    variable = key_variable(lineage.spec.model)
    api_key = os.environ.get(variable) if variable else None
    sandboxes = BubblewrapSandboxes(lineage.spec.sandbox, lineage.spec.agent)
    runner = Runner(lineage, store, sandboxes, api_key=api_key)
    _pause_on_signal(lambda: runner.adjust(lineage.spec.model_copy(update={"suspend": True})))
    running = asyncio.create_task(runner.run())
    while not running.done():
        await asyncio.wait([running], timeout=WATCH_SECONDS)
        watcher(runner.progress(), runner.notice())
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
