"""The engine's end, against a scripted guest that breaks the rules."""

import asyncio
import json
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.sandbox import connection, guest_replies
from plasticity.sandbox.client import GuestSandbox
from plasticity.sandbox.guest.bare import from_json, to_json
from plasticity.sandbox.guest.output import Output
from plasticity.sandbox.guest.wire import LENGTHS, Channel, pack
from plasticity.sandbox.interface import SandboxLost, SandboxWrecked
from plasticity.session.workbench import running_agent_code
from tests.support.guests import bash, request

OUTPUT = {
    "kind": "output",
    "id": 1,
    "text": "fine",
    "timed_out": False,
    "interpreter_lost": False,
    "cpu_seconds": 0,
    "complete": True,
}
quick = settings(derandomize=True, deadline=None, max_examples=100)


def output(data=b"", **fields):
    return pack(OUTPUT | fields, data)


def raw(head):
    return LENGTHS.pack(len(head), 0) + head


@asynccontextmanager
async def guest_that_says(script, explain=None):
    ours, theirs = socket.socketpair()
    _, guest = await asyncio.open_unix_connection(sock=theirs)
    guest.write(pack({"kind": "hello", "magic": "", "name": None, "last_step": 0}) + script)
    link = connection.Connection(*await asyncio.open_unix_connection(sock=ours), explain)
    sandbox = GuestSandbox(link, await link.greet())
    sandbox.adopt(request())
    try:
        yield sandbox, guest
    finally:
        await sandbox.close()
        guest.transport.abort()


async def test_a_guest_that_keeps_the_rules_is_believed():
    async with guest_that_says(pack({"kind": "heartbeat"}) + output(b"x", files=[["/tmp/a", 1, False]])) as (
        box,
        _,
    ):
        assert (await bash(box, "")).changes.written["/tmp/a"].data == b"x"


BREACHES = {
    "huge frame": LENGTHS.pack(10, 1 << 31),
    "not JSON": raw(b"\xff\xfe"),
    "nesting": raw(b'{"a":' + b"[" * 100_000),
    "invalid UTF-8": output().replace(b"fine", b"fi\xff\xfe"),
    "lone surrogate": output(text="\ud800"),
    "long text": output(text="x" * 40_000),
    "wrong type": output(timed_out="no"),
    "negative CPU": output(cpu_seconds=-1),
    "unknown field": output(more=1),
    "wrong id": output(id=2),
    "wrong kind": pack({"kind": "done", "id": 1}),
    "unsafe out of turn": pack({"kind": "unsafe", "id": 1, "message": ""}),
    "move from Bash": pack({"kind": "submit", "id": 1, "move": "e4"}),
    "sizes": output(b"x", files=[["/tmp/a", 2, False]]),
    "twice": output(files=[["/tmp/a", 0, False]] * 2),
    "inventory": output(files=[["/workspace/inventory/a", 0, False]]),
    "dots": output(removed=["/tmp/../etc"]),
    "NUL": output(folders=["/tmp/a\0"]),
    "through a link": output(links={"/tmp/a": "/"}, files=[["/tmp/a/b/c", 0, False]]),
    "count": output(folders=[f"/tmp/{n}" for n in range(5000)]),
}


@pytest.mark.parametrize("name", BREACHES)
async def test_a_breach_wrecks_the_sandbox_for_good(name):
    async with guest_that_says(BREACHES[name] + output(id=2)) as (sandbox, _):
        for _ in range(2):
            with pytest.raises(SandboxWrecked) as caught:
                await bash(sandbox, "")
            assert (caught.value.cause, sandbox.last_step) == ("sandbox-wrecked", None)


@pytest.mark.parametrize("paths", [["../a"], ["/a"], ["a//b"], ["a", "a/b"], ["a", "b", "c"]])
async def test_a_folder_is_checked_again_on_the_trusted_side(paths):
    script = pack({"kind": "folder", "id": 1, "files": [[path, 0, False] for path in paths]})
    async with guest_that_says(script) as (sandbox, _):
        with pytest.raises(SandboxWrecked):
            await sandbox.read_folder("/session", 2, 100)


@pytest.mark.parametrize("heartbeats", [False, True])
async def test_a_guest_that_never_answers_is_lost_and_the_agent_is_not_blamed(monkeypatch, heartbeats):
    async with guest_that_says(b"") as (sandbox, guest):
        monkeypatch.setattr(connection, "SILENCE_SECONDS", 0.1)
        call = asyncio.create_task(bash(sandbox, "", 0.1 if heartbeats else 600))
        while not (await asyncio.wait([call], timeout=0.02))[0]:
            guest.write(pack({"kind": "heartbeat"}) * heartbeats)
        with pytest.raises(SandboxLost, match="stopped answering"), running_agent_code():
            await call


async def test_the_provider_may_say_why_a_sandbox_ended():
    async def explain():
        return connection.out_of_memory()

    async with guest_that_says(output()[:20], explain) as (sandbox, guest):
        guest.close()
        with pytest.raises(SandboxWrecked) as caught:
            await bash(sandbox, "")
        assert caught.value.cause == "out-of-memory"


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(st.characters()) | st.just("/tmp/a"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=6,
)


@quick
@given(st.sampled_from([*OUTPUT, "files", "folders", "links", "removed"]), values)
def test_any_value_in_any_field_is_a_breach_or_is_safe(field, value):
    with suppress(SandboxWrecked):
        reply = guest_replies.decode(output(**{field: value})[LENGTHS.size :])
        changes = guest_replies.checked_changes(reply, b"", ("/tmp",))
        assert reply.text.encode().decode() == reply.text
        assert {*changes.written, *changes.folders, *changes.links, *changes.removed} <= {"/tmp/a"}


@quick
@given(
    st.lists(st.tuples(st.dictionaries(st.text(), values, max_size=2), st.binary()), max_size=3),
    st.integers(1, 40),
)
def test_frames_survive_any_split(frames, piece):
    stream, received = b"".join(pack(*frame) for frame in frames), []
    ours, theirs = socket.socketpair()
    with ours, theirs:
        channel = Channel(ours.fileno())
        for start in range(0, len(stream), piece):
            theirs.sendall(stream[start : start + piece])
            channel.fill()
            received.extend(iter(channel.take, None))
    assert [pack(*frame) for frame in received] == [pack(*frame) for frame in frames]


@quick
@given(st.lists(st.integers(0, 20_000), max_size=5))
def test_output_does_not_depend_on_how_it_arrives(sizes):
    chunks = [str(index).encode() * size for index, size in enumerate(sizes)]
    whole, collected = b"".join(chunks).decode(), Output()
    for chunk in chunks:
        collected.add(chunk)
    gap = f"\n[{len(whole) - 30_000:,} bytes of output left out]\n"
    assert collected.text() == (whole if len(whole) <= 30_000 else whole[:15_000] + gap + whole[-15_000:])


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(st.characters())
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8
)


@quick
@given(VALUES)
def test_the_guests_json_is_the_standard_librarys(value):
    assert to_json(value) == json.dumps(value, separators=(",", ":")).encode()
    assert from_json(to_json(value)) == json.loads(to_json(value))


def test_a_guest_starts_without_the_slow_modules_and_still_refuses_bad_json():
    code = f"""import sys; sys.path.append({str(Path(connection.__file__).parent)!r})
import guest.main, guest.server
for text in (b"", b"{{", b"[1,]", b'"a', b"1 2", b"\\xff"):
    try:
        print(guest.bare.from_json(text))
    except ValueError:
        pass
print(sys.modules.keys() & {{"json", "re", "enum", "typing", "collections"}})"""
    assert subprocess.check_output([sys.executable, "-PS", "-c", code], text=True) == "set()\n"
