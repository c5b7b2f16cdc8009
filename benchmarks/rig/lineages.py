"""Runs a lineage through `plasticity run`, in a store that lasts as long as it is looked at."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.rig.serving import KEY, MODEL, Server
from benchmarks.rig.timing import PLASTICITY, Timing, timed

NAME = "benchmark"


def cache_folder() -> Path:
    """On a disk, unlike many a /tmp, so that fsync costs what it does for a user."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "plasticity-benchmarks")
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def cached(name: str, write: Callable[[Path], object]) -> Path:
    if not (folder := cache_folder() / name).exists():
        shutil.rmtree(unfinished := folder.with_suffix(".unfinished"), ignore_errors=True)
        write(unfinished)
        unfinished.rename(folder)
    return folder


def scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(dir=cache_folder())


def served_by(server: Server) -> dict[str, Any]:
    model = {"provider": "anthropic", "name": MODEL, "baseUrl": server.url, "maxOutputTokens": 2000}
    return {
        "model": model | {"prices": {"input": 3, "cacheRead": 3, "cacheWrite": 3, "output": 15}},
        "budget": {"maxUsd": 100_000},
    }


def splits(preset: str, train: int, held_out: int = 0, ood: int = 0) -> dict[str, Any]:
    return {"preset": preset, "train": {"games": train}, "id": {"games": held_out}, "ood": {"games": ood}}


def write_manifest(folder: Path, spec: dict[str, Any]) -> Path:
    manifest = {"apiVersion": "plasticity.dev/v1alpha1", "kind": "Lineage", "metadata": {"name": NAME}}
    path = folder / "manifest.yaml"
    path.write_text(json.dumps(manifest | {"spec": spec}))
    return path


class Ran(NamedTuple):
    timing: Timing
    store: Path

    def read(self, command: str) -> Any:
        return json.loads(
            timed([PLASTICITY, command, NAME, "--store", self.store, "--format", "json"]).output
        )


@contextmanager
def ran(spec: dict[str, Any]) -> Iterator[Ran]:
    with scratch() as folder:
        store = Path(folder, "store")
        command = [PLASTICITY, "run", write_manifest(Path(folder), spec), "--store", store]
        yield Ran(timed(command, {"PLASTICITY_API_KEY": KEY}), store)
