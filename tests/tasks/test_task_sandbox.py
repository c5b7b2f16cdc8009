"""What a task's container does for its agent and its grader."""

import pytest

from plasticity.api.lineage import SandboxSpec
from plasticity.episodes.workplace import Workplace
from plasticity.files import File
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
