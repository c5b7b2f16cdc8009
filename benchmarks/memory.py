"""The engine's peak memory at each checkpoint, with 112 Hex or 40 chess games open at once.

Each game makes Bash calls of 10 KB, and is held until all have. Then it submits a move for the opponent to
answer. The engine is the runner and its Stockfish processes. Sandboxes have limits of their own.
"""

import argparse
import asyncio
import re
import threading
import time
from bisect import bisect
from contextlib import suppress

import psutil

from benchmarks.rig.lineages import ran, served_by, splits
from benchmarks.rig.serving import Asked, Said, serving
from benchmarks.rig.timing import print_heading, print_row

GAMES = {"hex": (40, 40, 32), "chess-hard": (16, 12, 12)}


class Holding:
    def __init__(self, preset: str, calls: int) -> None:
        self._preset, self._calls = preset, calls
        self._all_open = asyncio.Barrier(sum(GAMES[preset]))

    async def __call__(self, asked: Asked) -> Said:
        if asked.reflecting:
            return Said(note="reflection")
        if asked.turn < self._calls:
            return Said("bash", {"command": f"seq {10_000 + asked.turn} {11_700 + asked.turn}"})
        if asked.turn > self._calls:
            return Said(note="moved" if re.match(r"\{.*opponent_move", asked.result) else None)
        await self._all_open.wait()
        if self._preset == "hex":
            code = 'game_api["submit_action"](game_api["get_legal_actions"]()[0])'
        else:
            code = 'board_api["submit_move"](board_api["get_legal_moves"]()[0])'
        return Said("python", {"code": f"print({code})"})


def engine_bytes() -> int:
    for runner in psutil.Process().children():
        with suppress(psutil.Error):
            if "run" in runner.cmdline():
                opponents = [child for child in runner.children() if "stockfish" in child.name()]
                return sum(process.memory_info().rss for process in (runner, *opponents))
    return 0


def peaks(preset: str, options: argparse.Namespace) -> list[int]:
    samples, done, games = [], threading.Event(), sum(GAMES[preset])

    def sample() -> None:
        while not done.wait(0.5):
            samples.append((time.monotonic(), engine_bytes()))

    environment = splits(preset, *GAMES[preset])
    if preset == "hex":  # One game meets the strongest opponent. The rest would only take time.
        environment["ood"]["levels"] = [10_000_000, *[10_000] * 15]
    spec = {"environment": environment, "rounds": options.rounds, "parallelism": games}
    with serving(Holding(preset, options.calls)) as server:
        threading.Thread(target=sample, daemon=True).start()
        with ran(served_by(server) | spec):
            done.set()
        notes = server.notes()
    if sum(note == "moved" for _, note in notes) != games * (options.rounds + 1):
        raise SystemExit("Not every game made its move.")
    reflections, found = [at for at, note in notes if note == "reflection"], [0] * (options.rounds + 1)
    for at, size in samples:
        found[bisect(reflections, at)] = max(found[bisect(reflections, at)], size)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", choices=GAMES, nargs="+", default=list(GAMES))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--calls", type=int, default=20, help="Bash calls of each game")
    options = parser.parse_args()
    print_heading("games at once", "peak MB at each checkpoint")
    for preset in options.preset:
        sizes = ", ".join(f"{size / 1e6:.0f}" for size in peaks(preset, options))
        print_row([f"{sum(GAMES[preset])} of `{preset}`", sizes])


if __name__ == "__main__":
    main()
