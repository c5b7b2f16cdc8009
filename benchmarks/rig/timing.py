"""Times a command with all that it starts, and prints the rows of docs/measurements.md."""

import ctypes
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

PLASTICITY = Path(sys.executable).with_name("plasticity")
_PR_SET_CHILD_SUBREAPER = 36


class Timing(NamedTuple):
    wall: float
    cpu: float
    load: float
    output: str = ""
    peak_bytes: int = 0

    def __str__(self) -> str:
        return f"{self.wall:.2f} s ({self.cpu:.2f})"


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """No real key or proxy is passed on, and bytecode is cached, as it is for a user."""
    kept = ("PATH", "HOME", "LANG", "TMPDIR", "XDG_CACHE_HOME")
    return {name: os.environ[name] for name in kept if name in os.environ} | dict(extra or {})


def timed(command: Sequence[object], variables: Mapping[str, str] | None = None, exits: int = 0) -> Timing:
    # A sandbox is killed with its launcher. Only whoever adopts it then learns of its CPU time.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    earlier = psutil.Process().children()
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), env=environment(variables), stdout=output, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        orphans = [os.wait4(child.pid, 0)[2] for child in psutil.Process().children() if child not in earlier]
        output.seek(0)
        errors.seek(0)
        if process.returncode != exits:
            raise SystemExit(f"{process.args} exited with {process.returncode}:\n{errors.read()}")
        cpu = sum(each.ru_utime + each.ru_stime for each in (usage, *orphans))
        return Timing(wall, cpu, os.getloadavg()[0], output.read(), usage.ru_maxrss * 1024)


def typical(timings: Sequence[Timing]) -> Timing:
    walls, cpus, loads, outputs, peaks = zip(*timings, strict=True)
    return Timing(median(walls), median(cpus), median(loads), outputs[-1], max(peaks))


def print_row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(*names: str) -> None:
    print_row(names)
    print("|---" * len(names) + "|", flush=True)
