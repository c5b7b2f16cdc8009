"""Builds and opens the report of 8 made-up lineages of 21 checkpoints of 40 chess games.

    python -m benchmarks.report [FOLDER] [--calls 8] [--call-bytes 1500]

The store is written once into FOLDER, and kept. CPU time stands beside wall time, for a busy machine.
"""

import argparse
import asyncio
import inspect
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

import chess
import psutil

from tests.support.browser import chromium
from tests.support.made_up import MadeUpGame, Said, inventory_of, priced_model, random_chess, record_lineage

NAMES = [f"made-up-{letter}" for letter in "abcdefgh"]
GAMES = {"train": 16, "id": 12, "ood": 12}
ROUNDS, PLIES = 20, 100


async def write_store(store: Path, calls: int, call_bytes: int) -> None:
    random, prose = Random(0), inspect.getsource(chess)
    played = [random_chess(random, PLIES) for _ in range(100)]

    def text(length: int) -> str:
        start = random.randrange(len(prose) - length)
        return prose[start : start + length]

    def reflect(checkpoint: int) -> list[object]:
        files = {"tools/engine.py": prose[: 3000 * (checkpoint + 1)], "CLAUDE.md": text(4000)}
        return ["tools/engine.py does not load."] * (random.random() < 0.05) + [inventory_of(files)]

    for place, name in enumerate(NAMES):

        async def play(key, setup, rise=0.1 * place, half=9 - place):
            moves, each = random.choice(played), -(-PLIES // calls)
            said = [
                Said(
                    moves[at : at + each], text(call_bytes // 4), text(call_bytes // 2), text(call_bytes // 4)
                )
                for at in range(0, each * calls, each)
            ]
            chance = (0.1 + rise * key.checkpoint**3 / (key.checkpoint**3 + half**3)) / (
                1 + (key.part == "ood")
            )
            feedback = [
                {"ply": ply, "label": "blunder", "centipawn_loss": 300, "best_move": "e4"}
                for ply in range(key.number % 2, len(moves), 22)
            ]
            forfeit = random.choice(["calls-exhausted", "tool-timeout"]) if random.random() < 0.02 else None
            score = float(not forfeit and random.random() < chance)
            return MadeUpGame(said, score, forfeit, feedback if key.part == "train" else None)

        model = priced_model(f"model-{place + 1}", price=(1, 5, 0.3, 3)[place % 4])
        await record_lineage(store, name, "chess-hard", GAMES, play, reflect, rounds=ROUNDS, model=model)


def build(store: Path, out: Path) -> None:
    command = [Path(sys.executable).with_name("plasticity"), "report", *NAMES, "--store", store, "--out", out]
    began = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    wall, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    peak, size = usage.ru_maxrss / 1e3, (out / "report.html").stat().st_size / 1e6
    print(f"build: {wall:.1f} s wall, {cpu:.1f} s CPU, {peak:.0f} MB peak, {size:.1f} MB page")


def browser_cpu() -> float:
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))


def open_page(page_file: Path) -> None:
    with chromium() as browser:
        page = browser.new_page()
        page.wait_for_timeout(2000)  # The browser's own start is not the report's.
        steps = {
            "open": (lambda: page.goto(page_file.as_uri()), "#picker a"),
            "open a game": (lambda: page.locator("#picker a").first.dispatch_event("click"), "#board svg"),
        }
        for name, (act, ready) in steps.items():
            began, cpu = time.perf_counter(), browser_cpu()
            act()
            page.wait_for_selector(ready)
            print(f"{name}: {time.perf_counter() - began:.2f} s wall, {browser_cpu() - cpu:.2f} s CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--calls", type=int, default=8)
    parser.add_argument("--call-bytes", type=int, default=1500)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)).resolve()
        store = folder / f"store-{options.calls}-{options.call_bytes}"
        if not store.exists():
            asyncio.run(write_store(store, options.calls, options.call_bytes))
        build(store, folder / "report")
        open_page(folder / "report" / "report.html")
        print(f"load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
