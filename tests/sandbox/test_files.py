import os

import pytest

from plasticity.files import File, FileChanges
from plasticity.sandbox.interface import FEEDBACK, INVENTORY, UnsafeFiles
from tests.support.guests import bash

TOOLS = {"tools/run.sh": File(b"echo ran", executable=True), "empty": File(b"")}


async def test_an_actor_can_run_but_not_change_its_inventory(open_sandbox):
    sandbox = await open_sandbox(inventory=TOOLS)
    changes = "touch new; chmod 777 empty; rm empty; mv /workspace/inventory /workspace/x"
    text = (await bash(sandbox, f"cd {INVENTORY}; tools/run.sh; {changes}")).text
    assert text.startswith("ran\n")
    assert text.count("Read-only file system") == 4
    assert await sandbox.read_folder(INVENTORY, 2, 8) == TOOLS


async def test_a_reflection_takes_feedback_larger_than_its_disk(open_sandbox):
    feedback = {"games/large": File(os.urandom(1000) * 100_000), "games/small": File(b"x")}
    sandbox = await open_sandbox("reflection", TOOLS, feedback=feedback)
    output = await bash(sandbox, "rm inventory/empty; head -c 1M feedback/games/large > inventory/new")
    new = File(feedback["games/large"].data[: 1 << 20])
    assert output.changes == FileChanges({f"{INVENTORY}/new": new}, removed=[f"{INVENTORY}/empty"])
    output = await bash(sandbox, f"wc -c < {FEEDBACK}/games/large; tail -c 1000 feedback/games/large > end")
    assert output.text == "100000000\n"
    assert output.changes.written == {"/workspace/end": File(feedback["games/large"].data[-1000:])}


async def test_a_snapshot_rebuilds_another_sandbox(actor, open_sandbox):
    first = await bash(
        actor, "mkdir -p a/b gone; echo 1 > a/f; chmod +x a/f; ln -s /etc /tmp/l; touch gone/f"
    )
    second = await bash(actor, "rm -r gone; echo 2 > gone")
    assert second.changes == FileChanges({"/session/gone": File(b"2\n")}, removed=["/session/gone"])
    copy = await open_sandbox()
    await copy.restore(first.changes)
    await copy.restore(second.changes)
    listing = "find /session /tmp -mindepth 1 -printf '%p %y %m %l\\n' | sort; cat a/f gone"
    original, rebuilt = await bash(actor, listing), await bash(copy, listing)
    assert rebuilt.text == original.text
    assert rebuilt.changes == original.changes == FileChanges()


async def test_a_quick_rewrite_of_the_same_size_is_seen(actor):
    for digit in "0123456789" * 3:
        output = await bash(actor, f"printf {digit} 1<> file; touch -d 2020-01-01 file")
        assert output.changes.written == {"/session/file": File(digit.encode())}


async def test_a_snapshot_is_incomplete_only_while_something_is_left_out(actor):
    output = await bash(actor, "truncate -s 17M huge; echo 1 > small; mkfifo pipe")
    assert output.changes == FileChanges({"/session/small": File(b"1\n")}, complete=False)
    assert not (await bash(actor, "true")).changes.complete
    assert not (await bash(actor, "rm huge; touch $'\\xff'")).changes.complete
    assert (await bash(actor, "rm $'\\xff'; mkdir d; touch d/f")).changes.complete
    assert (await bash(actor, "chmod 0 d")).changes == FileChanges(complete=False)
    assert (await bash(actor, "chmod 755 d")).changes == FileChanges()


async def test_what_passes_a_calls_limit_comes_with_the_next_and_the_inventory_first(open_sandbox):
    sandbox = await open_sandbox("reflection")
    first = (await bash(sandbox, "touch /tmp/{1..5000}; echo paid for > inventory/notes")).changes
    second = (await bash(sandbox, "true")).changes
    assert f"{INVENTORY}/notes" in first.written
    assert (len(first.written), first.complete, len(second.written), second.complete) == (
        4096,
        False,
        905,
        True,
    )


async def test_snapshots_are_bounded_for_the_sandbox(actor):
    outputs = [await bash(actor, "rm -f f; truncate -s 15M f") for _ in range(5)]
    assert [output.changes.complete for output in outputs] == [True] * 4 + [False]


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("ln -s /etc/passwd inventory/x", "inventory/x is a link"),
        ("mkfifo inventory/x", "inventory/x is not a regular file"),
        ("truncate -s 40M inventory/x", "inventory/x takes .* past its limit"),
        ("touch inventory/{1..11}", "more than 10 files"),
        ("touch inventory/x; chmod 0 inventory/x", "inventory/x cannot be read"),
        ("touch inventory/$'\\xff'", "not UTF-8"),
        ("mkdir -p inventory/$(printf 'deep/%.0s' {1..300})", "at most 1024 bytes"),
        ("rmdir inventory; ln -s /etc inventory", "not a plain folder"),
    ],
)
async def test_an_unsafe_folder_is_refused_by_name(open_sandbox, command, problem):
    sandbox = await open_sandbox("reflection")
    await bash(sandbox, command)
    with pytest.raises(UnsafeFiles, match=problem):
        await sandbox.read_folder(INVENTORY, 10, 1000)
    assert (await bash(sandbox, "echo alive")).text == "alive\n"


async def test_an_inventory_path_cannot_leave_its_folder(open_sandbox):
    with pytest.raises(ValueError, match="normalised"):
        await open_sandbox(inventory={"../escape": File(b"")})
