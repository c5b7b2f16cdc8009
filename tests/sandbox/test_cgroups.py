"""Both versions, from the text of their files. A machine has the real thing in only one."""

from pathlib import Path

import pytest

from plasticity.local.cgroups import own_cgroups
from plasticity.sandbox.guest.memory import KernelLimit, MachineOutOfMemory, OutOfMemory


def test_finds_its_own_cgroup_of_either_version():
    mounts = (
        "1 0 0:1 / /sys/fs/cgroup/unified rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
        "2 0 0:2 /box /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
        "3 0 0:3 /other /sys/fs/cgroup/pids rw - cgroup cgroup rw,pids\n"
        "4 0 0:4 / / rw - ext4 /dev/vda rw\n"
    )
    assert own_cgroups("2:pids:/box\n1:memory:/box/run\n0::/user.slice/a:b.scope\n", mounts) == {
        "": Path("/sys/fs/cgroup/unified/user.slice/a:b.scope"),
        "memory": Path("/sys/fs/cgroup/memory/run"),
    }


@pytest.mark.parametrize(
    ("version", "names"),
    [
        (1, ("memory.oom_control", "memory.max_usage_in_bytes", "memory.limit_in_bytes")),
        (2, ("memory.events", "memory.peak", "memory.max")),
    ],
)
def test_a_kill_is_the_agents_fault_only_at_its_own_limit(tmp_path, version, names):
    def check(kills, peak):
        for name, text in zip(names, (f"oom_kill_disable 1\noom_kill {kills}", peak, 1000), strict=True):
            (tmp_path / name).write_text(f"{text}\n")
        KernelLimit({version: str(tmp_path)}).check()

    check(kills=0, peak=1000)
    with pytest.raises(OutOfMemory):
        check(kills=1, peak=990)
    with pytest.raises(MachineOutOfMemory):
        check(kills=1, peak=300)
