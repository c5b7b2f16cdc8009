"""A test that opens its sandboxes through `source` runs on bubblewrap and on Docker."""

import os
import re

import pytest

from plasticity.api.lineage import SandboxSpec
from plasticity.local.sandbox_choice import SOURCES
from tests.support.guests import request


@pytest.fixture(scope="session", params=SOURCES)
def source(request):
    if request.param == "docker":
        request.getfixturevalue("docker_engine")
    return request.param


@pytest.fixture(scope="session")
def sandboxes_with(source):
    return lambda **spec: SOURCES[source](SandboxSpec(**spec), ())


@pytest.fixture(scope="session")
def sandboxes(sandboxes_with):
    return sandboxes_with(memory="200Mi")


@pytest.fixture
async def open_sandbox(sandboxes):
    opened = []

    async def open_one(*arguments, provider=sandboxes, **fields):
        opened.append(await provider.open(request(*arguments, **fields)))
        return opened[-1]

    yield open_one
    for sandbox in opened:
        await sandbox.close()


@pytest.fixture
async def actor(open_sandbox):
    return await open_sandbox()


def pytest_collection_modifyitems(items):
    """These files test the guest's own logic, so they run on Docker only with PLASTICITY_SANDBOX=docker."""
    if os.environ.get("PLASTICITY_SANDBOX") != "docker":
        of_the_guest = re.compile(r"tests/sandbox/test_(bash|python)\.py::.*[\[-]docker[\]-]")
        items[:] = [item for item in items if not of_the_guest.match(item.nodeid)]
