"""The chess analysis board from the agent's Python, against python-chess called directly, in 8 at once.

All count the same tree by making and undoing every move. Start-up is left out on both sides.
"""

import argparse
import asyncio
import os
import secrets
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import AsyncExitStack

import chess

from benchmarks.rig.timing import print_heading, print_row
from plasticity.api.lineage import SandboxSpec
from plasticity.games.catalog import find_preset
from plasticity.local.bubblewrap import BubblewrapSandboxes
from plasticity.sandbox.interface import SandboxRequest, Verdict

OPENING = ["e4", "e5", "Nf3", "Nc6", "Bc4", "Bc5"]
WALK = """
def walk(depth, legal, make, undo):
    if not depth:
        return 1
    leaves = 0
    for move in legal():
        make(move)
        leaves += walk(depth - 1, legal, make, undo)
        undo()
    return leaves
"""
FUNCTIONS = "board_api['get_legal_moves'], board_api['make_move'], board_api['undo_move']"

Walked = tuple[int, float]
"""Leaves, and CPU seconds."""


def direct(notation: str, depth: int) -> Walked:
    board, names = chess.Board(), {}
    for move in OPENING:
        board.push_san(move)
    exec(WALK, names)
    legal, make = {
        "SAN": (lambda: [board.san(move) for move in board.legal_moves], board.push_san),
        "`Move` objects": (lambda: list(board.legal_moves), board.push),
    }[notation]
    began = time.process_time()
    return names["walk"](depth, legal, make, board.pop), time.process_time() - began


def in_processes(notation: str, games: int, depth: int) -> tuple[list[Walked], float]:
    with ProcessPoolExecutor(games) as pool:
        list(pool.map(direct, [notation] * games, [1] * games))
        began = time.perf_counter()
        return list(pool.map(direct, [notation] * games, [depth] * games)), time.perf_counter() - began


async def no_moves(_: str) -> Verdict:
    raise AssertionError("the benchmark plays no move")


async def in_sandboxes(games: int, depth: int) -> tuple[list[Walked], float]:
    sandboxes, board = (
        BubblewrapSandboxes(SandboxSpec()),
        find_preset("chess-hard").environment().board_code(),
    )
    async with AsyncExitStack() as held:
        boxes = []
        for _ in range(games):
            boxes.append(
                await sandboxes.open(SandboxRequest(secrets.token_hex(8), "actor", 0, {}, board=board))
            )
            held.push_async_callback(boxes[-1].close)
        await asyncio.gather(*(box.python(1, WALK, 60, OPENING, no_moves) for box in boxes))
        began, code = time.perf_counter(), f"print(walk({depth}, {FUNCTIONS}))"
        outputs = await asyncio.gather(*(box.python(2, code, 1800, OPENING, no_moves) for box in boxes))
        return [(int(output.text), output.cpu_seconds) for output in outputs], time.perf_counter() - began


def rates(walks: list[Walked], wall: float) -> tuple[float, float]:
    leaves, cpu = map(sum, zip(*walks, strict=True))
    return leaves / cpu, leaves / wall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=8)
    parser.add_argument("--depth", type=int, default=3)
    options = parser.parse_args()
    walks, wall = asyncio.run(in_sandboxes(options.games, options.depth))
    by_cpu, by_wall = rates(walks, wall)
    print_heading("python-chess on", "its leaves a CPU second", "the board's", "by CPU", "by wall", "load")
    for notation in ("SAN", "`Move` objects"):
        others, wall = in_processes(notation, options.games, options.depth)
        if len({leaves for leaves, _ in walks + others}) != 1:
            raise SystemExit("The two counted different trees.")
        their_cpu, their_wall = rates(others, wall)
        ratios = f"{by_cpu / their_cpu:.2f}x", f"{by_wall / their_wall:.2f}x"
        print_row([notation, f"{their_cpu:,.0f}", f"{by_cpu:,.0f}", *ratios, f"{os.getloadavg()[0]:.1f}"])


if __name__ == "__main__":
    main()
