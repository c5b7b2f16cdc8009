"""What the agent loops ask of a sandbox, wherever it comes from."""

import socket
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from msgspec import Struct

from plasticity.files import FileChanges, Files, Part

INVENTORY = "/workspace/inventory"
FEEDBACK = "/workspace/feedback"
SESSION = "/session"

Role = Literal["actor", "reflection"]
Keep = Literal["always", "if-listening", "never"]
"""When a task's processes live on for its grader. One that listens on a socket keeps them all."""


class SandboxLost(Exception):
    """The sandbox went away, and the agent is not known to be at fault."""

    def __init__(self, message: str, *, explained: bool = False) -> None:
        super().__init__(message)
        self.explained = explained
        """True when something outside is known to have ended it, such as an eviction."""


class SandboxSilent(SandboxLost):
    """It may only have been frozen, so however often this happens it is no evidence against the agent."""


class SandboxWrecked(Exception):
    """The agent ran its sandbox out of memory, or made it break the rules of the wire."""

    def __init__(self, cause: Literal["out-of-memory", "sandbox-wrecked"], message: str) -> None:
        super().__init__(message)
        self.cause = cause


class UnsafeFiles(Exception):
    """A folder holds a link or special file, or passes a limit. The message names the path."""


@dataclass(frozen=True)
class BoardCode:
    """A game's analysis board, which runs inside the sandbox on the standard library alone.

    `modules` are loaded in order and may import earlier ones by name, but the agent cannot import them.
    The last one defines `Board()`, with `reset(moves)`, which sets up the position after those moves, and
    `functions()`, a dictionary that stays valid across resets. The interpreter shows that dictionary as
    `api_name`, with `submit_name` added.
    """

    api_name: str
    submit_name: str
    modules: Mapping[str, str]
    mirrored: bool = False
    """It knows no rules, so in place of the moves it gets the state and the legal moves, each as JSON."""


class Shelf(Protocol):
    """Keeps the parts of an episode's large snapshots."""

    async def put(self, changes: FileChanges) -> Part: ...

    async def get(self, part: Part) -> FileChanges: ...


class BadImage(Exception):
    """A task's image cannot be had."""


@dataclass(frozen=True)
class Recipe:
    """For a task's image: the name of one that is built already, or else a Dockerfile and its context."""

    prebuilt: str | None
    digest: str
    files: Callable[[], Files]
    seconds: float
    frozen: "Image | None" = None
    """What `prebuilt` was found to be when its set was pushed."""


class Login(Struct, frozen=True):
    """Who runs commands in a task's image, where, and with which variables."""

    user: str
    folder: str
    environment: dict[str, str]
    owns_folder: bool = False
    """The user is given all that is in it."""


class Image(Struct, frozen=True):
    digest: str
    login: Login
    entrypoint: list[str]
    healthcheck: str | None


class Machine(Struct, frozen=True):
    image: str
    """By digest."""
    cpu: float
    memory_bytes: int
    storage_bytes: int
    """What the guest lets the agent write to its disk, and then a grader again."""
    user: str = "0"
    """Who runs everything in it, or root if there are several. A cluster may forbid root."""


@dataclass(frozen=True)
class SandboxRequest:
    name: str
    """Sixteen hex digits, never used for another sandbox, that say nothing of the game."""
    role: Role
    checkpoint: int
    inventory: Files
    """Placed under `INVENTORY`: read-only for an actor, writable for a reflection."""
    feedback: Files = field(default_factory=dict)
    """Placed under `FEEDBACK`, for a reflection."""
    board: BoardCode | None = None
    allow_imports: bool = False
    shelf: Shelf | None = None
    """Without one, a large snapshot is dropped, and it and all later ones are incomplete."""
    machine: Machine | None = None
    """Asks for a `TaskSandbox`."""
    lingers: bool = False
    """A `TaskSandbox` that cannot be rebuilt exactly, and so should outlive its runner where it can."""
    second: bool = False
    """Another sandbox is held until this one has ended, so it must not wait for the room of such others."""


class Need(NamedTuple):
    """All that is told of a sandbox before it is opened."""

    role: Role
    checkpoint: int
    machine: Machine | None = None


class Verdict(Struct, frozen=True):
    """The referee's answer to a move submitted from the interpreter."""

    moves: list[str]
    """The real game's moves now. Unless there is an error, the analysis board is reset to them."""
    result: dict[str, Any] | None = None
    error: str | None = None
    """Raised in the interpreter as a `ValueError`."""
    over: bool = False
    """The game has ended, so the call has only a few seconds left."""
    halt: bool = False
    """Ends the call at once, keeping the interpreter's globals."""


Submit = Callable[[str], Awaitable[Verdict]]
Service = Callable[[socket.socket], Awaitable[None]]
"""Serves one connection that a program made to a loopback port in the sandbox. What it reads is untrusted."""


Ending = Literal["returned", "raised", "running", "killed"]
"""`running` is still running when the move was submitted, and `killed` is ended with its process."""


class Run(Struct, frozen=True, array_like=True):
    """A function of the inventory that started, and how it ended."""

    path: str
    """Relative to the inventory."""
    function: str
    """Its qualified name, or `<script>` for a file that was run as a program."""
    ending: Ending


class Evidence(Struct, frozen=True, omit_defaults=True):
    """What a sandbox says was read and run of the inventory, within one call and one decision."""

    reads: list[str] = []
    runs: list[Run] = []
    complete: bool = True


NO_EVIDENCE = Evidence()
Witness = Callable[[Evidence], None]


class ToolOutput(Struct, frozen=True, omit_defaults=True):
    text: str
    """What the model is shown: bounded, valid Unicode, with any exit status or traceback."""
    timed_out: bool = False
    interpreter_lost: bool = False
    """The interpreter was ended during this call, so the next one starts with fresh globals."""
    cpu_seconds: float = 0
    changes: FileChanges = FileChanges()
    exit_status: int | None = None
    """Of a Bash command that ended by itself. Negative for a signal."""
    evidence: Evidence = NO_EVIDENCE
    """Since the last move that this call played, or else since it began."""


class Sandbox(Protocol):
    """One call at a time. Any of them may raise `SandboxLost` or `SandboxWrecked`."""

    last_step: int | None
    """The `step` of the last call that ran to its end here: 0 before any, None if one was cut off."""

    @property
    def name(self) -> str:
        """What `reattach` knows it by. One that was started ahead has its own, and not its request's."""

    @property
    def waited_seconds(self) -> float:
        """How long its calls have waited for a core or the store, or were frozen. It lags a few seconds."""

    async def bash(
        self, step: int, command: str, seconds: float, services: Mapping[int, Service] | None = None
    ) -> ToolOutput:
        """While it runs, `services` answer on their ports, over the sandbox's one connection.

        No service outlives the call: it is cancelled. A service's exception ends the call and passes through.
        """

    async def interrupt(self) -> None:
        """Ends the Bash call that is under way, if any, which then returns as usual with its changes."""

    async def follow_files(self, follower: Callable[[FileChanges], None]) -> None:
        """Prepares for `snapshot`. From now on, changes give only the new end of a file that has grown."""

    async def snapshot(self) -> None:
        """While a Bash call is under way, hands the follower the changes so far. They are not repeated."""

    async def python(
        self,
        step: int,
        code: str,
        seconds: float,
        moves: Sequence[str],
        submit: Submit,
        witness: Witness | None = None,
    ) -> ToolOutput:
        """Resets the analysis board first if `moves` is news to it.

        Time in `submit` is not counted. No `submit` outlives the call, and its exceptions pass through.
        `witness` is given the evidence for each submission, just before it.
        """

    async def restore(self, changes: FileChanges) -> None:
        """Applies a snapshot. Later calls report changes from this state."""

    async def read_folder(self, path: str, max_files: int, max_bytes: int) -> Files:
        """Its regular files by relative path, or `UnsafeFiles`."""

    async def close(self) -> None:
        """Ends the sandbox for good. Never raises."""

    async def leave(self) -> None:
        """As `close`, except that one which `lingers` may live on for `reattach`."""


class Rewards(NamedTuple):
    texts: dict[str, str]
    """By the name of the file."""
    untouched: bool
    """Each was made and written once, and no file that came with the grader has been written since."""


class TaskSandbox(Sandbox, Protocol):
    """Its root is writable, and its processes outlive a call. It reports no changes to files.

    `read_folder` also takes a file, names what it finds from the root, and passes over links.
    `restore` may raise `UnsafeFiles`.
    """

    async def become(self, login: Login) -> None:
        """For later calls. `UnsafeFiles` for an unknown user."""

    async def has_processes(self, keep: Keep = "always") -> bool:
        """Whether any is alive, once those that are not kept have been ended."""

    async def admit_grader(self, folders: Sequence[str], *, private: bool) -> None:
        """Empties these and the rewards', or `UnsafeFiles`. `private` shuts out all but root and the user."""

    async def launch(self, entrypoint: Sequence[str]) -> None:
        """Starts it in the background."""

    async def rewards(self) -> Rewards:
        """What was written since a grader was admitted. If anything was, every process is ended."""


class Sandboxes(Protocol):
    """Where sandboxes come from: bubblewrap on one machine, pods on a cluster."""

    async def prepare(self) -> dict[str, str]:
        """Returns the versions that define these sandboxes, or raises `Stalled` if none can be sealed."""

    async def image(self, recipe: Recipe) -> Image:
        """Builds or pulls it, unless it is there. Raises `BadImage`."""

    def expect(self, needs: Sequence[Need]) -> None:
        """The sandboxes that are likely to be opened next. It replaces what was expected before."""

    async def open(self, request: SandboxRequest) -> Sandbox:
        """A fresh sandbox that is known to be sealed. Waits for room. `Stalled` if it is not sealed."""

    async def reattach(self, request: SandboxRequest) -> Sandbox | None:
        """The sandbox that an earlier runner opened for this request, if it is still alive."""
