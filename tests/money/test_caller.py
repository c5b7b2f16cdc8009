import asyncio
import gc
from decimal import Decimal
from types import SimpleNamespace

from plasticity.api.model import ModelSpec
from plasticity.models.interface import Prompt, Reply, Request, Usage
from plasticity.models.prices import freeze_prices
from plasticity.money.budget import UNLIMITED, Budget
from plasticity.money.caller import Caller
from plasticity.store.lease import TakenOver
from plasticity.store.records import EpisodeKey


async def test_a_call_that_fails_after_its_episode_was_stopped_prints_no_traceback():
    complaints, noted, answered = [], [], asyncio.Event()
    asyncio.get_running_loop().set_exception_handler(lambda _, complaint: complaints.append(complaint))

    async def answer(_):
        calling.cancel()
        await answered.wait()
        return Reply(model="m", text="Done.", usage=Usage(input=1, output=1))

    async def flush():
        if answered.is_set():
            raise TakenOver

    model = ModelSpec(provider="anthropic", name="m", prices={"input": 1, "output": 1})
    books = SimpleNamespace(
        prices=freeze_prices(model),
        max_output_tokens=100,
        served_model="m",
        note=lambda _, event: noted.append(type(event).__name__),
        flush=flush,
    )
    caller = Caller(SimpleNamespace(call=answer), books, Budget(None, Decimal(0)), UNLIMITED)
    calling = asyncio.create_task(
        caller.call(EpisodeKey(0, "train", 0), Request("", [], [Prompt((), "")], 0))
    )
    await asyncio.wait([calling])
    calling = None
    answered.set()
    while len(asyncio.all_tasks()) > 1:
        await asyncio.sleep(0)
    await asyncio.sleep(0)
    gc.collect()
    assert (noted, complaints) == (["CallSent", "Replied"], [])
