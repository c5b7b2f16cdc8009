"""What is Docker's own. The tests of `tests/sandbox` run on it too."""

import asyncio
import os
import random
import subprocess
import sys

import pytest
from aiodocker import DockerError
from aiodocker.containers import DockerContainer

from plasticity.api.lineage import SandboxSpec
from plasticity.errors import BadInput
from plasticity.files import File
from plasticity.local.docker.container import RUNNER_LABEL, Container, connect
from plasticity.local.docker.provider import DockerSandboxes
from plasticity.sandbox.interface import INVENTORY, SandboxLost
from tests.support.guests import bash, request

pytestmark = pytest.mark.usefixtures("docker_engine")

KEPT = {"tools/é b.sh": File(b"echo ran", executable=True), "notes.md": File(b"kept\n")}
RUNNER = """
import asyncio, sys
from aiodocker.containers import DockerContainer
from plasticity.api.lineage import SandboxSpec
from plasticity.files import File
from plasticity.local.docker.provider import DockerSandboxes
from plasticity.sandbox.interface import SandboxRequest

async def stop_here(*_):
    print("ready", flush=True)
    await asyncio.Event().wait()

async def main():
    sandboxes = DockerSandboxes(SandboxSpec())
    request = SandboxRequest("0" * 16, "actor", 0, {"a": File(b"")})
    sandbox = await sandboxes.open(request)
    DockerContainer.put_archive = stop_here
    await asyncio.gather(sandbox.bash(1, "sleep 600", 600), sandboxes.open(request))

asyncio.run(main())
"""


@pytest.fixture
async def engine():
    async with connect() as engine:
        yield engine


async def containers_of(engine, pid):
    labelled = await engine.containers.list(all=True, filters={"label": [RUNNER_LABEL]})
    return [each for each in labelled if f'"pid":{pid},' in each["Labels"][RUNNER_LABEL]]


async def volumes_of(containers):
    mounts = [mount for each in containers for mount in (await each.show())["Mounts"]]
    assert "bind" not in {mount["Type"] for mount in mounts}, "an engine in a VM has none of our paths"
    return {mount["Name"] for mount in mounts if mount["Type"] == "volume"}


async def all_volumes(engine):
    return {volume["Name"] for volume in (await engine.volumes.list())["Volumes"] or ()}


async def test_an_inventory_comes_without_a_bind_mount_and_goes_with_its_sandbox(engine, monkeypatch):
    sandbox = await DockerSandboxes(SandboxSpec()).open(request(inventory=KEPT))
    output = await bash(sandbox, f"cd {INVENTORY}; cat notes.md; tools/*.sh; touch new")
    assert output.text.startswith("kept\nran\n") and "Read-only file system" in output.text
    (volume,) = await volumes_of(containers := await containers_of(engine, os.getpid()))
    (container,) = [each for each in containers if each["State"]["Running"]]
    assert container["HostConfig"]["LogConfig"]["Type"] == "none"

    async def refuse_once(*_, **__):  # As Podman does.
        monkeypatch.undo()
        raise DockerError(500, "container state improper")

    monkeypatch.setattr(DockerContainer, "delete", refuse_once)
    await sandbox.close()
    assert not await containers_of(engine, os.getpid())
    assert volume not in await all_volumes(engine)


async def test_a_volume_is_used_again_by_one_sandbox_at_a_time_and_for_the_same_inventory(engine):
    async def volumes(count):
        found = await volumes_of(await containers_of(engine, os.getpid()))
        assert len(found) == count
        return found

    sandboxes = DockerSandboxes(SandboxSpec())
    first, second = await asyncio.gather(*(sandboxes.open(request(inventory=KEPT)) for _ in range(2)))
    two = await volumes(2)
    await first.close()
    other = await sandboxes.open(request(inventory=KEPT | {"notes.md": File(b"other\n")}))
    third = await sandboxes.open(request(inventory=dict(KEPT)))
    assert two < (three := await volumes(3))
    notes = [(await bash(each, f"cat {INVENTORY}/notes.md")).text for each in (other, third)]
    await asyncio.gather(second.close(), third.close(), other.close())
    assert notes == ["other\n", "kept\n"]
    assert not await containers_of(engine, os.getpid()) and not three & await all_volumes(engine)


async def test_every_byte_passes_both_ways():
    noise = {"noise": File(random.Random(0).randbytes(3 << 20) + b"\x10\x11")}  # The keys that detach.
    sandbox = await DockerSandboxes(SandboxSpec()).open(request("reflection", noise))
    try:
        assert await sandbox.read_folder(INVENTORY, 1, 4 << 20) == noise
    finally:
        await sandbox.close()


async def test_cancelling_leaves_nothing(engine, monkeypatch):
    half_made, fill = asyncio.Event(), DockerContainer.put_archive
    monkeypatch.setattr(DockerContainer, "put_archive", lambda *given: half_made.set() or fill(*given))
    opening = asyncio.create_task(DockerSandboxes(SandboxSpec()).open(request(inventory=KEPT)))
    await half_made.wait()
    assert opening.cancel()
    await asyncio.wait([opening])
    assert not await containers_of(engine, os.getpid())


async def test_the_next_runner_removes_what_a_killed_one_left_and_no_more(engine):
    with subprocess.Popen([sys.executable, "-c", RUNNER], stdout=subprocess.PIPE) as runner:
        try:
            assert runner.stdout.readline() == b"ready\n"
            await DockerSandboxes(SandboxSpec()).prepare()
            left = await containers_of(engine, runner.pid)
            assert (len(left), len(volumes := await volumes_of(left))) == (3, 2)
        finally:
            runner.kill()
    assert await DockerSandboxes(SandboxSpec()).prepare() == {"sandbox": "docker", "sandbox-python": "3.11"}
    assert not await containers_of(engine, runner.pid)
    assert not volumes & await all_volumes(engine)


async def test_a_container_that_someone_stops_is_no_fault_of_the_agent(engine):
    sandbox = await DockerSandboxes(SandboxSpec()).open(request())
    (container,) = await containers_of(engine, os.getpid())
    await container.delete(force=True)
    with pytest.raises(SandboxLost) as lost:
        await bash(sandbox, "true")
    await sandbox.close()
    assert lost.value.explained


async def test_a_guest_that_the_kernel_kills_for_memory_is_no_fault_of_the_agent():
    container, limit = Container(), 16 << 20
    settings = {"Image": "debian:bookworm-slim", "Cmd": ["python3", "-c", "b'x' * (64 << 20)"]}
    try:
        await container.start(settings | {"HostConfig": {"Memory": limit, "MemorySwap": limit}})
        for _ in range(20):  # Each look waits a while for its end.
            if lost := await container.explain():
                break
    finally:
        await container.end()
    assert "lack of memory" in str(lost) and lost.explained


async def test_a_base_that_is_out_of_reach_is_named_with_the_way_round(monkeypatch):
    monkeypatch.setenv("PLASTICITY_SANDBOX_BASE", "Not a name")
    with pytest.raises(BadInput, match=r"(?s)built from Not a name.*set PLASTICITY_SANDBOX_BASE"):
        await DockerSandboxes(SandboxSpec()).prepare()
