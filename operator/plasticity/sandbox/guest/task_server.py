"""The guest in a task's own image. It stays root, takes no snapshots, and lets processes outlive a call."""

from __future__ import annotations

import os
import stat
import time
from contextlib import suppress

from . import folders
from .bare import signal
from .call import Call, output_pipe
from .disk import Disk
from .limits import INVENTORY, REWARDS
from .processes import read_kernel_file, send_signal
from .rewards import Rewards
from .server import Server
from .shell import bash_arguments, conclude, supervise
from .snapshots import Snapshots
from .task_processes import Account, TaskProcesses, any_listens, discard

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .wire import Frame, Message

_DONE: Frame = ({"kind": "done"}, b"")
_LOG_FOLDERS = ["/logs/agent", "/logs/artifacts", REWARDS]
_IDLE = [b"sh", b"-c", b"sleep infinity"]
_ENTRYPOINT_SECONDS = 10
_DISK_FULL = (
    "more than {} MB have been written to the disk, so every process was ended, and no file can grow until "
    "some are removed"
)


class _NoWatch:
    """As on any machine, a process that takes too much memory is killed, and the work goes on."""

    def check(self) -> None:
        pass


class TaskServer(Server):
    _processes: TaskProcesses

    def __init__(self) -> None:
        super().__init__(TaskProcesses())
        self._memory = _NoWatch()
        self._rewards: Rewards | None = None
        self._disk: Disk | None = None
        self._imported: set[str] = set()
        self._last_reply: Frame = _DONE

    def _on_start(self, request: Message, data: bytes) -> Frame:
        self._dismiss_sidecar()
        folders.write({"folders": _LOG_FOLDERS}, b"")
        for folder in _LOG_FOLDERS:
            os.chmod(folder, 0o777)
        with suppress(OSError), open("/etc/hosts", "a") as hosts:
            if not hosts.tell():  # An engine that sets up no network leaves it empty.
                hosts.write(f"127.0.0.1 localhost {os.uname().nodename}\n::1 localhost\n")
        self._reflects = request["role"] == "reflection"
        if self._reflects:
            os.makedirs(INVENTORY, exist_ok=True)
        self._shared_cores = request["confinement"]["shared_cores"]
        self._snapshots = Snapshots(())
        self._begin(request["name"], witnessed=not self._reflects)
        return _DONE

    def _on_write(self, request: Message, data: bytes) -> Frame:
        """An image's folders may be links, as /lib is, and must stay so."""
        try:
            folders.write({"removed": request.get("removed", ())}, b"")
            pieces = [
                (os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path)), *rest)
                for path, *rest in request["pieces"]
            ]
            folders.write({"pieces": pieces}, data)
            if self._rewards:
                self._rewards.guard([path for path, *_ in pieces])
        except OSError as error:
            raise folders.Unsafe(str(error.filename), f"cannot be written: {error.strerror}") from None
        return _DONE

    def _on_become(self, request: Message, _: bytes) -> Frame:
        processes = self._processes
        account = processes.account = Account(request["user"])
        processes.folder, processes.environment = request["folder"], request["environment"]
        with suppress(OSError):  # It is there, or else the next command says why not.
            os.makedirs(processes.folder)
            os.chown(processes.folder, account.user, account.group)
        if request["owns_folder"]:
            for path in (processes.folder, *(path for path, _ in folders.walk(processes.folder))):
                with suppress(OSError):  # A mount, which is open to all.
                    os.lchown(path, account.user, account.group)
        self._disk = self._disk or Disk(request["storage_bytes"])
        return _DONE

    def _on_company(self, request: Message, _: bytes) -> Frame:
        keep = request["keep"]
        if keep == "never" or (keep == "if-listening" and not any_listens()):
            self._processes.settle(None)
        return {"kind": "company", "alive": self._processes.any_left()}, b""

    def _on_admit_grader(self, request: Message, _: bytes) -> Frame:
        assert self._disk
        self._last_step, account = None, self._processes.account
        self._disk.start_afresh()
        for folder in (REWARDS, *request["folders"]):
            try:
                self._empty(folder)
                if (request["private"] and not os.getuid()) or folder == REWARDS:
                    os.chown(folder, account.user, account.group)
                    os.chmod(folder, 0o700 if request["private"] else 0o755)
            except OSError as error:
                raise folders.Unsafe(folder, f"cannot be emptied: {error.strerror}") from None
        if self._rewards:
            self._rewards.close()
        self._rewards = Rewards()
        return _DONE

    def _empty(self, folder: str) -> None:
        try:
            folders.write({"removed": [folder], "folders": [folder]}, b"")
        except OSError:  # A process is filling it.
            self._processes.settle(None)
            folders.write({"removed": [folder], "folders": [folder]}, b"")

    def _on_launch(self, request: Message, _: bytes) -> Frame:
        """Runs the image's entrypoint with the command that Harbor gives it, and lets it get that far."""
        reading, writing = os.pipe()
        pid = self._processes.spawn([*(word.encode() for word in request["entrypoint"]), *_IDLE], writing)
        os.close(writing)
        discard(reading)
        deadline = time.monotonic() + _ENTRYPOINT_SECONDS
        while self._processes.status(pid) is None and time.monotonic() < deadline:
            commands = (read_kernel_file(f"/proc/{each}/cmdline") for each in self._processes.living())
            if b"sleep\0infinity\0" in commands:
                break
            time.sleep(0.01)
            self._processes.reap()
        return _DONE

    def _on_rewards(self, *_: object) -> Frame:
        """Once there is one, every process is ended, so that it can change no more."""
        assert self._rewards
        if self._rewards.read():
            self._processes.settle(None)
        found = self._rewards.read()
        texts = {name: data.decode(errors="replace") for name, data in found.items()}
        return {"kind": "rewards", "texts": texts, "untouched": self._rewards.is_untouched(found)}, b""

    def _on_read_folder(self, request: Message, _: bytes) -> Frame:
        """The regular files at or below a path, named from the root. Anything else is passed over."""
        if self._reflects:  # A learning program's inventory is read as in any other sandbox.
            self._processes.settle(None)
            return super()._on_read_folder(request, _)
        root, real = request["path"], os.path.realpath(request["path"])
        found = (
            folders.walk(real)
            if os.path.isdir(real)
            else [(real, os.stat(real))]
            if os.path.isfile(real)
            else []
        )
        files: list[tuple[str, int, bool]] = []
        contents, size = [], 0
        for path, status in found:
            if status and stat.S_ISREG(status.st_mode) and not path.startswith(("/proc/", "/sys/")):
                if (size := size + status.st_size) > request["max_bytes"] or len(files) == request[
                    "max_files"
                ]:
                    limit = f"{request['max_files']:,} files or {request['max_bytes']:,} bytes"
                    raise folders.Unsafe(root, f"holds more than {limit}")
                contents.append(folders.read_file(path, status.st_size))
                name = (root + path[len(real) :]).lstrip("/")
                files.append((name, len(contents[-1]), folders.is_executable(status.st_mode)))
        return {"kind": "folder", "files": files}, b"".join(contents)

    def _on_call(self, request: Message, data: bytes) -> Frame:
        """A step is asked for again if its runner died before it had the answer."""
        if not request["step"] or request["step"] != self._last_step:
            self._last_reply = super()._on_call(request, data)
        return self._last_reply

    def _run(self, call: Call, request: Message) -> Message:
        assert self._disk
        self._processes.reap()
        self._processes.may_write, overruns = not self._disk.is_full(), self._disk.overruns
        call.restart_clock()
        reading, writing = output_pipe()
        try:
            self._run_bash(call, request, reading, writing)
        finally:
            os.close(writing)
            discard(reading)
            if call.ports:
                call.ports.close()
        if self._disk.overruns > overruns or (not self._processes.may_write and self._disk.is_full()):
            call.note += "; " * bool(call.note) + _DISK_FULL.format(self._disk.limit >> 20)
        return (
            call.witness.after_bash(request["text"], call.exit_status, self._imported) if call.witness else {}
        )

    def _run_bash(self, call: Call, request: Message, reading: int, writing: int) -> None:
        try:
            if request["ports"]:
                from .ports import Ports

                call.ports = Ports(call.engine, request["ports"])
            pid = self._processes.spawn(bash_arguments(b"bash", request["text"]), writing)
        except OSError as error:
            call.note = f"Bash could not run this command: {error}"
            return
        supervise(call, pid, reading, self._snapshots)
        if (status := self._processes.status(pid)) is None:
            send_signal(-pid, signal.SIGKILL)
        self._processes.forget(pid)
        call.read(reading)  # All that a pipe holds. A process that lives on may never stop writing.
        conclude(call, status)
