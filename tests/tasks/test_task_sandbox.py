"""What a task's container does for its agent and its grader."""

import asyncio

import pytest

from plasticity.api.lineage import SandboxSpec
from plasticity.episodes.workplace import Workplace
from plasticity.files import File
from plasticity.local.docker import lingering
from plasticity.local.docker.container import SANDBOX_LABEL, connect
from plasticity.local.docker.provider import DockerSandboxes
from plasticity.session.workbench import named
from plasticity.tasks.harbor.task import Task
from plasticity.tasks.harbor.task_set import AllowHosts
from tests.tasks.task_folders import BASE, rewarding, write_task

pytestmark = pytest.mark.usefixtures("docker_engine")

IMAGE = f"""FROM {BASE}
ENV PYTHONHOME=/nowhere
VOLUME /data
ENTRYPOINT ["sh", "-c", "echo started > /data/state; exec \\"$@\\"", "-"]
"""
TOML = """artifacts = ["/lib/answer"]
[environment]
memory_mb = 96
storage_mb = 20
[verifier]
environment_mode = "separate"
"""


async def test_it_outlasts_rough_use_and_is_graded_in_the_graders_own_image(tmp_path):
    files = {"environment/Dockerfile": IMAGE, "tests/Dockerfile": f"FROM {BASE}\nCOPY test.sh /tests/"}
    folder = write_task(
        tmp_path, "rough", toml=TOML, files=files, test=rewarding("grep -q 42 /usr/lib/answer")
    )
    sandboxes = DockerSandboxes(SandboxSpec())
    workplace = await Workplace.built(Task("rough", folder), sandboxes, SandboxSpec(), AllowHosts())
    box = await sandboxes.open(named(workplace.request(0, {"notes.md": File(b"")})))
    try:
        await workplace.set_up(box, with_solution=False)
        assert (await box.bash(1, "cat /data/state; echo $PYTHONHOME", 60)).text == "started\n/nowhere\n"
        network = "ls /sys/class/net; getent hosts sandbox | cut -d' ' -f1"
        assert (await box.bash(11, network, 60)).text == "lo\n127.0.0.1\n"
        await box.bash(2, "(while echo log; do sleep 0.05; done) & echo $! > /pid", 60)
        assert (await box.bash(3, "tail /dev/zero", 60)).exit_status == -9
        assert (await box.bash(4, "sleep 600", 0.2)).timed_out
        assert (await box.bash(5, "kill -0 $(cat /pid)", 60)).exit_status == 0
        assert "Read-only" in (await box.bash(6, "kill -9 1 -1; touch /.plasticity/x", 60)).text
        fill = "for each in 1 2 3; do head -c 8M /dev/urandom > /data/$each; done; sleep 600"
        assert "more than 20 MB" in (await box.bash(7, fill, 60)).text
        assert "more than 20 MB" in (await box.bash(8, "env echo more > /more", 60)).text
        assert (await box.bash(9, "rm /data/[12]; wc -c < /more", 60)).text == "0\n"
        await box.bash(10, "echo 42 > /lib/answer; mv /usr/bin/grep /", 60)
        (run,) = await workplace.grade(box, sandboxes.open, 0)
    finally:
        await box.close()
    assert run.score == 1


async def test_a_module_that_is_imported_is_a_run_and_one_that_is_shown_is_a_read(tmp_path):
    sandboxes = DockerSandboxes(SandboxSpec())
    task = Task("reuse", write_task(tmp_path, "reuse"))
    workplace = await Workplace.built(task, sandboxes, SandboxSpec(), AllowHosts())
    inventory = {
        "tool.py": File(b"from parts import deep"),
        "parts/deep.py": File(b"0"),
        "shown.py": File(b"0"),
    }
    box = await sandboxes.open(named(workplace.request(0, inventory)))
    try:
        await workplace.set_up(box, with_solution=False)
        assert (await box.bash(1, "echo 'import os, tool' > own.py", 60)).evidence.runs == []
        command = "cat /workspace/inventory/shown.py; PYTHONPATH=/workspace/inventory python3 own.py"
        evidence = (await box.bash(2, command, 60)).evidence
    finally:
        await box.close()
    assert ([run.path for run in evidence.runs], evidence.reads) == (
        ["tool.py", "parts/deep.py"],
        ["shown.py"],
    )


async def test_a_command_outlives_its_runner_and_a_sandbox_that_nobody_wants_ends(tmp_path, monkeypatch):
    sandboxes = DockerSandboxes(SandboxSpec())
    task = Task("left", write_task(tmp_path, "left"))
    workplace = await Workplace.built(task, sandboxes, SandboxSpec(), AllowHosts())
    request = named(workplace.request(0, {}, lingers=True))
    box = await sandboxes.open(request)
    await workplace.set_up(box, with_solution=False)
    command = "echo once >> count; sleep 1; cat count"
    async with connect() as engine:
        (container,) = await engine.containers.list(filters={"label": [f"{SANDBOX_LABEL}={request.name}"]})

        async def is_running(program):
            top = await engine._query_json(f"containers/{container.id}/top")
            return any(program in row[-1] for row in top["Processes"])

        call = asyncio.create_task(box.bash(5, command, 60))
        while not (call.done() or await is_running("sleep")):
            await asyncio.sleep(0.02)
        call.cancel()
        await box.leave()

        box = await DockerSandboxes(SandboxSpec()).reattach(request)
        assert box.last_step == 5
        assert (await box.bash(5, command, 60)).text == "once\n"
        await box.bash(6, "sleep 999 &", 60)
        await box.leave()

        monkeypatch.setattr(lingering, "LINGER_SECONDS", 0.5)
        if box := await sandboxes.reattach(request):
            await box.leave()
            await container.wait()
    assert await sandboxes.reattach(request) is None
