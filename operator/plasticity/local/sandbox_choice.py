"""Takes local sandboxes from the first source that works."""

import sys
from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property

from plasticity.api.lineage import SandboxSpec
from plasticity.errors import BadInput
from plasticity.local.bubblewrap import BubblewrapSandboxes
from plasticity.local.trial import Unavailable
from plasticity.sandbox.interface import Image, Need, Recipe, Sandbox, Sandboxes, SandboxRequest

_FIXES = {
    "bubblewrap": """\
Local runs need bubblewrap 0.8 or later, and user namespaces for ordinary users:
    sudo apt-get install bubblewrap
  On Ubuntu 24.04, also let it make them:
    sudo apt-get install apparmor-profiles
    sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
    sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict
  Elsewhere, see the sysctls user.max_user_namespaces and kernel.unprivileged_userns_clone.""",
    "docker": """\
Install and start Docker, then log in again:
    sudo apt-get install docker.io && sudo usermod -aG docker $USER
  Or start Podman's service:
    systemctl --user start podman.socket
    export DOCKER_HOST=unix://$XDG_RUNTIME_DIR/podman/podman.sock""",
}
_FIXES_ON_MACOS = {
    "bubblewrap": "It runs on Linux alone. Use --sandbox docker.",
    "docker": """\
Start Docker Desktop, or install another engine:
    brew install colima docker && colima start""",
}


def _docker(spec: SandboxSpec, agents: Sequence[str]) -> Sandboxes:
    from plasticity.local.docker.provider import DockerSandboxes

    return DockerSandboxes(spec, agents)


SOURCES: dict[str, Callable[[SandboxSpec, Sequence[str]], Sandboxes]] = {
    "bubblewrap": BubblewrapSandboxes,
    "docker": _docker,
}


class LocalSandboxes:
    """`choice` is a source or `auto`, which keeps a resumed lineage on the source that it `began_with`."""

    _chosen: Sandboxes

    def __init__(
        self,
        spec: SandboxSpec,
        agents: Sequence[str],
        choice: str,
        began_with: Callable[[], Awaitable[str | None]],
    ) -> None:
        if choice not in ("auto", *SOURCES):
            raise BadInput("InvalidSandbox", f"sandbox must be auto, {' or '.join(SOURCES)}, not {choice!r}.")
        self._spec, self._agents, self._choice, self._began_with = spec, agents, choice, began_with

    async def prepare(self) -> dict[str, str]:
        choice = await self._began_with() if self._choice == "auto" else self._choice
        on_linux = sys.platform == "linux"
        usual = list(SOURCES) if on_linux else ["docker"]
        problems = []
        for source in [choice] if choice and choice in SOURCES else usual:
            self._chosen = SOURCES[source](self._spec, self._agents)
            try:
                return await self._chosen.prepare()
            except Unavailable as problem:
                problems.append(f"{source}: {problem}\n  {(_FIXES if on_linux else _FIXES_ON_MACOS)[source]}")
        resumed = f" This lineage began on {choice}." if self._choice == "auto" and choice else ""
        raise Unavailable("\n\n".join([f"No sandbox can be started.{resumed}", *problems]))

    @cached_property
    def _for_tasks(self) -> Sandboxes:
        """Only Docker runs images, so `auto` uses it for tasks whatever it chose for reflection."""
        return SOURCES["docker" if self._choice == "auto" else self._choice](self._spec, self._agents)

    async def image(self, recipe: Recipe) -> Image:
        try:
            return await self._for_tasks.image(recipe)
        except Unavailable as problem:
            fix = (_FIXES if sys.platform == "linux" else _FIXES_ON_MACOS)["docker"]
            raise Unavailable(f"Tasks and images run on Docker. {problem}\n  {fix}") from None

    def expect(self, needs: Sequence[Need]) -> None:
        self._chosen.expect(needs)

    async def open(self, request: SandboxRequest) -> Sandbox:
        return await (self._for_tasks if request.machine else self._chosen).open(request)

    async def reattach(self, request: SandboxRequest) -> Sandbox | None:
        return await (self._for_tasks if request.machine else self._chosen).reattach(request)
