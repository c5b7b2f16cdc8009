import asyncio
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from plasticity.games.interface import IllegalMove, OpponentFailed
from plasticity.games.nethack import process
from tests.games.nethack_playing import game_processes, nethack, type_in, wander, wandering


async def test_a_process_has_no_secrets_no_terminal_and_leaves_nothing(monkeypatch):
    monkeypatch.setenv("PLASTICITY_API_KEY", "made-up")
    async with nethack():
        (child,) = game_processes()
        folder = Path(child.cwd())
        assert "made-up" not in child.environ().values()
        assert os.getsid(child.pid) == child.pid
        assert (folder / "nhdat").exists()
    assert not folder.exists() and not child.is_running()


@pytest.mark.parametrize("fault", ["kill", "suspend"])
async def test_a_crashed_or_hung_process_is_rebuilt(fault, monkeypatch):
    keys = wandering(1, 1500)
    async with nethack() as calm:
        await wander(calm, keys, 300)
    async with nethack() as game:
        await wander(game, keys[:1200], 300)
        (child,) = game_processes()
        folder = Path(child.cwd())
        getattr(child, fault)()
        # Only the wait for this process is short.
        monkeypatch.setattr(process, "REPLY_SECONDS", 0.2)
        asyncio.get_running_loop().call_soon(monkeypatch.undo)
        await wander(game, keys[1200:], 300)
        assert not folder.exists()
    assert (game.moves, game.state(), await game.feedback()) == (
        calm.moves,
        calm.state(),
        await calm.feedback(),
    )


async def test_keys_that_crash_it_twice_are_refused_and_play_goes_on(monkeypatch):
    press = process.GameProcess.press

    async def crash_at_z(self, keys):
        if b"z" in keys:
            self.kill()
        return await press(self, keys)

    monkeypatch.setattr(process.GameProcess, "press", crash_at_z)
    async with nethack() as game:
        before = await type_in(game, "s")
        with pytest.raises(IllegalMove, match="as it was"):
            await game.play("sz")
        assert (game.moves, game.state()) == (["s"], before)
        assert (await type_in(game, "s"))["status"]["turn"] == 3


async def test_a_replay_that_goes_another_way_is_never_played_on():
    async with nethack() as game:
        await type_in(game, "s")
        game._seed += 1
        game_processes()[0].kill()
        with pytest.raises(OpponentFailed, match="did not repeat"):
            await game.play("s")


async def test_a_cancelled_move_is_not_played():
    async with nethack() as game:
        playing = asyncio.create_task(game.play("sss"))
        await asyncio.sleep(0)
        playing.cancel()
        await asyncio.wait([playing])
        assert (await type_in(game, "s"))["status"]["turn"] == 2 and game.moves == ["s"]
    assert game_processes() == []


HOLD_A_GAME = """
import asyncio
from plasticity.games.nethack.game import NetHackGame
async def hold():
    game = NetHackGame(1)
    await game.start()
    print(flush=True)
    await asyncio.sleep(600)
asyncio.run(hold())
"""


def test_a_process_cleans_up_and_ends_when_its_parent_is_killed():
    with subprocess.Popen([sys.executable, "-c", HOLD_A_GAME], stdout=subprocess.PIPE) as parent:
        try:
            parent.stdout.readline()
            (child,) = game_processes(parent.pid)
            folder = Path(child.cwd())
        finally:
            parent.kill()
    deadline = time.monotonic() + 60
    try:
        while child.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.01)
    except psutil.NoSuchProcess:
        pass
    assert not folder.exists()
