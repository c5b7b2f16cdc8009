"""Who is blamed for a pod that ends, and what a pod must show before it is used."""

import asyncio
from dataclasses import replace

import pytest

from plasticity.errors import Stalled
from plasticity.kube.engine import grants as granting
from plasticity.kube.engine import sandboxes
from plasticity.kube.engine.grants import Grants
from plasticity.kube.engine.seal import seal
from plasticity.kube.link import KUBELET_PORT, Grant, Want
from plasticity.kube.operator.pod_plan import orders
from plasticity.kube.operator.pod_state import ending_of
from plasticity.sandbox.interface import SandboxLost, SandboxWrecked
from tests.kube.scenes import CHECKPOINT, new_view, with_sandbox
from tests.support.guests import request


class Guest:
    """On a network that enforces policies, except towards the node."""

    def __init__(self, can_fence=True, fence_holds=True, explain=None):
        self.can_fence, self.fence_holds, self.explain = can_fence, fence_holds, explain
        self.fenced = False

    async def reaches(self, _, port):
        return port == KUBELET_PORT and not (self.fenced and self.fence_holds)

    async def guard(self, _):
        self.fenced = self.can_fence
        return self.fenced

    async def set_up(self, _):
        pass


@pytest.fixture
def open_pod(monkeypatch):
    async def dial(*_, explain, release, kind):
        return Guest(explain=explain)

    def grant():
        grants.hear({name: Grant("uid", "pod", "token") for name in grants.wanted})

    async def open_pod(ended):
        """Returns what a call raises when the pod ends so under it."""
        guest = await pods.open(wanted := request())
        await asyncio.sleep(0)
        grants.hear({wanted.name: ended} if ended else {})
        return await guest.explain()

    monkeypatch.setattr(sandboxes.remote, "dial", dial)
    monkeypatch.setattr(granting, "VERDICT_SECONDS", 0.001)
    grants = Grants(lambda: grants.wanted and asyncio.get_running_loop().call_soon(grant))
    pods = sandboxes.PodSandboxes(grants, "engine")
    return open_pod


def exited(code, reason):
    state = {"terminated": {"exitCode": code, "reason": reason}}
    return ending_of(with_sandbox(new_view(), "a", state=state, phase="Failed").sandboxes["a"])


@pytest.mark.parametrize(
    "ended", [exited(137, "OOMKilled"), exited(137, "Error"), exited(255, "Unknown"), None]
)
async def test_a_kill_without_evidence_is_tried_again_and_then_stalls(open_pod, ended):
    for _ in range(sandboxes.UNEXPLAINED_KILLS):
        fault = await open_pod(ended)
        assert isinstance(fault, SandboxLost)
        assert fault.explained

    with pytest.raises(Stalled, match="none was scored") as stall:
        await open_pod(ended)
    assert stall.value.reason == "SandboxesKilled"


@pytest.mark.parametrize("reason", ["Error", "OOMKilled"])
async def test_the_guests_own_finding_is_a_forfeit(open_pod, reason):
    fault = await open_pod(exited(86, reason))
    assert isinstance(fault, SandboxWrecked)
    assert fault.cause == "out-of-memory"


@pytest.mark.parametrize("role", ["actor", "reflection"])
def test_a_sandbox_pod_is_guaranteed_and_has_room_above_the_agents_share(role):
    containers = new_view().blueprints.sandbox(CHECKPOINT, "a", Want(role, 0))["spec"]["containers"]
    for resources in (container["resources"] for container in containers):
        assert resources["requests"] == resources["limits"]
        assert resources["limits"].keys() >= {"cpu", "memory"}
    assert int(containers[0]["resources"]["limits"]["memory"]) == 2304 << 20


@pytest.mark.parametrize(
    ("guest", "trial"), [(Guest(can_fence=False), False), (Guest(fence_holds=False), True)]
)
async def test_a_way_to_the_node_that_stays_open_stalls(guest, trial):
    with pytest.raises(Stalled, match=r"sandbox\.allowNodeAccess") as stall:
        await seal(guest, "engine", "node", 1, trial=trial)
    assert stall.value.reason == "NodeReachable"


@pytest.mark.parametrize("accepted", [False, True])
async def test_a_fence_or_the_admins_word_lets_a_sandbox_run(accepted):
    view = with_sandbox(new_view(), "a")
    sandbox = view.settings.sandbox.model_copy(update={"allow_node_access": accepted})
    view = replace(view, settings=view.settings.model_copy(update={"sandbox": sandbox}))
    node = orders(view, None).sandboxes["a"].node

    await seal(Guest(can_fence=not accepted), "engine", node, 1, trial=True)

    assert node == (None if accepted else "10.1.0.1")
