"""Sets up a task's sandbox, runs commands there, and grades it. Episodes and proofs both do it this way."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple, Self, cast

from plasticity.api.lineage import SandboxSpec
from plasticity.files import File, FileChanges, Files
from plasticity.sandbox import parcels, proxy
from plasticity.sandbox.guest.limits import REWARD_FILES, REWARDS
from plasticity.sandbox.interface import (
    Image,
    Keep,
    Login,
    Machine,
    Sandbox,
    Sandboxes,
    SandboxLost,
    SandboxRequest,
    SandboxWrecked,
    Service,
    TaskSandbox,
    ToolOutput,
    UnsafeFiles,
)
from plasticity.session.workbench import named
from plasticity.store.events import Graded
from plasticity.tasks.harbor.config import Artifact, Healthcheck
from plasticity.tasks.harbor.reward import reward_in
from plasticity.tasks.harbor.task import Place, Task
from plasticity.tasks.harbor.task_set import LIMITS, AllowHosts

SOLVE = "/solution/solve.sh"
ARTIFACT_FILES, ARTIFACT_BYTES = 20_000, 256 << 20
_ROOM_SECONDS = 300
IN_DOUBT = (
    "A reward was written more than once, or a test was changed, while earlier processes were alive, so it "
    "may not be the grader's. They have been ended"
)
_WRECKED = "[The grader works on a fresh copy of the task, so the agent's work stops it. The score is 0.]"

Open = Callable[[SandboxRequest], Awaitable[Sandbox]]
_Grader = Callable[[], Awaitable[Graded]]


class SetUpFailed(SandboxLost):
    """It is the task's fault, and never the agent's."""


class Rehearsal(NamedTuple):
    runs: list[Graded]
    solution_output: str
    left_processes: bool
    """Where the grader runs."""


class Workplace:
    def __init__(self, task: Task, images: Sequence[Image], spec: SandboxSpec, hosts: AllowHosts) -> None:
        """`images` are the agent's, and then any that the grader has to itself."""
        self.task, self.images, self._spec = task, images, spec
        self.keeps_processes: Keep = "always"
        """For a shared grader, as in Harbor, until a proof has shown that it needs fewer."""
        self._grader_place = task.grader_place or task.place
        self._agent_hosts = [] if task.place.table.is_offline(task.config.agent) else hosts.agent
        self._grader_hosts = [] if self._grader_place.table.is_offline(task.config.verifier) else hosts.grader

    @classmethod
    async def built(cls, task: Task, sandboxes: Sandboxes, spec: SandboxSpec, hosts: AllowHosts) -> Self:
        return cls(task, [await sandboxes.image(recipe) for recipe in task.recipes], spec, hosts)

    def request(self, checkpoint: int, inventory: Files, *, lingers: bool = False) -> SandboxRequest:
        machine = self._machine(self.task.place, self.images[0])
        return SandboxRequest("", "actor", checkpoint, inventory, machine=machine, lingers=lingers)

    async def set_up(self, sandbox: Sandbox, *, with_solution: bool) -> None:
        box, task, image = cast(TaskSandbox, sandbox), self.task, self.images[0]
        variables = _proxy_variables(self._agent_hosts)
        try:
            await self._start(box, task.place, image)
            if with_solution and task.has_solution:
                await self._put(box, "solution", SOLVE, removed=["/solution"])
                variables |= {"DEBIAN_FRONTEND": "noninteractive", **task.config.solution.env}
            await box.become(_login(task.place, image, task.config.agent.user, variables))
        except UnsafeFiles as error:
            raise SetUpFailed(f"The task cannot be run: {error}.") from None

    def services(self) -> dict[int, Service]:
        return _services(self._agent_hosts)

    async def bash(self, sandbox: Sandbox, step: int, command: str, seconds: float) -> ToolOutput:
        return await sandbox.bash(step, command, seconds, self.services())

    async def grade(self, sandbox: Sandbox, open_sandbox: Open, checkpoint: int) -> list[Graded]:
        """Each run of the grader on an agent's work. The last stands."""
        grader = await self._grader_of(cast(TaskSandbox, sandbox), open_sandbox, checkpoint)
        runs = await _try(grader)
        if runs[-1].score is None:
            # Between the two tries, so that an outage which begins or ends meanwhile is no evidence.
            works = await self._grader_works(open_sandbox, checkpoint)
            runs += await _try(grader)
            if works and runs[-1].score is None:
                runs[-1] = Graded(0, f"{runs[-1].output}\n{_WRECKED}", wrecked=True)
        return runs

    async def rehearse(self, open_sandbox: Open, checkpoint: int, *, solve: bool) -> Rehearsal:
        """Grades a fresh sandbox, after its solution or after nothing."""
        box, said = cast(TaskSandbox, await open_sandbox(named(self.request(checkpoint, {})))), ""
        try:
            await self.set_up(box, with_solution=solve)
            if solve:
                seconds = self.task.config.agent.timeout_sec or LIMITS.active_seconds or 0
                said = (await self.bash(box, 1, SOLVE, seconds)).text
            left_processes = not self.task.grader_place and await box.has_processes()
            runs = await _try(grader := await self._grader_of(box, open_sandbox, checkpoint))
            if runs[-1].score is None:
                runs += await _try(grader)
            return Rehearsal(runs, said, left_processes)
        finally:
            await box.close()

    async def _grader_works(self, open_sandbox: Open, checkpoint: int) -> bool:
        """On the solution if there is one, since on nothing a grader may stop before the part that fails."""

        def open_soon(request: SandboxRequest) -> Awaitable[Sandbox]:
            """All the room of a cluster may be held by games that wait here."""
            return asyncio.wait_for(open_sandbox(replace(request, second=True)), _ROOM_SECONDS)

        with suppress(SandboxLost, SandboxWrecked, TimeoutError):
            runs = (await self.rehearse(open_soon, checkpoint, solve=self.task.has_solution)).runs
            steady = all(run.score is not None or is_in_doubt(run) for run in runs)
            return steady and (bool(runs[-1].score) or not self.task.has_solution)
        return False

    async def _grader_of(self, box: TaskSandbox, open_sandbox: Open, checkpoint: int) -> _Grader:
        """For a separate grader, `box` is closed to make room."""
        for hook in self.task.config.verifier.collect:
            with suppress(UnsafeFiles):  # A hook may fail, as it does when its user has been removed.
                await box.become(_login(self.task.place, self.images[0], hook.user, {}))
                await box.bash(0, hook.command, hook.timeout_sec)
        if not self.task.grader_place:
            return partial(self._run_grader, box)
        artifacts: list[FileChanges] | UnsafeFiles
        try:
            wanted = (Artifact(source="/logs/artifacts"), *self.task.config.artifacts)
            artifacts = [await _collected(box, artifact) for artifact in wanted]
        except UnsafeFiles as error:
            artifacts = error
        await box.close()
        return partial(self._grade_apart, artifacts, open_sandbox, checkpoint)

    def _machine(self, place: Place, image: Image) -> Machine:
        table, spec = place.table, self._spec
        memory_bytes = (table.memory_mb or 0) << 20 or spec.memory_bytes
        config = self.task.config
        users = (config.agent.user, config.verifier.user, *(hook.user for hook in config.verifier.collect))
        # Without root, a pod's /tests is a volume, which would hide the image's own.
        alone = set(users) <= {None, image.login.user} and not place.holds_tests
        user = image.login.user if alone else "0"
        return Machine(image.digest, table.cpus or spec.cpu, memory_bytes, table.storage_mb << 20, user)

    async def _start(self, box: TaskSandbox, place: Place, image: Image) -> None:
        login = _login(place, image, None, {})
        await box.become(login)
        if image.entrypoint:
            await box.launch(image.entrypoint)
        if place.uploads_environment:
            files = await asyncio.to_thread(self.task.files, "environment")
            await box.restore(FileChanges(parcels.below(login.folder.rstrip("/"), files)))
        own = Healthcheck(command=image.healthcheck) if image.healthcheck else None
        for check in filter(None, (own, place.table.healthcheck)):
            output = await box.bash(0, f"until (\n{check.command}\n); do sleep 0.2; done", check.seconds)
            if output.exit_status != 0:
                raise SetUpFailed(f"The healthcheck of {self.task.name} failed:\n{output.text[-1000:]}")

    async def _put(self, box: TaskSandbox, part: str, script: str, removed: Sequence[str] = ()) -> None:
        files = parcels.below(f"/{part}", await asyncio.to_thread(self.task.files, part))
        files[script] = File(files[script].data, executable=True)
        await box.restore(FileChanges(files, removed=list(removed)))

    async def _grade_apart(
        self, artifacts: list[FileChanges] | UnsafeFiles, open_sandbox: Open, checkpoint: int
    ) -> Graded:
        if isinstance(artifacts, UnsafeFiles):
            raise artifacts
        machine = self._machine(self._grader_place, self.images[-1])
        box = await open_sandbox(named(SandboxRequest("", "actor", checkpoint, {}, machine=machine)))
        try:
            await self._start(cast(TaskSandbox, box), self._grader_place, self.images[-1])
            for artifact in artifacts:
                await box.restore(artifact)
            return await self._run_grader(cast(TaskSandbox, box))
        finally:
            await box.close()

    async def _run_grader(self, box: TaskSandbox) -> Graded:
        verifier, place = self.task.config.verifier, self._grader_place
        # A separate grader's processes are those of its own image.
        alone = bool(self.task.grader_place) or not await box.has_processes(self.keeps_processes)
        variables = _proxy_variables(self._grader_hosts) | verifier.env
        await box.become(_login(place, self.images[-1], verifier.user, variables))
        await box.admit_grader([] if place.holds_tests else ["/tests"], private=not alone)
        if not place.holds_tests:
            await self._put(box, "tests", "/tests/test.sh")
        command = "[ -x /tests/test.sh ] && exec /tests/test.sh; exec bash /tests/test.sh"
        output = await box.bash(0, command, verifier.timeout_sec, _services(self._grader_hosts))
        if output.exit_status is None or output.exit_status < 0:
            return _unrewarded(output.text, "The grader did not run to its end")
        found = await box.rewards()
        if not (alone or found.untouched):
            return _unrewarded(output.text, IN_DOUBT)
        if not (names := [name for name in REWARD_FILES if name in found.texts]):
            return _unrewarded(output.text, f"The grader wrote no {' or '.join(REWARD_FILES)} in {REWARDS}")
        try:
            scores = [reward_in(name, found.texts[name]) for name in (names[:1] if alone else names)]
        except ValueError as error:
            return _unrewarded(output.text, str(error) if alone else f"{error}. {IN_DOUBT}")
        return Graded(scores[0], output.text) if len(set(scores)) == 1 else _unrewarded(output.text, IN_DOUBT)


async def _try(grader: _Grader) -> list[Graded]:
    """A run that is in doubt has ended every process, so the next is not."""
    try:
        first = await grader()
        return [first, await grader()] if is_in_doubt(first) else [first]
    except UnsafeFiles as error:
        return [_unrewarded("", f"The grader could not begin: {error}")]


def is_in_doubt(run: Graded) -> bool:
    return run.score is None and run.output.endswith(f"{IN_DOUBT}.]")


def _unrewarded(output: str, cause: str) -> Graded:
    return Graded(None, f"{output}\n[No reward. {cause}.]".lstrip())


def _login(place: Place, image: Image, user: str | None, variables: dict[str, str]) -> Login:
    usual, table = image.login, place.table
    return Login(user or usual.user, table.workdir or usual.folder, usual.environment | table.env | variables)


def _proxy_variables(hosts: Sequence[str]) -> dict[str, str]:
    return dict(proxy.ENVIRONMENT) if hosts else {}


def _services(hosts: Sequence[str]) -> dict[int, Service]:
    return {proxy.PORT: proxy.Proxy(hosts).serve} if hosts else {}


async def _collected(box: TaskSandbox, artifact: Artifact) -> FileChanges:
    def is_excluded(path: str) -> bool:
        below = PurePosixPath(path).relative_to(artifact.source).parts
        spans = ("/".join(below[start:end]) for end in range(len(below) + 1) for start in range(end))
        return any(fnmatchcase(span, glob.removeprefix("./")) for span in spans for glob in artifact.exclude)

    found = parcels.below("", await box.read_folder(artifact.source, ARTIFACT_FILES, ARTIFACT_BYTES))
    kept = {path: file for path, file in found.items() if not is_excluded(path)}
    return FileChanges(kept, removed=[artifact.source] if kept else [])
