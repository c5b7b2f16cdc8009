"""Starts an engine. It exits when the operator, with its last report in status, deletes the pod."""

import asyncio
import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import uvloop

from plasticity.files import cache_folder
from plasticity.kube.engine.assignment import Engine
from plasticity.kube.engine.link_server import link_application, serve
from plasticity.kube.engine.terms import Key
from plasticity.kube.link import CANARY_PORT, KEY_VARIABLES, LINK_PORT
from plasticity.kube.logs import log_as_json
from plasticity.sandbox.remote import TOKEN_VARIABLE

WARM_CACHE = Path("/opt/cache/plasticity")
LAST_REPORT_SECONDS = 0.2
CLEARING_SECONDS = 300
"""How long it waits for an absent operator to take its money back."""


def _take_key(variable: str) -> Key:
    """Taken out, so that no opponent's process inherits it. A Secret made from a file ends in a newline."""
    value, endpoint = (os.environ.pop(name, "").strip() for name in (variable, f"{variable}_ENDPOINT"))
    return Key(value or None, endpoint)


async def main() -> None:
    keys = {field: _take_key(variable) for field, variable in KEY_VARIABLES.items()}
    address = os.environ["POD_IP"]
    engine = Engine(address)
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, engine.terminate)
    application = link_application(engine, os.environ["POD_UID"], os.environ[TOKEN_VARIABLE])
    async with serve(application, address, LINK_PORT, CANARY_PORT):
        await engine.run(os.environ["PLASTICITY_STORE"], keys, seat=os.environ["PLASTICITY_SEAT"])
        await asyncio.gather(engine.terminated.wait(), asyncio.sleep(LAST_REPORT_SECONDS))
        with suppress(TimeoutError):
            await asyncio.wait_for(engine.purse.cleared(), CLEARING_SECONDS)


if __name__ == "__main__":
    log_as_json(tenant=os.environ["PLASTICITY_TENANT"], lineage=os.environ["PLASTICITY_LINEAGE"])
    shutil.copytree(WARM_CACHE, cache_folder())  # The root file system is read-only.
    uvloop.run(main())
