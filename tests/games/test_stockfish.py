import asyncio
import os
import signal
import subprocess
import sys
import time

import chess
import psutil
import pytest
import uvloop

from plasticity.errors import BadInput
from plasticity.games.chess.feedback import label, review
from plasticity.games.chess.stockfish import StockfishPool
from plasticity.games.interface import OpponentFailed

BLUNDER = ["e4", "e5", "Qh5", "Nc6", "Bc4", "Nf6", "Qxf7#"]


def engines(pid=None):
    return [child for child in psutil.Process(pid).children() if "stockfish" in child.name()]


@pytest.fixture
async def pool():
    pool = StockfishPool(1)
    yield pool
    await pool.close()
    assert engines() == []


async def test_feedback_labels_the_actors_moves(pool):
    black = await review(BLUNDER, chess.BLACK, pool)
    assert [(row["ply"], row["move"]) for row in black] == [(1, "e5"), (3, "Nc6"), (5, "Nf6")]
    assert (black[1]["label"], black[2]["label"], black[2]["played_mate_in"]) == ("ok", "blunder", -1)
    mate = (await review(BLUNDER, chess.WHITE, pool))[-1]
    assert (mate["best_move"], mate["best_mate_in"], mate["centipawn_loss"]) == ("Qxf7#", 1, 0)


@pytest.mark.parametrize(("start_seconds", "started"), [(1000, 1), (0, 3)])
async def test_the_pool_grows_only_for_searches_that_have_waited(monkeypatch, start_seconds, started):
    monkeypatch.setattr("plasticity.games.chess.stockfish.START_SECONDS", start_seconds)
    pool = StockfishPool(3)
    await asyncio.gather(*(pool.choose(chess.Board(), 0) for _ in range(5)))
    running = len(engines())
    await pool.close()
    assert running == started


def test_label_thresholds():
    labels = [label(loss) for loss in (49, 50, 99, 100, 199, 200)]
    assert labels == ["ok", "inaccuracy", "inaccuracy", "mistake", "mistake", "blunder"]


async def test_feedback_is_the_same_after_other_games(pool):
    first = await review(BLUNDER, chess.BLACK, pool)
    await pool.choose(chess.Board(), skill=1)
    assert await review(BLUNDER, chess.BLACK, pool) == first


async def test_a_low_skill_varies_its_moves_and_full_skill_does_not(pool):
    assert len({await pool.choose(chess.Board(), 0) for _ in range(20)}) > 1
    assert len({await pool.choose(chess.Board(), 20) for _ in range(5)}) == 1


async def test_a_move_overtakes_queued_feedback_without_growing_the_pool(pool):
    feedback = [asyncio.create_task(pool.evaluate(chess.Board())) for _ in range(10)]
    await asyncio.sleep(0)
    await pool.choose(chess.Board(), 1)
    assert sum(task.done() for task in feedback) == 1
    await asyncio.gather(*feedback)
    assert len(engines()) == 1


@pytest.mark.parametrize("run", [asyncio.run, uvloop.run])
@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP])
@pytest.mark.parametrize("idle_seconds", [0, 0.1])
def test_a_crashed_or_hung_engine_is_reported_and_replaced(run, fault, idle_seconds):
    async def scenario():
        pool = StockfishPool(1)
        await pool.version()
        [engine] = engines()
        engine.send_signal(fault)
        await asyncio.sleep(idle_seconds)
        pool.patience_seconds = 0.3
        with pytest.raises(OpponentFailed):
            await pool.choose(chess.Board(), 1)
        assert not engine.is_running()
        pool.patience_seconds = 60
        assert await pool.choose(chess.Board(), 1) in chess.Board().legal_moves
        await pool.close()

    run(scenario())


async def test_a_cancelled_search_leaves_the_pool_usable(pool):
    await pool.version()
    search = asyncio.create_task(pool.choose(chess.Board(), 1))
    await asyncio.sleep(0.002)
    search.cancel()
    board = chess.Board("k7/8/K7/8/8/8/8/7R w - - 0 1")
    assert board.san(await pool.choose(board, 20)) == "Rh8#"
    assert len(engines()) == 1


PARENT = """
import chess, signal, sys, uvloop
from plasticity.games.chess.stockfish import StockfishPool
async def main():
    signal.signal(signal.SIGINT, lambda *_: None)
    pool = StockfishPool(1)
    while True:
        print(await pool.choose(chess.Board(), 1), flush=True)
        sys.stdin.readline()
uvloop.run(main())
"""


def test_an_engine_has_no_keys_survives_ctrl_c_and_dies_with_its_parent():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = os.environ | {"PLASTICITY_API_KEY": "planted"}
    with subprocess.Popen(
        [sys.executable, "-c", PARENT], env=environment, process_group=0, **pipes
    ) as parent:
        try:
            assert parent.stdout.readline()
            [engine] = engines(parent.pid)
            assert engine.environ() == {}
            os.killpg(parent.pid, signal.SIGINT)
            os.write(parent.stdin.fileno(), b"\n")
            assert parent.stdout.readline()
            assert engines(parent.pid) == [engine]
        finally:
            parent.kill()
    with pytest.raises(psutil.NoSuchProcess):
        for _ in range(200):
            if engine.status() == psutil.STATUS_ZOMBIE:
                raise psutil.ZombieProcess(engine.pid)
            time.sleep(0.05)


async def test_prepare_names_the_version(chess_environment):
    assert (await chess_environment.prepare({}))["stockfish"].startswith("Stockfish ")


@pytest.mark.parametrize("binary", ["/no/such/stockfish", "/bin/true"])
async def test_a_missing_or_wrong_binary_is_bad_input(chess_environment, monkeypatch, binary):
    monkeypatch.setenv("PLASTICITY_STOCKFISH", binary)
    with pytest.raises(BadInput, match="PLASTICITY_STOCKFISH") as refusal:
        await chess_environment.prepare({})
    assert binary in str(refusal.value)
