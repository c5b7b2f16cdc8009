"""A whole `plasticity run` against Inspect AI, on the same model and Bash calls.

The two take turns against one server, which checks the output of every Bash call. Inspect is installed
into a venv of its own in the cache folder.
"""

import argparse
from functools import cache, partial
from itertools import product
from pathlib import Path

from benchmarks.rig.lineages import ran, scratch, served_by, splits
from benchmarks.rig.peer import peer_programs
from benchmarks.rig.serving import KEY, MODEL, Asked, Said, Server, serving
from benchmarks.rig.timing import Timing, print_heading, print_row, timed, typical

PEER = ["inspect-ai==0.3.299", "anthropic==2.25.0"]
LINES = {"short": 1, "10KB": 1700}


@cache
def exchange(turn: int, lines: int) -> tuple[str, str]:
    """A turn's command, and what it prints."""
    numbers = range(10_000 + 1000 * turn, 10_000 + 1000 * turn + lines)
    return f"seq {numbers[0]} {numbers[-1]}", "\n".join(map(str, numbers))


async def policy(calls: int, lines: int, asked: Asked) -> Said:
    right = asked.turn == 0 or asked.result.strip() == exchange(asked.turn - 1, lines)[1]
    if asked.turn == calls:
        return Said(note=right)
    return Said("bash", {"command": exchange(asked.turn, lines)[0]}, note=right)


def check_served(server: Server, who: str, expected: int) -> None:
    right = [note for _, note in server.notes()]
    if len(right) != expected or not all(right):
        raise SystemExit(f"{who} made {len(right)} of {expected} calls, {right.count(False)} of them wrong.")


def ours(server: Server, games: int, calls: int, options: argparse.Namespace) -> Timing:
    spec = {"environment": splits(options.preset, games), "rounds": 0, "actor": {"maxCalls": calls + 1}}
    with ran(served_by(server) | spec | {"parallelism": options.parallelism}) as run:
        check_served(server, "Plasticity", games * (calls + 1))
        if [game["calls"] for game in run.read("games")] != [calls + 1] * games:
            raise SystemExit("The store does not hold every call.")
        return run.timing


def theirs(server: Server, games: int, calls: int, options: argparse.Namespace) -> Timing:
    script = Path(__file__).with_name("peers") / "inspect_games.py"
    with scratch() as logs:
        command = [
            peer_programs(PEER) / "python",
            script,
            MODEL,
            server.url,
            games,
            options.parallelism,
            logs,
        ]
        timing = timed(command, {"ANTHROPIC_API_KEY": KEY, "XDG_DATA_HOME": logs})
    check_served(server, "Inspect", games * (calls + 1))
    return timing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, nargs="+", default=[8, 200])
    parser.add_argument("--calls", type=int, nargs="+", default=[30, 60])
    parser.add_argument("--output", choices=LINES, nargs="+", default=list(LINES))
    parser.add_argument("--preset", choices=["chess-hard", "hex", "go"], default="chess-hard")
    parser.add_argument("--parallelism", type=int, default=16)
    parser.add_argument("--repeats", type=int, default=1, help="a figure is the median of this many runs")
    parser.add_argument("--alone", action="store_true", help="leave Inspect out")
    options = parser.parse_args()
    sides = [ours] if options.alone else [ours, theirs]
    with serving(partial(policy, 1, 1)) as server:
        for side in sides:  # Fills the caches of bytecode, files and the sandbox's root.
            side(server, 1, 1, options)
    against = [] if options.alone else ["Inspect (CPU)", "by wall", "by CPU"]
    print_heading("games", "calls", "output", "Plasticity (CPU)", *against, "load")
    for games, calls, output in product(options.games, options.calls, options.output):
        with serving(partial(policy, calls, LINES[output])) as server:
            runs = [[side(server, games, calls, options) for side in sides] for _ in range(options.repeats)]
        own, *peers = map(typical, zip(*runs, strict=True))
        cells = [c for p in peers for c in (p, f"{p.wall / own.wall:.1f}x", f"{p.cpu / own.cpu:.1f}x")]
        print_row([games, calls, output, own, *cells, f"{own.load:.1f}"])


if __name__ == "__main__":
    main()
