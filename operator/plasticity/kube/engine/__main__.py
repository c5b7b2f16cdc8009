"""Starts an engine. It exits when the operator, with its last report in status, deletes the pod."""

import asyncio
import logging
import os
import shutil
import signal
from pathlib import Path

import uvloop

from plasticity.kube.engine.running import Engine
from plasticity.kube.engine.serving import link_application, serve
from plasticity.kube.link import CANARY_PORT, LINK_PORT
from plasticity.sandbox.remote import TOKEN_VARIABLE

WARM_CACHE = Path("/opt/numba-cache")
LAST_REPORT_SECONDS = 0.2


async def main() -> None:
    # Taken out, so that no opponent's process inherits it. A Secret made from a file ends in a newline.
    api_key = os.environ.pop("PLASTICITY_API_KEY", "").strip() or None
    judge_key = os.environ.pop("PLASTICITY_JUDGE_API_KEY", "").strip() or None
    address = os.environ["POD_IP"]
    engine = Engine(address)
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, engine.terminate)
    application = link_application(engine, os.environ["POD_UID"], os.environ[TOKEN_VARIABLE])
    async with serve(application, address, LINK_PORT, CANARY_PORT):
        await engine.run(
            os.environ["PLASTICITY_STORE"], api_key, judge_key, seat=os.environ["PLASTICITY_SEAT"]
        )
        await asyncio.gather(engine.terminated.wait(), asyncio.sleep(LAST_REPORT_SECONDS))


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("plasticity").setLevel(logging.INFO)
    # Numba reads only a cache that it can write, and the root file system is read-only.
    shutil.copytree(WARM_CACHE, os.environ["NUMBA_CACHE_DIR"])
    uvloop.run(main())
