import gc
import os
import sys

import pytest

from tests.support import docker_engine as disposable
from tests.support.lab import Lab


def pytest_configure():
    os.environ["DOCKER_HOST"] = disposable.HOST  # No test may come upon the machine's own engine.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Its idle threads spin.
    # Many containers set this, and then each process that a test starts compiles the source again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False


def pytest_collection_finish():
    gc.freeze()  # Or each full search for garbage passes through every module that any test imports.


def pytest_sessionfinish(session):
    """A run on the test cluster may end while this machine's tests still use the engine."""
    if not hasattr(session.config, "workerinput") and "CLUSTER_DIR" not in os.environ:
        disposable.stop()


def pytest_collection_modifyitems(items):
    """The chaos tests take minutes, so they would keep a run waiting if they began late."""
    items.sort(key=lambda item: not item.nodeid.startswith("tests/protocol/test_chaos.py"))


@pytest.fixture
def lab(tmp_path):
    with Lab(tmp_path) as lab:
        yield lab


@pytest.fixture(scope="session")
def docker_engine():
    disposable.start()


@pytest.fixture(scope="session", autouse=True)
def _docker_for_every_lineage(request):
    if os.environ.get("PLASTICITY_SANDBOX") == "docker":
        request.getfixturevalue("docker_engine")
