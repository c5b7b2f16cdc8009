"""Answers the engine's requests. Its state outlives a connection."""

from __future__ import annotations

import os
import resource
from _frozen_importlib_external import MAGIC_NUMBER  # importlib.util has it too, but is slow to import

from . import folders
from .call import Call
from .interpreter import Interpreter
from .limits import INVENTORY, WRITABLE
from .memory import KernelLimit, MachineOutOfMemory, OutOfMemory, Watchdog
from .processes import Processes
from .shell import run_bash
from .snapshots import Snapshots
from .throttle import Throttle
from .wire import Channel, Disconnected
from .witness import KeptFiles, Witness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .memory import MemoryLimit
    from .wire import Frame, Message

_DONE: Frame = ({"kind": "done"}, b"")


class Server:
    _engine: Channel
    _snapshots: Snapshots

    def __init__(self, processes: Processes | None = None) -> None:
        self._processes = processes or Processes()
        self._memory: MemoryLimit = KernelLimit()
        self._shared_cores: float | None = None
        self._throttle_cores: float | None = None
        self._name: str | None = None
        self._last_step: int | None = 0
        self._kept: KeptFiles | None = None
        self._sidecar: Channel | None = None
        self._interpreter: Interpreter | None = None
        self._interpreter_settings: Frame = ({}, b"")

    def serve(self, engine: Channel) -> None:
        """Returns when the connection ends."""
        self._engine = engine
        try:
            state = {"magic": MAGIC_NUMBER.hex(), "name": self._name, "last_step": self._last_step}
            engine.send({"kind": "hello", **state})
            while True:
                request, data = engine.receive()
                if "id" not in request:  # Meant for a call that has ended meanwhile.
                    continue
                reply, data = self._answer(request, data)
                engine.send({**reply, "id": request["id"]}, data)
        except Disconnected:
            if self._last_step is None:
                self._end_everything()

    def _answer(self, request: Message, data: bytes) -> Frame:
        try:
            try:
                reply: Frame = getattr(self, f"_on_{request['kind']}")(request, data)
            except (OSError, RuntimeError):
                self._memory.check()  # It may be the cause.
                raise
        except folders.Unsafe as error:
            return {"kind": "unsafe", "message": str(error)}, b""
        except (OutOfMemory, MemoryError):
            self._end_everything()
            return {"kind": "out-of-memory"}, b""
        except Exception as error:
            if isinstance(error, Disconnected) and error.channel is self._engine:
                raise
            self._end_everything()
            explained = isinstance(error, MachineOutOfMemory)
            return {"kind": "failed", "message": ascii(error)[:2000], "explained": explained}, b""
        return reply

    def _end_everything(self) -> None:
        self._last_step = None
        self._processes.settle(None)
        self._end_interpreter()

    def _end_interpreter(self) -> None:
        if self._interpreter:
            self._interpreter.end()
            self._interpreter = None

    def _on_probe(self, request: Message, _: bytes) -> Frame:
        from .network import reaches

        return {
            "kind": "probed",
            "reached": reaches(request["host"], request["port"], request["seconds"]),
        }, b""

    def _on_guard(self, request: Message, _: bytes) -> Frame:
        from .fence import raise_fence
        from .memory_guard import MemoryGuard

        self._memory = MemoryGuard(request["memory_bytes"])
        self._memory.start()
        return {"kind": "guarded", "fenced": raise_fence()}, b""

    def _on_write(self, request: Message, data: bytes) -> Frame:
        folders.write(request, data)
        return _DONE

    def _on_hand_over(self, request: Message, data: bytes) -> Frame:
        from .handover import reach_sidecar

        self._sidecar = self._sidecar or reach_sidecar()
        self._sidecar.send({**request, "kind": "write"}, data)
        self._sidecar.receive()
        return _DONE

    def _dismiss_sidecar(self) -> None:
        if self._sidecar:
            self._sidecar.send({"kind": "finish"})
            os.read(self._sidecar.fileno(), 1)  # Returns once the sidecar has exited.
            os.close(self._sidecar.fileno())
            self._sidecar = None

    def _on_start(self, request: Message, _: bytes) -> Frame:
        self._dismiss_sidecar()
        if request["role"] == "actor" and not os.statvfs(INVENTORY).f_flag & os.ST_RDONLY:
            raise folders.Unsafe(INVENTORY, "is not mounted read-only")
        writable = WRITABLE[request["role"]]
        os.chdir(writable[0])
        self._confine(request["confinement"], writable)
        self._snapshots = Snapshots(writable)
        self._begin(request["name"], request["witnessed"])
        return _DONE

    def _begin(self, name: str, witnessed: bool) -> None:
        if witnessed and (kept := KeptFiles()).paths:
            self._kept = kept
        self._name = name

    def _confine(self, confinement: Message, writable: tuple[str, ...]) -> None:
        self._shared_cores = confinement["shared_cores"]
        self._throttle_cores = confinement["throttle_cores"]
        for name, value in {"RLIMIT_CORE": 0, **confinement["rlimits"]}.items():
            _, hard = resource.getrlimit(getattr(resource, name))
            lowest = value if hard == resource.RLIM_INFINITY else min(value, hard)
            resource.setrlimit(getattr(resource, name), (lowest, lowest))
        if confinement["watchdog_bytes"]:
            self._memory = Watchdog(confinement["watchdog_bytes"], (*writable, "/dev/shm"))
        else:
            # Within a cgroup this costs the agent nothing, and keeps PID 1 awake under a fork bomb.
            self._processes.niceness = 10

    def _on_restored(self, *_: object) -> Frame:
        self._snapshots.start_afresh()
        return _DONE

    def _on_follow(self, *_: object) -> Frame:
        self._snapshots.follow()
        return _DONE

    def _on_read_folder(self, request: Message, _: bytes) -> Frame:
        reply, data = folders.read_folder(request["path"], request["max_files"], request["max_bytes"])
        return {"kind": "folder", **reply}, data

    def _on_prepare_interpreter(self, request: Message, data: bytes) -> Frame:
        self._interpreter_settings = (request, data)
        return _DONE

    def _on_call(self, request: Message, _: bytes) -> Frame:
        self._last_step = None
        self._snapshots.let_clock_tick()
        cpu_before = self._processes.cpu_seconds()
        call = Call(self._engine, self._processes, self._memory, self._shared_cores, request["seconds"])
        if self._throttle_cores:
            call.throttle = Throttle(self._throttle_cores)
        if self._kept:
            can_read = request["tool"] == "bash" or self._interpreter_settings[0]["allow_imports"]
            call.witness = Witness(self._kept, can_read)
        try:
            evidence = self._run(call, request)
        finally:
            if call.witness:
                call.witness.close()
        lost = self._interpreter is not None and not self._interpreter.alive()
        if lost:
            self._end_interpreter()
            call.note += "; " * bool(call.note) + "the Python interpreter was ended, and its globals are lost"
        self._memory.check()
        changes, data = self._snapshots.take(self._engine.send)
        self._last_step = request["step"]
        return {
            "kind": "output",
            "text": call.output.text(call.note),
            "timed_out": call.timed_out,
            "exit_status": call.exit_status,
            "interpreter_lost": lost,
            "cpu_seconds": round(max(0, self._processes.cpu_seconds() - cpu_before), 6),
            "waited": call.clock.take_free_wait(),
            "evidence": evidence,
            **changes,
        }, data

    def _run(self, call: Call, request: Message) -> Message:
        """Returns the call's execution evidence."""
        if request["tool"] == "bash":
            keep = self._interpreter.pid if self._interpreter else None
            run_bash(call, request["text"], keep, request.get("ports", []), self._snapshots)
            return call.witness.after_bash(request["text"], call.exit_status) if call.witness else {}
        self._interpreter = self._interpreter or Interpreter(self._processes, self._interpreter_settings)
        self._interpreter.run(call, request["text"], request["moves"])
        return call.witness.after_python(not self._interpreter.alive()) if call.witness else {}
