import asyncio
import os
import signal

import psutil
import pytest
import uvloop

from plasticity.errors import BadInput
from plasticity.games.go.gnugo import GnuGo
from plasticity.games.go.rules import Position
from plasticity.games.interface import OpponentFailed

LONG_WORK = ["reg_genmove black", "play black C3", *["reg_genmove white", "clear_cache"] * 2000]


async def started_engine():
    async with asyncio.timeout(120):
        while True:
            await asyncio.sleep(0.01)
            for child in psutil.Process().children():
                if child.name() == "gnugo":
                    return child


async def test_a_reply_depends_on_the_seed_and_not_on_the_clock_or_earlier_questions():
    engine, position = GnuGo(2), Position(["C3"])
    first = await asyncio.gather(*(engine.choose(position, 5, seed) for seed in range(6)))
    again = await asyncio.gather(*(engine.choose(position, 5, seed) for seed in reversed(range(6))))
    assert first == again[::-1]
    assert len(set(first)) > 1
    seeds = [await engine.ask(["get_random_seed"], seed=seed) for seed in (0, 2**31 - 1)]
    assert seeds == [["1"], ["1"]]


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run])
@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
def test_a_crashed_or_hung_engine_is_reported_and_gone(run, fault, monkeypatch):
    monkeypatch.setenv("PLASTICITY_API_KEY", "planted")

    async def scenario():
        engine = GnuGo(1)
        engine.patience_seconds = 1
        question = asyncio.create_task(engine.ask(LONG_WORK))
        process = await started_engine()
        assert (process.environ(), os.getsid(process.pid)) == ({}, process.pid)
        process.send_signal(fault)
        with pytest.raises(OpponentFailed):
            await question
        assert not process.is_running()
        engine.patience_seconds = 60
        assert await engine.version() == "GNU Go 3.8"

    run(scenario())


async def test_prepare_names_the_version(go_environment):
    assert (await go_environment.prepare({}))["gnugo"] == "GNU Go 3.8"


@pytest.mark.parametrize("binary", ["/no/such/gnugo", "/bin/true"])
async def test_a_missing_or_wrong_binary_is_bad_input(go_environment, monkeypatch, binary):
    monkeypatch.setenv("PLASTICITY_GNUGO", binary)
    with pytest.raises(BadInput, match="PLASTICITY_GNUGO") as refusal:
        await go_environment.prepare({})
    assert binary in str(refusal.value)
