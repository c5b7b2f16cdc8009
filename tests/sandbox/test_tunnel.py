import asyncio
import hashlib

import pytest

from tests.support.guests import bash

PORT = 7100
ASK = f'exec 3<>/dev/tcp/127.0.0.1/{PORT}; echo "$word" >&3; read -r answer <&3; exec 3>&-'


async def echo(peer):
    loop = asyncio.get_running_loop()
    while data := await loop.sock_recv(peer, 1 << 16):
        await loop.sock_sendall(peer, data)


async def test_connections_come_and_go_on_each_port(actor):
    async def greet(peer):
        await asyncio.get_running_loop().sock_sendall(peer, b"hello")

    command = f"for word in {{1..300}}; do {ASK}; ((sum += answer)); done; echo $sum"
    command += f"; cat </dev/tcp/127.0.0.1/{PORT + 1}"
    for step in (1, 2):
        output = await actor.bash(step, command, 20, {PORT: echo, PORT + 1: greet})
        assert output.text == "45150\nhello"
    assert "refused" in (await bash(actor, ASK)).text


async def test_much_data_goes_both_ways_at_once(actor):
    program = f"""
import hashlib, socket, threading
peer = socket.create_connection(("127.0.0.1", {PORT}))
def send():
    peer.sendall(bytes(range(251)) * 40_000)
    peer.shutdown(socket.SHUT_WR)
threading.Thread(target=send).start()
print(hashlib.sha256(peer.makefile("rb").read()).hexdigest())
"""
    output = await actor.bash(1, f"python3 -c '{program}'", 20, {PORT: echo})
    assert output.text.strip() == hashlib.sha256(bytes(range(251)) * 40_000).hexdigest()


async def test_connections_past_the_limit_wait_and_no_service_outlives_the_call(actor):
    serving = set()

    async def hold(peer):
        serving.add(peer)
        try:
            await asyncio.Future()
        finally:
            serving.remove(peer)
            counts.append(len(serving) + 1)

    counts = []
    command = f"for i in {{1..100}}; do exec {{fd}}<>/dev/tcp/127.0.0.1/{PORT}; done; sleep 1"
    await actor.bash(1, command, 20, {PORT: hold})
    assert (max(counts), serving) == (64, set())


async def test_an_interrupted_call_returns_its_output_and_files(actor):
    async def stop(_):
        await actor.interrupt()
        await actor.interrupt()

    output = await actor.bash(1, f"echo so far | tee file; {ASK}; sleep 60", 60, {PORT: stop})
    assert (output.text, output.timed_out) == ("so far\n[interrupted]", False)
    assert list(output.changes.written) == ["/session/file"]
    await actor.interrupt()
    assert (await bash(actor, "sleep 0.1; echo next")).text == "next\n"


async def test_the_exception_of_a_service_passes_through(actor):
    async def fail(_):
        raise KeyError("ours")

    with pytest.raises(KeyError):
        await actor.bash(1, f"{ASK}; sleep 60", 60, {PORT: fail})
    assert actor.last_step is None


async def test_snapshots_in_mid_call_carry_only_what_a_file_has_gained(actor, open_sandbox):
    async def save(_):
        await actor.snapshot()

    taken = []
    await actor.follow_files(taken.append)
    steps = [
        "seq 5000 > log; chmod +x log; mkdir /tmp/.unsaved; echo x > /tmp/.unsaved/x",
        "echo more >> log",
        "seq 2 6000 > log",
    ]
    command = (
        "".join(f"{step}; {ASK}; " for step in steps) + "echo last >> log; ls -l log | cut -c-4; md5sum log"
    )
    output = await actor.bash(1, command, 20, {PORT: save})
    taken.append(output.changes)
    assert [list(changes.written) for changes in taken] == [["/session/log"], [], ["/session/log"], []]
    assert [list(changes.appended.values()) for changes in taken] == [[], [b"more\n"], [], [b"last\n"]]
    rebuilt = await open_sandbox()
    for changes in taken:
        await rebuilt.restore(changes)
    assert (await bash(rebuilt, "ls -l log | cut -c-4; md5sum log")).text == output.text
