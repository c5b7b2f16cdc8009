"""Tasks against Harbor, a tool call against `docker exec`, and memory against the number of tasks.

It starts a Docker Engine of its own with tests/docker/engine, which needs root on Debian. Harbor is installed
in the cache folder, with Python 3.12 and Compose from conda-forge, which needs micromamba.
"""

import argparse
import json
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from statistics import median

import uvloop

from benchmarks.rig.lineages import Ran, cache_folder, scratch, write_manifest
from benchmarks.rig.peer import peer_programs
from benchmarks.rig.timing import PLASTICITY, Timing, print_heading, print_row, timed
from plasticity.api.lineage import SandboxSpec
from plasticity.episodes.workplace import Workplace
from plasticity.local.docker.container import SANDBOX_LABEL
from plasticity.local.docker.provider import DockerSandboxes
from plasticity.session.workbench import named
from plasticity.tasks.harbor.task import Task
from plasticity.tasks.harbor.task_set import AllowHosts
from tests.tasks.task_folders import PREBUILT, rewarding, write_task

ENGINE = Path(__file__).parents[1] / "tests/docker/engine"
STATE = Path(os.environ.get("TEST_DOCKER") or cache_folder() / "docker")
OWN_CACHE = cache_folder() / "tasks"
DOCKER = {
    "DOCKER_HOST": f"unix://{STATE}/socket",
    "DOCKER_CONFIG": f"{STATE}/client",
    "PATH": f"{STATE}/package/usr/bin:{os.environ['PATH']}",
}


@contextmanager
def docker_engine() -> Iterator[None]:
    """One that `TEST_DOCKER` names is left running."""

    def engine(command: str) -> None:
        subprocess.run([ENGINE, command], env=os.environ | {"TEST_DOCKER": str(STATE)}, check=True)

    os.environ.update(DOCKER)
    engine("up")
    try:
        engine("base")
        yield
    finally:
        if "TEST_DOCKER" not in os.environ:
            engine("down")


@contextmanager
def task_folder(count: int, *, alike: bool = False) -> Iterator[Path]:
    """Tasks that are `alike` differ only in their instructions, so one proof holds for all."""
    shutil.rmtree(OWN_CACHE / "plasticity/proofs", ignore_errors=True)
    with scratch() as folder:
        for number in range(count):
            answer = 0 if alike else number
            solution, test = f"echo {answer} > answer", rewarding(f"grep -qx {answer} answer")
            toml = PREBUILT.replace("/app", "/tmp")
            write_task(Path(folder, "tasks"), f"t{number}", toml=toml, solution=solution, test=test)
        yield Path(folder)


def ours(folder: Path, count: int, at_once: int) -> Timing:
    """The first run in a folder proves its tasks."""
    options = {"folder": "tasks", "train": ["*"]}
    spec = {
        "model": {"provider": "baseline", "name": "reference"},
        "environment": {"preset": "tasks", "options": options},
        "rounds": 0,
        "parallelism": at_once,
    }
    with scratch() as store:
        command = [PLASTICITY, "run", write_manifest(folder, spec), "--store", store]
        timing = timed(command, DOCKER | {"XDG_CACHE_HOME": str(OWN_CACHE)})
        if [game["score"] for game in Ran(timing, Path(store)).read("games")] != [1] * count:
            raise SystemExit("Plasticity did not give every solution a reward of 1.")
    return timing


def harbors(folder: Path, count: int, at_once: int) -> tuple[Timing, float]:
    """And its wall time, less what each of its slots spent after a grader had ended."""
    programs = peer_programs(["harbor==0.26.0"], ["python=3.12", "docker-compose=5.5.1"])
    (plugin := STATE / "client/cli-plugins/docker-compose").parent.mkdir(parents=True, exist_ok=True)
    if not plugin.exists():
        plugin.symlink_to(programs.parent / "conda/bin/docker-compose")
    command = ["unshare", "--net", programs / "harbor", "run", "--quiet", "--yes", "--agent", "oracle"]
    command += ["--path", folder / "tasks", "--n-concurrent", at_once, "--jobs-dir", folder / "jobs"]
    offline = {"HARBOR_TELEMETRY": "0", "LITELLM_LOCAL_MODEL_COST_MAP": "True", "HOME": str(folder)}
    timing = timed(command, DOCKER | offline)
    trials = [json.loads(path.read_text()) for path in folder.glob("jobs/*/*/result.json")]
    if [trial["verifier_result"] for trial in trials] != [{"rewards": {"reward": 1}}] * count:
        raise SystemExit(f"Harbor did not give every solution a reward of 1:\n{timing.output}")
    ended = [
        [datetime.fromisoformat(at["finished_at"]) for at in (each["verifier"], each)] for each in trials
    ]
    after = sum((trial - grader).total_seconds() for grader, trial in ended)
    return timing, timing.wall - after / min(count, at_once)


def against_harbor(options: argparse.Namespace) -> None:
    with task_folder(1) as folder:  # Fills the caches of bytecode, files and the guest's image.
        ours(folder, 1, 1)
        harbors(folder, 1, 1)
    columns = ("Harbor", "until graded", "Plasticity", "ratios", "first run, with proofs", "ratios")
    print_heading("tasks", *columns, "load")
    for count in options.tasks:
        with task_folder(count) as folder:
            first, proven = (ours(folder, count, options.parallelism) for _ in range(2))
            theirs, graded = harbors(folder, count, options.parallelism)
        cells = [
            cell
            for own in (proven, first)
            for cell in (f"{own.wall:.1f} s", f"{theirs.wall / own.wall:.1f}x, {graded / own.wall:.1f}x")
        ]
        print_row([count, f"{theirs.wall:.1f} s", f"{graded:.1f} s", *cells, f"{proven.load:.1f}"])


async def call_seconds(task: Task, calls: int) -> tuple[float, float]:
    """The two take turns in one container."""
    sandboxes, own, theirs = DockerSandboxes(SandboxSpec()), [], []
    workplace = await Workplace.built(task, sandboxes, SandboxSpec(), AllowHosts())
    box = await sandboxes.open(named(workplace.request(0, {}, lingers=True)))
    try:
        await workplace.set_up(box, with_solution=False)
        find = ["docker", "ps", "--quiet", "--filter", f"label={SANDBOX_LABEL}={box.name}"]
        execute = ["docker", "exec", subprocess.check_output(find, text=True).strip(), "bash", "-c"]
        for step in range(1, calls + 1):
            began = time.perf_counter()
            first = (await workplace.bash(box, step, f"echo {step}", 60)).text
            between = time.perf_counter()
            second = subprocess.check_output([*execute, f"echo {step}"], text=True)
            own.append(between - began)
            theirs.append(time.perf_counter() - between)
            if not first == second == f"{step}\n":
                raise SystemExit(f"Call {step} printed {first!r} and {second!r}.")
    finally:
        await box.close()
    return median(own), median(theirs)


def tool_call(options: argparse.Namespace) -> None:
    with task_folder(1) as folder:
        own, theirs = uvloop.run(call_seconds(Task("t0", folder / "tasks/t0"), options.calls))
    print_heading("median of", "Plasticity", "`docker exec`", "ratio")
    print_row(
        [f"{options.calls} calls", f"{own * 1e3:.1f} ms", f"{theirs * 1e3:.1f} ms", f"{theirs / own:.1f}x"]
    )


def memory(options: argparse.Namespace) -> None:
    print_heading("tasks", "runner's peak", "time")
    for count in options.memory_tasks:
        with task_folder(count, alike=True) as folder:
            timing = ours(folder, count, options.parallelism)
        print_row([count, f"{timing.peak_bytes / 1e6:.0f} MB", f"{timing.wall:.0f} s"])


def check(options: argparse.Namespace) -> None:
    print_heading("tasks", "`tasks check` (CPU)")
    for count in options.tasks:
        with task_folder(count) as folder:
            command = [PLASTICITY, "tasks", "check", folder / "tasks"]
            print_row([count, timed(command, DOCKER | {"XDG_CACHE_HOME": str(OWN_CACHE)})])


PARTS = {"harbor": against_harbor, "check": check, "call": tool_call, "memory": memory}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS, nargs="+", default=list(PARTS))
    parser.add_argument("--tasks", type=int, nargs="+", default=[8, 200])
    parser.add_argument("--memory-tasks", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--calls", type=int, default=100)
    parser.add_argument("--parallelism", type=int, default=16, help="of both")
    options = parser.parse_args()
    with docker_engine():
        for part in options.part:
            PARTS[part](options)
            print()


if __name__ == "__main__":
    main()
