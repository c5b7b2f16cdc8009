"""Every command that reads a store, on 840 chess games and on 10,080. Then `results` on a real MinIO.

The made-up stores are written once, into the cache folder. Delete them there after a change of format.
"""

import argparse
import asyncio
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

from benchmarks.rig.lineages import cache_folder, scratch, splits, write_manifest
from benchmarks.rig.timing import PLASTICITY, print_heading, print_row, timed, typical
from tests.support.made_up import MadeUpGame, Said, inventory_of, priced_model, random_chess, record_lineage
from tests.support.s3_server import S3Server

ROUNDS, PLIES, CALLS = 20, 80, 4
GAMES = {"train": 16, "id": 12, "ood": 12}
COMMANDS = {
    "help": "--help",
    "results": "results made-up",
    "games": "games made-up",
    "costs": "costs made-up",
    "ledger": "ledger made-up --format csv",
    "describe": "describe made-up",
    "reuse": "reuse made-up",
    "transcript": "transcript made-up checkpoint_020_train_000",
    "watch": "watch made-up",
    "inventory": "inventory diff made-up 19 20",
    "ablate": "ablate made-up",
    "fit": "fit made-up",
    "compare": "compare made-up other",
    "plan": "plan {folder}/manifest.yaml",
    "diagnose": "diagnose made-up --provider anthropic --model claude-sonnet-4-5 --max-usd 100 --estimate",
    "export": "export made-up {folder}/copy",
    "report": "report made-up --out {folder}/report",
}
# Run in the command's process. Every try at a request passes through `send`.
COUNTING = """
import atexit
from botocore.httpsession import URLLib3Session
from plasticity.cli.main import main
sent, send = [], URLLib3Session.send
URLLib3Session.send = lambda session, request: sent.append(1) or send(session, request)
atexit.register(lambda: print(len(sent)))
main()
"""


def games_at(scale: int) -> int:
    return scale * sum(GAMES.values()) * (ROUNDS + 1)


async def write_store(store: Path, scale: int) -> None:
    random, each = Random(0), PLIES // CALLS
    played = [random_chess(random, PLIES) for _ in range(20)]

    async def play(key, _):
        moves, won = (
            random.choice(played),
            random.random() < 0.1 + 0.7 * key.checkpoint / (key.checkpoint + 5),
        )
        said = [Said(moves[at : at + each]) for at in range(0, PLIES, each)]
        return MadeUpGame(said, float(won), feedback=[] if key.part == "train" else None)

    def reflect(checkpoint):
        return [inventory_of({"tools/engine.py": f"DEPTH = {checkpoint}\n" * 1000})]

    games = {split: count * scale for split, count in GAMES.items()}
    for name in "made-up", "other":
        await record_lineage(store, name, "chess-hard", games, play, reflect, rounds=ROUNDS)


def store_at(scale: int) -> Path:
    store = cache_folder() / f"store-{scale}"
    if not store.exists():
        unfinished = store.with_suffix(".unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        asyncio.run(write_store(unfinished, scale))
        unfinished.rename(store)
    return store


def once(command: str, scale: int):
    with scratch() as folder:
        environment = splits("chess-hard", *(count * scale for count in GAMES.values()))
        spec = {"model": priced_model("made-up"), "environment": environment, "budget": {"maxUsd": 10_000}}
        write_manifest(Path(folder), spec)
        words = [word.format(folder=folder) for word in COMMANDS[command].split()]
        return timed([PLASTICITY, *words], {"PLASTICITY_STORE": str(store_at(scale))})


def on_s3(scale: int, repeats: int) -> str:
    """Transcripts are left out of the bucket, so a command that needed one would fail."""
    store = store_at(scale)
    paths = [path for path in store.rglob("[!.]*") if path.is_file() and "checkpoint_" not in str(path)]
    with scratch() as folder, S3Server(folder) as server, ThreadPoolExecutor(8) as pool:
        client = server.client()

        def upload(path: Path) -> None:
            client.put_object(
                Bucket=server.bucket, Key=f"runs/{path.relative_to(store)}", Body=path.read_bytes()
            )

        list(pool.map(upload, paths))
        command = [PLASTICITY.with_name("python"), "-c", COUNTING, "results", "made-up", "--store"]
        timing = typical([timed([*command, server.location()], server.environment) for _ in range(repeats)])
    return f"{timing}; requests: {timing.output.split()[-1]}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=[*COMMANDS, "s3"], nargs="+", default=[*COMMANDS, "s3"])
    parser.add_argument("--scale", type=int, nargs="+", default=[1, 12], help="multiples of 840 games")
    parser.add_argument("--repeats", type=int, default=3, help="a figure is the median of this many runs")
    options = parser.parse_args()
    print_heading("command", *(f"{games_at(scale):,} games (CPU)" for scale in options.scale), "load")
    for command in options.only:
        if command == "s3":
            cells = ["`results` on S3", *(on_s3(scale, options.repeats) for scale in options.scale)]
        else:
            runs = [[once(command, scale) for _ in range(options.repeats)] for scale in options.scale]
            cells = [f"`{command}`", *map(typical, runs)]
        print_row([*cells, f"{os.getloadavg()[0]:.1f}"])


if __name__ == "__main__":
    main()
