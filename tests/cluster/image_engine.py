"""The Docker Engine in which `build-images` keeps its images."""

import fcntl
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.cluster.installation import HERE, ROOT
from tests.cluster.kubectl import run

STORE = Path(os.environ.get("IMAGE_STORE", "/tmp/test-cluster-images"))


@contextmanager
def image_engine():
    """Gives the start of a command that is to use it."""
    if "CLUSTER_DIR" not in os.environ:
        pytest.skip("needs the images that tests/cluster/run builds")
    engine = ["env", f"TEST_DOCKER={STORE / 'docker'}", ROOT / "tests/docker/engine"]
    with (STORE / "build.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run(*engine, "up")
        try:
            yield ["bash", "-ec", f'{run(*engine, "env")} DOCKER_BUILDKIT=1 exec "$@"', "engine"]
        finally:
            run(*engine, "down")


def load_into_node(images):
    pipeline = '"$0/cluster" blobs | "$1" "$0/new_layers.py" "${@:2}" | "$0/cluster" load'
    run(
        "bash",
        "-o",
        "pipefail",
        "-ec",
        pipeline,
        HERE / "node",
        sys.executable,
        STORE / "docker/data",
        *images,
    )
