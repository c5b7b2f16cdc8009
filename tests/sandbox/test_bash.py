import asyncio

import pytest

from plasticity.files import File
from plasticity.sandbox.interface import SandboxLost
from tests.support.guests import bash, python


async def test_shows_both_streams_and_the_exit_status(actor):
    output = await actor.bash(7, "echo out; echo err >&2; exit 3", 20)
    assert output.text == "out\nerr\n[exit status 3]"
    assert actor.last_step == 7


async def test_each_call_gets_a_fresh_shell_in_its_roles_folder(actor, open_sandbox):
    await bash(actor, "export KEPT=1; cd /tmp; echo 'echo sourced' | tee .bashrc .profile")
    assert (await bash(actor, "echo $PWD ${KEPT-unset}; cat")).text == "/session unset\n"
    assert (await bash(await open_sandbox("reflection"), "pwd")).text == "/workspace\n"


async def test_long_output_keeps_its_head_and_tail(actor):
    text = (await bash(actor, "seq 1 100000")).text
    assert text.startswith("1\n2\n")
    assert text.endswith("99999\n100000\n")
    assert "[558,895 bytes of output left out]" in text
    assert len(text) < 30_100


async def test_odd_text_goes_both_ways(actor):
    assert (
        await bash(actor, r"printf 'é\xff'; echo '\ud800'".replace(r"\ud800", "\ud800"))
    ).text == "é\ufffd?\n"
    assert "could not run" in (await bash(actor, "echo \0")).text
    assert "command not found" in (await bash(actor, "--version")).text


async def test_a_command_may_be_longer_than_one_argument(actor):
    command = f"wc -c <<'END'\n{'é $x  ' * 50_000}\nEND\nwords='a b'; set -- $@ $words; echo $#"
    assert (await bash(actor, command)).text == "350001\n2\n"
    assert "could not run" in (await bash(actor, "#" * 20_000_000)).text


@pytest.mark.parametrize("interpreter", [False, True])
async def test_processes_end_with_their_call(actor, interpreter):
    if interpreter:
        await python(actor, "kept = 1")
    before = (await bash(actor, "cd /proc; set -- [0-9]*; echo $#")).text
    escape = "python3 -c 'import os, time; os.setsid(); os.fork(); print(flush=True); time.sleep(60)'"
    assert not (await bash(actor, f"sleep 60 & read < <({escape})")).timed_out
    assert (await bash(actor, "cd /proc; set -- [0-9]*; echo $#")).text == before
    assert (await python(actor, "'kept' in globals()")).text == f"{interpreter}\n"


async def test_a_time_out_keeps_output_and_files(actor):
    output = await bash(actor, "trap '' TERM INT; echo so far | tee file; sleep 60", 0.5)
    assert output.timed_out
    assert output.text == "so far\n[timed out after 0.5 seconds]"
    assert output.changes.written == {"/session/file": File(b"so far\n")}


async def test_cpu_is_reported_per_call(actor):
    burn = "import time\nend = time.process_time() + 0.2\nwhile time.process_time() < end: pass"
    assert 0.2 <= (await bash(actor, f"python3 -c '{burn}'")).cpu_seconds < 0.6
    assert (await bash(actor, "sleep 0.2")).cpu_seconds < 0.1


async def test_a_cancelled_call_leaves_no_step_to_trust(actor):
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(bash(actor, "sleep 60"), 0.1)
    assert actor.last_step is None
    with pytest.raises(SandboxLost):
        await bash(actor, "true")


async def test_programs_count_characters_in_utf_8(actor):
    assert (await bash(actor, "x=é; echo ${#x}; printf é | wc -m")).text == "1\n1\n"
