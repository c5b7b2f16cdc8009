"""The duties of PID 1: starting, reaping and ending every other process in the sandbox."""

import os
import resource
import time

from .bare import signal

ENVIRONMENT = {
    "PATH": "/usr/bin",
    "HOME": "/tmp",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "PYTHONHASHSEED": "0",
    "PYTHONDONTWRITEBYTECODE": "1",
}
MAY_BE_IGNORED = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGPIPE, signal.SIGXFSZ)


def others() -> list[int]:
    return [int(name) for name in os.listdir("/proc") if name.isdigit() and name != "1"]


def thread_folders() -> list[str]:
    folders = []
    for pid in others():
        try:
            folders += [f"/proc/{pid}/task/{thread}" for thread in os.listdir(f"/proc/{pid}/task")]
        except OSError:
            continue
    return folders


def read_kernel_file(path: str) -> bytes:
    """Empty if it is missing, as when its process has gone."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return os.read(descriptor, 4096)
        finally:
            os.close(descriptor)
    except OSError:
        return b""


def status_fields(pid: int) -> list[bytes]:
    """Those of proc_pid_stat(5) from the state on, or none if the process has gone."""
    return read_kernel_file(f"/proc/{pid}/stat").rpartition(b")")[2].split()


def send_signal(pid: int, number: int) -> bool:
    """False if there is no such process."""
    try:
        os.kill(pid, number)
    except ProcessLookupError:
        return False
    return True


def cpu_seconds_of(pid: int) -> float:
    try:
        return time.clock_gettime(~pid << 3 | 2)  # what clock_getcpuclockid(3) returns
    except OSError:
        return 0


class Processes:
    def __init__(self) -> None:
        if os.getpid() != 1:
            raise SystemExit("The guest ends every process that it can see, so it runs only as PID 1.")
        self.niceness = 0
        self._statuses: dict[int, int | None] = {}
        self.child_ended, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        # From inside its namespace, PID 1 gets only the signals that it handles.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def spawn(self, arguments: list[bytes], output: int, control: int | None = None) -> int:
        actions = [(os.POSIX_SPAWN_DUP2, output, 1), (os.POSIX_SPAWN_DUP2, output, 2)]
        if control is not None:
            actions.append((os.POSIX_SPAWN_DUP2, control, 3))
        pid = os.posix_spawn(
            arguments[0], arguments, ENVIRONMENT, file_actions=actions, setpgroup=0, setsigdef=MAY_BE_IGNORED
        )
        self._statuses[pid] = None
        if self.niceness:
            try:
                os.setpriority(os.PRIO_PGRP, pid, self.niceness)
            except OSError:  # It has already left its group, or lowered its own priority.
                return pid
        return pid

    def reap(self) -> None:
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if self._statuses.get(ended[0], 0) is None:
                    self._statuses[ended[0]] = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return

    def status(self, pid: int) -> int | None:
        """None while it runs; negative for a signal."""
        return self._statuses[pid]

    def forget(self, pid: int) -> None:
        del self._statuses[pid]

    def settle(self, keep: int | None) -> None:
        """Ends every process but `keep`, which is left stopped: nothing runs between calls."""
        # One signal to all at once, so that a fork bomb cannot outrun the loop.
        while send_signal(-1, signal.SIGKILL if keep is None else signal.SIGSTOP):
            strays = [pid for pid in others() if pid != keep]
            for pid in strays:
                send_signal(pid, signal.SIGKILL)
            finished = all(is_zombie(pid) for pid in strays)
            self.reap()
            if finished:
                break
            time.sleep(0.0005)
        if keep is not None and self.status(keep) is None:
            # Signals take a moment: it may still be running, or be dying of one that the agent sent.
            send_signal(keep, signal.SIGSTOP)
            os.waitid(os.P_PID, keep, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            self.reap()

    def cpu_seconds(self) -> float:
        """All that the agent's processes have used, read after `settle`."""
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        living = sum(cpu_seconds_of(pid) for pid, status in self._statuses.items() if status is None)
        return usage.ru_utime + usage.ru_stime + living


def is_zombie(pid: int) -> bool:
    fields = status_fields(pid)
    return not fields or (fields[0] == b"Z" and fields[17] == b"1")  # state, and threads left
