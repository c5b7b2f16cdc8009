"""One checkpoint of each game at the paper's size and at ten times that, and `verify` on what it stored.

The agent is the scripted baseline `random`, so the time is the opponents', the feedback's and the runner's.
Hex has too few openings for ten times the games, so every preset gets ten checkpoints instead.
"""

import argparse

from benchmarks.rig.lineages import NAME, ran
from benchmarks.rig.timing import PLASTICITY, print_heading, print_row, timed
from plasticity.games.catalog import find_preset

PRESETS = ["chess-hard", "go", "hex", "nethack"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", choices=PRESETS, nargs="+", default=PRESETS)
    parser.add_argument("--checkpoints", type=int, nargs="+", default=[1, 10])
    parser.add_argument(
        "--games", type=int, help="in each split that has any, in place of the paper's number"
    )
    options = parser.parse_args()
    print_heading("preset", "checkpoints", "games", "moves", "`run` (CPU)", "`verify` (CPU)", "load")
    for checkpoints in options.checkpoints:
        for preset in options.preset:
            played = [split for split, plan in find_preset(preset).splits.items() if plan.games]
            environment = {"preset": preset} | {split: {"games": options.games} for split in played}
            spec = {"model": {"provider": "baseline", "name": "random"}, "environment": environment}
            with ran(spec | {"rounds": checkpoints - 1}) as run:
                games, audit = run.read("games"), timed([PLASTICITY, "verify", NAME, "--store", run.store])
            sizes = [checkpoints, f"{len(games):,}", f"{sum(len(game['moves']) for game in games):,}"]
            print_row([f"`{preset}`", *sizes, run.timing, audit, f"{run.timing.load:.1f}"])


if __name__ == "__main__":
    main()
