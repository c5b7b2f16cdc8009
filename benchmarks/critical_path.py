"""A lineage's wall time against its own critical path, with a slot for every game and a slow model.

A call's latency is log-normal, and seeded. The server reports the milliseconds that it really took as the
reply's output tokens, so the path is read from the ledger. It holds model time alone: start-up, sandboxes,
tools, opponents and the store all count against the run.
"""

import argparse
import asyncio
import time
from collections import Counter, defaultdict
from functools import partial
from random import Random

from benchmarks.rig.lineages import ran, served_by, splits
from benchmarks.rig.serving import Asked, Said, serving
from benchmarks.rig.timing import print_heading, print_row


async def policy(median: float, calls: int, asked: Asked) -> Said:
    began = time.monotonic()
    await asyncio.sleep(median * Random(f"{asked.episode}-{asked.turn}").lognormvariate(0, 1))
    taken = round(1000 * (time.monotonic() - began))
    return Said("bash", {"command": "ls"}, taken) if asked.turn + 1 < calls else Said(tokens=taken)


def critical_path(ledger: list[dict]) -> float:
    """Each round's slowest training game and then its reflection, or a held-out game that ends later."""
    seconds: defaultdict[tuple[int, str], Counter[str]] = defaultdict(Counter)
    for call in ledger:
        seconds[call["checkpoint"], call["phase"]][call["episode"]] += call["output_tokens"] / 1000
    start = end = 0.0
    for checkpoint in sorted({checkpoint for checkpoint, _ in seconds}):
        end = max(end, start + max(seconds[checkpoint, "evaluation"].values()))
        start += max(seconds[checkpoint, "train"].values()) + seconds[checkpoint, "reflection"].total()
    return max(start, end)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--median", type=float, default=3, help="seconds a call")
    parser.add_argument("--calls", type=int, default=10, help="of each game and reflection")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    spec = {"environment": splits("chess-hard", 16, 12, 12), "rounds": options.rounds, "parallelism": 128}
    with serving(partial(policy, options.median, options.calls)) as server:  # noqa: SIM117
        with ran(served_by(server) | spec) as run:
            ledger = run.read("ledger")
    if len(ledger) != options.calls * (40 * (options.rounds + 1) + options.rounds):
        raise SystemExit(f"The lineage made {len(ledger)} calls, which is not what was scripted.")
    path, slowest = critical_path(ledger), max(call["output_tokens"] for call in ledger) / 1000
    print_heading("calls", "median", "slowest", "critical path", "whole process (CPU)", "over", "load")
    figures = [len(ledger), f"{options.median:g} s", f"{slowest:.0f} s", f"{path:.1f} s", run.timing]
    print_row([*figures, f"{run.timing.wall / path - 1:.1%}", f"{run.timing.load:.1f}"])


if __name__ == "__main__":
    main()
