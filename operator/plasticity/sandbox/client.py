"""`Sandbox` over a connection to a guest, for bubblewrap and pods alike."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct

from plasticity.errors import Stalled
from plasticity.files import FileChanges, Files
from plasticity.sandbox import awake, guest_replies, parcels
from plasticity.sandbox.connection import SMALL_FRAME_BYTES, Connection
from plasticity.sandbox.core_queue import Seat
from plasticity.sandbox.guest import limits
from plasticity.sandbox.intake import Intake
from plasticity.sandbox.interface import (
    FEEDBACK,
    INVENTORY,
    SandboxLost,
    SandboxRequest,
    SandboxWrecked,
    Service,
    Submit,
    ToolOutput,
    UnsafeFiles,
    Witness,
)
from plasticity.sandbox.tunnel import Tunnel

Release = Callable[[], Awaitable[None]]

_OUTPUT_FRAME_BYTES = 17 << 20
_WORST_OVERBOOKING = 200
"""How many times its time-out a call may take on shared cores, before the guest is no longer believed."""


class Confinement(Struct, frozen=True):
    """Limits that the guest applies to itself. A pod needs none."""

    shared_cores: float | None = None
    """The sandbox's share of a machine. A call waits for it first, and no wait counts towards a time-out."""
    rlimits: dict[str, int] = {}
    watchdog_bytes: int | None = None
    throttle_cores: float | None = None
    machine_cores: float | None = None
    """Of the machine that it runs on, if that is not this process's."""


class GuestSandbox:
    """Call `set_up` on a fresh guest, or `adopt` on one that an earlier engine set up."""

    _request: SandboxRequest
    _intake: Intake

    def __init__(
        self, connection: Connection, hello: guest_replies.Hello, release: Release | None = None
    ) -> None:
        self.last_step = hello.last_step
        self._connection = connection
        self._hello = hello
        self._release = release
        self._time_factor = 1
        self._interpreter_prepared = self._in_bash = False
        self._seat = Seat()
        self._follower: Callable[[FileChanges], None] | None = None
        self._snapshot: asyncio.Event | None = None

    @property
    def name(self) -> str:
        return self._request.name

    @property
    def waited_seconds(self) -> float:
        return self._connection.waited_seconds + self._seat.waited_seconds

    @property
    def fresh(self) -> bool:
        """Whether the guest had not been set up when this connection began."""
        return self._hello.name is None

    async def reaches(self, host: str, port: int, seconds: float = 1) -> bool:
        """Whether a TCP connection from inside the sandbox opens in that time."""
        request = {"kind": "probe", "host": host, "port": port, "seconds": seconds}
        reply, _ = await self._connection.ask(request, guest_replies.Probed, seconds=seconds)
        return reply.reached

    async def guard(self, memory_bytes: int) -> bool:
        """For a pod: has the guest hold the agent to its memory, and to loopback. False if not the latter."""
        request = {"kind": "guard", "memory_bytes": memory_bytes}
        reply, _ = await self._connection.ask(request, guest_replies.Guarded)
        return reply.fenced

    async def set_up(
        self, request: SandboxRequest, confinement: Confinement | None = None, *, sidecar: bool = True
    ) -> None:
        """Without a `sidecar`, an actor's inventory must be mounted already."""
        if not self.fresh:
            raise Stalled("SandboxNotSealed", "A sandbox that had been used before was offered as fresh.")
        confinement = confinement or Confinement()
        start = {"name": request.name, "role": request.role, "confinement": msgspec.to_builtins(confinement)}
        start["witnessed"] = request.role == "actor" and request.board is not None
        try:
            await self._place_files(request, sidecar)
            await self._connection.ask({"kind": "start", **start}, guest_replies.Done)
        except UnsafeFiles as error:
            raise Stalled("SandboxNotSealed", f"The sandbox is not sealed: {error}.") from None
        except SandboxWrecked as error:  # None of the agent's code has run, so it is not at fault.
            raise SandboxLost(f"The sandbox failed while it was being set up. {error}") from None
        self.adopt(request)
        self.share_cores(confinement)

    def share_cores(self, confinement: Confinement) -> None:
        self._seat = Seat(confinement.shared_cores, confinement.machine_cores)
        self._time_factor = _WORST_OVERBOOKING if confinement.shared_cores else 1
        self._connection.believed_wait = 1 - 1 / self._time_factor

    def adopt(self, request: SandboxRequest) -> bool:
        """Takes over, if this guest was fully set up for that request."""
        self._request, self._intake = request, Intake(request)
        return self._hello.name == request.name

    async def bash(
        self, step: int, command: str, seconds: float, services: Mapping[int, Service] | None = None
    ) -> ToolOutput:
        tool = {"tool": "bash", "text": command, "ports": list(services or ())}
        async with self._seat.taken() as seated, Tunnel(self._connection, services or {}) as tunnel:
            if not seated:
                return ToolOutput("[interrupted]")
            self._in_bash = True
            try:
                return await self._call(step, tool, seconds, partial(self._hear_bash, tunnel))
            finally:
                self._in_bash = False
                self._end_snapshot()

    async def interrupt(self) -> None:
        if self._in_bash:
            self._connection.tell({"kind": "interrupt"})
        else:
            self._seat.give_up()

    async def follow_files(self, follower: Callable[[FileChanges], None]) -> None:
        await self._connection.ask({"kind": "follow"}, guest_replies.Done)
        self._follower = follower

    async def snapshot(self) -> None:
        if self._in_bash and not self._snapshot:
            self._snapshot = asyncio.Event()
            self._connection.tell({"kind": "snapshot"})
        if self._snapshot:
            await self._snapshot.wait()

    async def python(
        self,
        step: int,
        code: str,
        seconds: float,
        moves: Sequence[str],
        submit: Submit,
        witness: Witness | None = None,
    ) -> ToolOutput:
        if not self._interpreter_prepared:
            await self._prepare_interpreter()
        tool = {"tool": "python", "text": code, "moves": list(moves)}
        # It keeps its core while a move is answered, since the opponent needs one too.
        async with self._seat.taken():
            return await self._call(step, tool, seconds, partial(self._hear_evidence, witness), submit)

    async def restore(self, changes: FileChanges) -> None:
        for part in changes.parts:
            assert self._request.shelf
            await self._send_files("write", await self._request.shelf.get(part))
        await self._send_files("write", changes)
        await self._connection.ask({"kind": "restored"}, guest_replies.Done)

    async def read_folder(self, path: str, max_files: int, max_bytes: int) -> Files:
        request = {"path": path.rstrip("/"), "max_files": max_files, "max_bytes": max_bytes}
        frame_bytes = max_bytes + max_files * limits.name_cost("x" * limits.PATH_BYTES) + SMALL_FRAME_BYTES
        reply, data = await self._connection.ask(
            {"kind": "read_folder", **request}, guest_replies.Folder, max_bytes=frame_bytes
        )
        try:
            return guest_replies.checked_folder(reply, data, max_files, max_bytes)
        except SandboxWrecked as error:
            raise self._connection.end(error) from None

    def detach(self) -> None:
        """Hangs up, and leaves a listening guest for the next engine."""
        self._connection.close()

    async def close(self) -> None:
        self.detach()
        release, self._release = self._release, None
        if release:
            with suppress(Exception):
                await release()

    async def leave(self) -> None:
        await self.close()

    async def _place_files(self, request: SandboxRequest, sidecar: bool) -> None:
        inventory = parcels.below(INVENTORY, request.inventory)
        if request.role == "reflection":
            files = inventory | parcels.below(FEEDBACK, request.feedback)
            await self._send_files("write", FileChanges(files, folders=[INVENTORY, FEEDBACK]))
        elif sidecar:
            await self._send_files("hand_over", FileChanges(inventory))

    async def _send_files(self, kind: str, changes: FileChanges) -> None:
        for batch, data in parcels.batches(changes):
            await self._connection.ask({"kind": kind, **batch}, guest_replies.Done, data)

    async def _prepare_interpreter(self) -> None:
        request = {"kind": "prepare_interpreter", "allow_imports": self._request.allow_imports}
        modules = b""
        if board := self._request.board:
            request |= {"api_name": board.api_name, "submit_name": board.submit_name}
            modules = parcels.board_modules(board.modules, self._hello.magic)
        await self._connection.ask(request, guest_replies.Done, modules)
        self._interpreter_prepared = True

    async def _call(
        self,
        step: int,
        tool: dict[str, Any],
        seconds: float,
        hear_tool: Callable[[guest_replies.Message, bytes], None],
        submit: Submit | None = None,
    ) -> ToolOutput:
        async def listener(message: guest_replies.Message, data: bytes) -> None:
            match message:
                case guest_replies.Demand(busy):
                    self._seat.set_busy(busy)
                case guest_replies.Overdue():
                    self._connection.tell({"kind": "stopped", "seconds": awake.stopped_seconds() - stopped})
                case guest_replies.PartOfSnapshot(changes):
                    with self._seat.waiting():
                        await self._intake.take_part(changes, data)
                case _:
                    hear_tool(message, data)

        self.last_step, stopped = None, awake.stopped_seconds()
        reply, data = await self._connection.ask(
            {"kind": "call", "step": step, "seconds": seconds, **tool},
            guest_replies.Output,
            max_bytes=_OUTPUT_FRAME_BYTES,
            seconds=seconds * self._time_factor,
            submit=submit,
            listener=listener,
        )
        try:
            changes = self._intake.take_rest(reply, data)
            evidence = guest_replies.checked_evidence(reply.evidence, self._request.inventory)
        except SandboxWrecked as error:
            raise self._connection.end(error) from None
        self.last_step = step
        return ToolOutput(
            reply.text,
            reply.timed_out,
            reply.interpreter_lost,
            reply.cpu_seconds,
            changes,
            reply.exit_status,
            evidence,
        )

    def _hear_bash(self, tunnel: Tunnel, message: guest_replies.Message, data: bytes) -> None:
        if isinstance(message, guest_replies.Snapshot) and self._snapshot and self._follower:
            self._follower(self._intake.take_rest(message.changes, data))
            self._end_snapshot()
        else:
            tunnel.hear(message, data)

    def _hear_evidence(self, witness: Witness | None, message: guest_replies.Message, _: bytes) -> None:
        if not isinstance(message, guest_replies.Witnessed):
            raise guest_replies.breach("it spoke out of turn")
        if witness:
            witness(guest_replies.checked_evidence(message.evidence, self._request.inventory))

    def _end_snapshot(self) -> None:
        if self._snapshot:
            self._snapshot.set()
        self._snapshot = None
