"""Opens `plasticity view` in Chromium on 1,000 and 100,000 chess games, from a folder and from a real MinIO.

Four fifths of the games are in a Study of two arms, and the rest in one long lineage. Each step is the first
of its kind for a new server. The stores are written once, into the cache folder, which takes some minutes.
"""

import argparse
import asyncio
import json
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from random import Random
from statistics import median

import psutil

from benchmarks.rig.lineages import cached, scratch
from benchmarks.rig.timing import PLASTICITY, environment, print_heading, print_row
from tests.support.browser import chromium
from tests.support.made_up import MadeUpGame, Said, inventory_of, random_chess, record_lineage
from tests.support.s3_server import S3Server

ROUNDS, PLIES, CALLS, ARMS = 19, 80, 8, ["old", "new"]
# By games in all: the Study's replicates, and the games of each split, in the Study and in the long lineage.
SIZES = {1_000: (1, 10, 5), 100_000: (50, 20, 500)}
OPENED = "checkpoint_010_id_003"
# Run in the server's process. It adds a byte to a file for each object that is read, and each listing.
COUNTING = """
import os
from plasticity.cli.main import main
from plasticity.store.folder import FolderStore
tally = os.open(os.environ["TALLY"], os.O_WRONLY | os.O_APPEND)
def count(owner, name):
    method = getattr(owner, name)
    setattr(owner, name, lambda *given: os.write(tally, b".") and method(*given))
for name in "get", "keys", "folders":
    count(FolderStore, name)
if "AWS_ENDPOINT_URL" in os.environ:
    from botocore.httpsession import URLLib3Session
    count(URLLib3Session, "send")
main()
"""


async def write_store(store: Path, replicates: int, in_study: int, in_long: int) -> None:
    """An arm's later replicates are copies of its first."""
    random, each = Random(0), PLIES // CALLS
    played = [random_chess(random, PLIES) for _ in range(20)]

    async def record(name: str, games: int, rise: float, **more: object) -> None:
        async def play(key, _):
            moves, chance = random.choice(played), 0.1 + rise * key.checkpoint / (key.checkpoint + 5)
            said = [Said(moves[at : at + each], text="Thinking. " * 150) for at in range(0, PLIES, each)]
            return MadeUpGame(said, float(random.random() < chance))

        def reflect(checkpoint):
            return [inventory_of({"tools/engine.py": f"DEPTH = {checkpoint}\n"})]

        splits = {"train": games, "id": games}
        await record_lineage(store, name, "chess-hard", splits, play, reflect, rounds=ROUNDS, more=more)

    for arm, rise in zip(ARMS, (0.4, 0.8), strict=True):
        place = {"name": "study", "arm": arm, "arms": ARMS, "environment": "chess-hard", "environments": 1}
        place |= {"replicate": 1, "replicates": {"min": replicates, "max": replicates}}
        await record(first := f"study-{arm}-1", in_study, rise, study=place)
        for replicate in range(2, replicates + 1):
            copy = store / f"study-{arm}-{replicate}"
            shutil.copytree(store / first, copy, copy_function=os.link)
            head = json.loads((path := copy / "lineage.json").read_bytes())
            head["experiment"]["name"] = copy.name
            head["experiment"]["spec"]["seed"] = head["experiment"]["spec"]["study"]["replicate"] = replicate
            path.unlink()
            path.write_text(json.dumps(head))
    await record("long", in_long, 0.6)


def upload(store: Path, folder: Path) -> None:
    """Inventories and other games' transcripts are left out, so a step that needed one would fail."""
    files = [path for path in store.rglob("[!.]*") if path.is_file() and path.parent.name != "inventories"]
    paths = [path for path in files if path.parent.name != "transcripts" or OPENED in path.name]
    with S3Server(folder) as server, ThreadPoolExecutor(8) as pool:
        put, bucket = server.client().put_object, server.bucket
        keys = {path: f"runs/{path.relative_to(store)}" for path in paths}
        list(pool.map(lambda path: put(Bucket=bucket, Key=keys[path], Body=path.read_bytes()), paths))


def folder_of(games: int) -> Path:
    return cached(f"view-{games}", lambda folder: asyncio.run(write_store(folder, *SIZES[games])))


@contextmanager
def store_of(games: int, kind: str):
    """Its location, and the variables that reach it."""
    if kind == "folder":
        yield folder_of(games), {}
        return
    server = S3Server(cached(f"view-{games}-minio", lambda folder: upload(folder_of(games), folder)))
    server.start()
    try:
        yield server.location(), server.environment
    finally:
        server.stop()


def visit(browser, location: object, variables: dict[str, str]) -> dict[str, tuple[float, float, int]]:
    """For each step, the wall time until it is on screen, and the server's CPU time and reads."""
    with scratch() as folder, browser.new_page() as page:
        (tally := Path(folder, "tally")).touch()
        command = [PLASTICITY.with_name("python"), "-c", COUNTING, "view", "--store", location]
        variables = environment(variables | {"TALLY": str(tally)})
        server, address, found = subprocess.Popen(command, env=variables, stdout=subprocess.PIPE), [], {}

        def used() -> tuple[float, float, int]:
            return time.perf_counter(), sum(psutil.Process(server.pid).cpu_times()[:2]), tally.stat().st_size

        def show(path: str, ready: str) -> None:
            page.goto(address[0] + path, wait_until="commit")
            page.wait_for_function("ready => document.querySelector(ready)", arg=ready)

        steps = {
            "start the server": lambda: address.append(server.stdout.readline().decode().strip()),
            "first page": lambda: show("", "#lineages svg"),
            "the Study's page": lambda: show("study/", "#picker a"),
            "the long lineage's page": lambda: show("long/", "#picker a"),
            "a game at another checkpoint": lambda: show(f"long/#game=long/{OPENED}", "#board svg"),
        }
        try:
            for name, step in steps.items():
                before = used()
                step()
                found[name] = tuple(end - start for start, end in zip(before, used(), strict=True))
        finally:
            server.terminate()
            server.communicate()
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, choices=SIZES, nargs="+", default=[*SIZES])
    parser.add_argument("--store", choices=["folder", "s3"], nargs="+", default=["folder", "s3"])
    parser.add_argument("--repeats", type=int, default=3, help="a figure is the median of this many runs")
    options, columns = parser.parse_args(), {}
    for games in options.games:
        for kind in options.store:
            with store_of(games, kind) as (location, variables), chromium() as browser:
                runs = [visit(browser, location, variables) for _ in range(options.repeats)]
            columns[f"{games:,} games, {kind}"] = {
                step: "{:.2f} s ({:.2f}; {:.0f})".format(
                    *map(median, zip(*(run[step] for run in runs), strict=True))
                )
                for step in runs[0]
            }
    print_heading("wall time (the server's CPU; its reads)", *columns)
    for step in runs[0]:
        print_row([step, *(column[step] for column in columns.values())])
    print(f"\nLoad average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores.")


if __name__ == "__main__":
    main()
