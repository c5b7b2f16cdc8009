import pytest

from plasticity.api.lineage import SandboxSpec
from plasticity.local.bubblewrap import BubblewrapSandboxes
from tests.support.guests import request


@pytest.fixture(scope="session")
def sandboxes():
    return BubblewrapSandboxes(SandboxSpec(memory="200Mi"))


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
