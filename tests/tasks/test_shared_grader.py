"""What the processes that an agent leaves can do to a grader in the same container."""

import pytest

from plasticity.api.lineage import SandboxSpec
from plasticity.episodes.proof import prove
from plasticity.episodes.workplace import Workplace, is_in_doubt
from plasticity.local.docker.provider import DockerSandboxes
from plasticity.session.workbench import named
from plasticity.tasks.harbor.task import Task
from plasticity.tasks.harbor.task_set import AllowHosts
from tests.tasks.task_folders import BASE, rewarding, write_task

pytestmark = pytest.mark.usefixtures("docker_engine")

IDLE = "sleep 999 & echo $! > /pid"
IS_ALIVE = "kill -0 $(cat /pid)"
REWARD = "/logs/verifier/reward.txt"


async def proven(folder):
    sandboxes, task = DockerSandboxes(SandboxSpec()), Task(folder.name, folder)
    (proof,) = await prove([task], sandboxes, SandboxSpec(), AllowHosts(), 1)
    assert not proof.fault
    return proof.workplace, sandboxes


async def graded(workplace, sandboxes, work):
    box = await sandboxes.open(named(workplace.request(0, {})))
    try:
        await workplace.set_up(box, with_solution=False)
        assert (await workplace.bash(box, 1, work, 60)).exit_status == 0
        return await workplace.grade(box, sandboxes.open, 0)
    finally:
        await box.close()


async def test_a_process_that_the_solution_leaves_but_does_not_need_keeps_none_alive(tmp_path):
    test = f"{IS_ALIVE} && echo alive; {rewarding('[ -e done ]')}"
    folder = write_task(tmp_path, "stray", solution=f"touch done; {IDLE}", test=test)
    await proven(folder)
    (run,) = await graded(*await proven(folder), f"touch done; {IDLE}")  # This proof is the cached one.
    assert run.score == 1 and "No such process" in run.output


async def test_a_task_to_end_a_process_is_not_done_for_the_agent(tmp_path):
    image = f'FROM {BASE}\nENTRYPOINT ["sh", "-c", "{IDLE}; exec \\"$@\\"", "-"]'
    files, test = {"environment/Dockerfile": image}, rewarding(f"! {IS_ALIVE}")
    folder = write_task(tmp_path, "runaway", toml="#", files=files, solution="kill -9 -1", test=test)
    (run,) = await graded(*await proven(folder), "true")
    assert run.score == 0


async def test_without_a_solution_processes_stay_only_if_one_listens(tmp_path):
    place = await proven(write_task(tmp_path, "open", solution=None, test=rewarding(IS_ALIVE)))
    scores = [(await graded(*place, IDLE))[-1].score]
    for listen in ("create_server(('', 80))", "create_server('/s', family=AF_UNIX)"):
        hold = f"from socket import *; import os; s = {listen}; os.fork() or s.accept()"
        scores.append((await graded(*place, f'{IDLE}; python3 -Sc "{hold}"'))[-1].score)
    assert scores == [0, 1, 1]


@pytest.mark.parametrize(
    "before, after, stands",
    [
        (":", ":", True),
        ("echo true > /tests/check", ":", False),
        (f"ln -s /dev/null {REWARD}", f"rm {REWARD}; echo 1 > {REWARD}", False),
        (":", f"mv /logs /old; mkdir -p /logs/verifier; echo 1 > {REWARD}", False),
    ],
    ids=["nothing", "a test", "the reward's file", "the reward's folder"],
)
async def test_a_reward_does_not_stand_if_a_kept_process_replaces(tmp_path, before, after, stands):
    """The grader lets that process act before it marks and after. It also tidies its own files."""
    turn = f"! {IS_ALIVE} || {{ echo > /go; read < /gone; }}"
    test = f"{turn}; chmod +x /tests/check; {rewarding('/tests/check')}; mv /tests/spare /; {turn}"
    folder = write_task(tmp_path, "kept", test=test, files={"tests/check": "false", "tests/spare": "#"})
    sandboxes = DockerSandboxes(SandboxSpec())
    workplace = await Workplace.built(Task("kept", folder), sandboxes, SandboxSpec(), AllowHosts())
    acts = "".join(f"read < /go; {act}; echo > /gone; " for act in (before, after))
    runs = await graded(workplace, sandboxes, f"mkfifo /go /gone; ({acts}sleep 999) & echo $! > /pid")
    assert (is_in_doubt(runs[0]), runs[-1].score) == (not stands, 0)
