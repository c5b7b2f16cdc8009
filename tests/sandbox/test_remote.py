import asyncio
import socket

import pytest

from plasticity.errors import Stalled
from plasticity.files import File
from plasticity.local.sandbox_folders import cached_root
from plasticity.sandbox.interface import INVENTORY, Evidence, Run, SandboxLost
from plasticity.sandbox.remote import dial
from tests.support.guests import TOKEN, actor_pod, bash, python, request

HOST = "127.0.0.1"


@pytest.fixture
def pod(tmp_path):
    with actor_pod(cached_root(), tmp_path) as parts:
        yield parts


@pytest.fixture
async def connect(pod):
    dialled = []

    async def connect(token=TOKEN, **options):
        dialled.append(await dial(HOST, pod[0], token, **options))
        return dialled[-1]

    yield connect
    for sandbox in dialled:
        await sandbox.close()


async def test_the_sidecar_fills_a_read_only_inventory_and_exits(pod, connect, tmp_path):
    inventory = {"a/large": File(b"x" * 3_000_000), "run": File(b"echo ran", executable=True)}
    sandbox = await connect()
    await sandbox.set_up(request(inventory=inventory))
    assert not list((tmp_path / "handover").iterdir())
    assert pod[2].wait(10) == 0
    output = await bash(sandbox, f"{INVENTORY}/run; env; wc -l {INVENTORY}/a/*; rm {INVENTORY}/run")
    assert output.evidence == Evidence(["a/large"], [Run("run", "<script>", "raised")])
    text = output.text
    assert text.startswith("ran\n")
    assert "Read-only file system" in text
    assert "PLASTICITY" not in text
    assert await sandbox.read_folder(INVENTORY, 2, 4_000_000) == inventory


async def test_a_writable_inventory_is_refused(tmp_path):
    with actor_pod(cached_root(), tmp_path, inventory_mount="--bind") as (port, _, _):
        sandbox = await dial(HOST, port, TOKEN)
        with pytest.raises(Stalled, match="not mounted read-only"):
            await sandbox.set_up(request())
        await sandbox.close()


async def test_the_probe_tells_an_open_port_from_a_closed_one(connect):
    sandbox = await connect()
    with socket.socket() as canary:
        canary.bind((HOST, 0))
        assert not await sandbox.reaches(*canary.getsockname())
        canary.listen()
        assert await sandbox.reaches(*canary.getsockname())


async def test_strangers_neither_get_in_nor_disturb_the_engine(pod, connect):
    sandbox = await connect()
    await sandbox.set_up(request())
    silent = [socket.create_connection((HOST, pod[0])) for _ in range(40)]
    silent[-1].sendall(b"GET / HTTP/1.1\r\n\r\n")
    assert silent[-1].recv(1) == b""
    for token in ("wrong", ""):
        with pytest.raises(SandboxLost):
            await connect(token)
    assert (await bash(sandbox, "echo alive")).text == "alive\n"
    assert not (await connect()).fresh
    for peer in silent:
        peer.close()


@pytest.mark.parametrize("hangs_up", [True, False])
async def test_a_new_engine_finds_the_interpreter_and_the_last_step(connect, hangs_up):
    first, wanted = await connect(), request()
    assert (first.fresh, first.last_step) == (True, 0)
    await first.set_up(wanted)
    await python(first, "kept = 1")
    await first.bash(5, "echo 1 > file", 20)
    if hangs_up:
        first.detach()
    second = await connect()
    assert not second.adopt(request())
    assert second.adopt(wanted)
    assert second.last_step == 5
    output = await python(second, "kept")
    assert (output.text, output.changes.written) == ("1\n", {})
    with pytest.raises(SandboxLost):
        await bash(first, "true")
    with pytest.raises(Stalled, match="used before"):
        await second.set_up(wanted)


async def test_a_call_that_was_cut_off_is_known_and_is_ended(connect):
    first, wanted = await connect(), request()
    await first.set_up(wanted)
    call = asyncio.create_task(bash(first, "sleep 60", 60))
    await asyncio.sleep(0.1)
    second = await connect()
    assert second.adopt(wanted)
    assert second.last_step is None
    assert (await bash(second, "cd /proc; set -- [0-9]*; echo $#")).text == "2\n"
    with pytest.raises(SandboxLost):
        await call


async def test_the_cluster_explains_a_loss_and_releases_the_pod_once(pod, connect):
    released = []

    async def explain():
        return SandboxLost("evicted", explained=True)

    async def release():
        released.append(True)
        raise ConnectionError

    sandbox = await connect(explain=explain, release=release)
    await sandbox.set_up(request())
    pod[1].kill()
    with pytest.raises(SandboxLost, match="evicted"):
        await bash(sandbox, "sleep 20")
    await sandbox.close()
    await sandbox.close()
    assert released == [True]


async def test_dialling_gives_up():
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        with pytest.raises(SandboxLost, match="No sandbox answered"):
            await dial(*closed.getsockname(), TOKEN, seconds=0.1)
