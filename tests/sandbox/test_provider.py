import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from plasticity.api.lineage import SandboxSpec
from plasticity.errors import BadInput
from plasticity.local import sandbox_folders
from plasticity.local.bubblewrap import BubblewrapSandboxes
from plasticity.local.cgroups import writable_cgroup
from plasticity.local.sandbox_choice import LocalSandboxes
from plasticity.sandbox import root
from tests.support.guests import bubblewrap_only, request

RUNNER = """
import asyncio
from plasticity.api.lineage import SandboxSpec
from plasticity.local.bubblewrap import BubblewrapSandboxes
from plasticity.sandbox.interface import SandboxRequest, SandboxWrecked

async def main():
    sandboxes = BubblewrapSandboxes(SandboxSpec(memory="100Mi"))
    sandbox = await sandboxes.open(SandboxRequest("0" * 16, "actor", 0, {}))
    print((await sandbox.bash(1, "whoami", 20)).text, end="", flush=True)
    try:
        await sandbox.bash(2, input(), 60)
    except SandboxWrecked as error:
        print(error.cause)
    await sandbox.close()

asyncio.run(main())
"""


def cgroups_of(pid):
    cgroup = writable_cgroup()
    return {
        path for folder in (cgroup.folders.values() if cgroup else ()) for path in folder.glob(f"*-*-{pid}-*")
    }


def temporary_folders_of(pid):
    return {
        path
        for folder in ("/tmp", tempfile.gettempdir())
        for path in Path(folder).glob(f"plasticity-*-{pid}-*")
    }


@bubblewrap_only
async def test_versions_are_stable_and_nothing_can_be_reattached(sandboxes):
    minor = "{}.{}".format(*sys.version_info)
    assert await sandboxes.prepare() == {"sandbox": "bubblewrap", "sandbox-python": minor}
    assert await sandboxes.reattach(request()) is None


async def test_a_missing_bubblewrap_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BadInput, match="Install the package bubblewrap"):
        await BubblewrapSandboxes(SandboxSpec()).prepare()


async def test_a_refusal_of_bubblewrap_is_passed_on_with_the_fix(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        program = Path(folder, "bwrap")
        program.write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2\nexit 1\n")
        for path in (program, program.parent):
            path.chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
        with pytest.raises(BadInput, match=r"No permissions.*\n.*user namespaces"):
            await LocalSandboxes(SandboxSpec(), (), "bubblewrap", None).prepare()


@bubblewrap_only
async def test_closing_or_cancelling_leaves_nothing(sandboxes):
    def held():
        folders = {path for folder in temporary_folders_of(os.getpid()) for path in folder.glob("tmp*")}
        return folders | cgroups_of(os.getpid()) | set(psutil.Process().children())

    await sandboxes.prepare()
    before = held()
    sandbox = await sandboxes.open(request())
    assert held() - before
    await sandbox.close()
    assert not held() - before
    for milliseconds in range(0, 16, 2):
        opening = asyncio.create_task(sandboxes.open(request()))
        await asyncio.sleep(milliseconds / 1000)
        if opening.cancel():
            await asyncio.wait([opening])
        else:
            await opening.result().close()
    async with asyncio.timeout(120):
        while held() - before:
            await asyncio.sleep(0.02)


async def test_a_killed_runners_sandbox_dies_and_the_next_runner_clears_up():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", RUNNER], **pipes) as runner:
        assert runner.stdout.readline() == "agent\n"
        print("sleep 60", file=runner.stdin, flush=True)
        await BubblewrapSandboxes(SandboxSpec()).prepare()
        assert temporary_folders_of(runner.pid)
        family = psutil.Process(runner.pid).children(recursive=True)
        runner.kill()
    async with asyncio.timeout(120):
        while any(
            psutil.Process.is_running(p) and p.as_dict(["status"])["status"] != "zombie" for p in family
        ):
            await asyncio.sleep(0.02)
    await BubblewrapSandboxes(SandboxSpec()).prepare()
    assert not temporary_folders_of(runner.pid) | cgroups_of(runner.pid)


@pytest.mark.skipif(os.geteuid() != 0, reason="every other test runs as an ordinary user")
def test_works_for_an_ordinary_user_on_the_systems_python(pytestconfig):
    system_python = "/usr/bin/python{}.{}".format(*sys.version_info)
    if not os.path.exists(system_python):
        pytest.skip(
            "root's Python may be out of an ordinary user's reach, and the system has no such version"
        )
    hog = "python3 -c 'import time; x = b\"x\" * (200 << 20); time.sleep(20)'"
    with tempfile.TemporaryDirectory(dir="/tmp") as home, tempfile.TemporaryDirectory(dir="/tmp") as view:
        shutil.chown(home, 54321)
        # The checkout may lie in a folder that only root can enter, so the user sees it mounted elsewhere.
        checkout = pytestconfig.rootpath
        imports = ":".join(
            str(view / path.relative_to(checkout) if path.is_relative_to(checkout) else path)
            for path in map(Path, sys.path)
        )
        environment = {"PATH": "/usr/bin", "HOME": home, "TMPDIR": home, "PYTHONPATH": imports}
        mounted = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" "$1" && shift && exec "$@"']
        as_user = ["setpriv", "--reuid=54321", "--regid=54321", "--clear-groups"]
        command = [*mounted, checkout, view, *as_user, system_python, "-c", RUNNER]
        run = subprocess.run(command, input=hog, capture_output=True, text=True, cwd=home, env=environment)
        assert (run.stdout, run.stderr) == ("agent\nout-of-memory\n", "")
        assert os.listdir(home) == [".cache"]


def test_concurrent_runs_build_the_root_once_and_again_when_the_guest_changes(tmp_path, monkeypatch):
    built = []

    def build(folder):
        folder.mkdir()
        built.append(folder)

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(root, "build", build)
    monkeypatch.setattr(root, "_GUEST", shutil.copytree(root._GUEST, tmp_path / "guest"))
    with ThreadPoolExecutor(4) as threads:
        (first,) = set(threads.map(lambda _: sandbox_folders.cached_root(), range(4)))
    assert (len(built), first.is_relative_to(tmp_path)) == (1, True)
    (tmp_path / "guest/wire.py").write_text("")
    assert sandbox_folders.cached_root() != first


def test_the_script_needs_only_the_standard_library_and_makes_the_same_root(tmp_path):
    def listing(folder):
        return {(path.relative_to(folder), path.lstat().st_mode) for path in folder.rglob("*")}

    subprocess.run([sys.executable, "-I", "-S", "-B", root.__file__, tmp_path], check=True, umask=0o077)
    assert listing(tmp_path) == listing(sandbox_folders.cached_root())
    start = subprocess.run(
        [
            "bwrap",
            "--unshare-all",
            "--ro-bind",
            tmp_path,
            "/",
            "--dev",
            "/dev",
            "/opt/guest/start",
            "attached",
        ],
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    assert b"only as PID 1" in start.stderr
    shutil.rmtree(tmp_path)
