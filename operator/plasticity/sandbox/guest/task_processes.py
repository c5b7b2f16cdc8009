"""Starts programs in a task's own image, as one of its users."""

from __future__ import annotations

import os
import resource
from _thread import start_new_thread
from contextlib import suppress

from .bare import signal
from .folders import Unsafe, read_file
from .processes import MAY_BE_IGNORED, Processes, is_zombie, others

_TABLE_BYTES = 1 << 20
_TCP, _UDP = (b"0A", 9), (b"07", 9)
_LISTENING = {"tcp": _TCP, "tcp6": _TCP, "udp": _UDP, "udp6": _UDP, "unix": (b"00010000", 6)}
"""By the table in /proc/net: what the fourth column says of such a socket, and the column of its inode."""


def _table(path: str) -> list[list[str]]:
    """Read by hand, since the C library would load the image's modules into the guest."""
    try:
        text = read_file(os.path.realpath(path), _TABLE_BYTES) or b""
    except OSError:
        return []
    rows = (line.split(":") for line in text.decode(errors="replace").splitlines())
    return [row for row in rows if len(row) >= 4 and row[2].isdigit()]


class Account:
    """From `name` or `name:group`, each of which may be a number, as Docker takes them."""

    def __init__(self, user: str) -> None:
        name, _, group = (user or "0").partition(":")
        groups = _table("/etc/group")
        row = next((row for row in _table("/etc/passwd") if name in (row[0], row[2]) and len(row) > 5), None)
        group = next((each[2] for each in groups if each[0] == group), group) or (row[3] if row else "0")
        number = row[2] if row else "0" if name == "root" else name
        if not (number.isdigit() and group.isdigit()):
            raise Unsafe(user, "is no user of the image")
        self.user, self.group, self.home = int(number), int(group), row[5] if row else "/"
        self.groups = [self.group, *(int(each[2]) for each in groups if row and row[0] in each[3].split(","))]


class TaskProcesses(Processes):
    def __init__(self) -> None:
        super().__init__()
        self.account, self.folder = Account("0"), "/"
        self.environment: dict[str, str] = {}
        self.may_write = True

    def spawn(self, arguments: list[bytes], output: int, control: int | None = None) -> int:
        os.fchown(output, self.account.user, self.account.group)  # Or it could not open /dev/stdout.
        if pid := os.fork():
            self._statuses[pid] = None
            return pid
        try:
            self._become_program(arguments, output)
        except BaseException as error:
            os.write(output, f"{arguments[0].decode()} could not be started: {error}\n".encode())
        os._exit(127)

    def _become_program(self, arguments: list[bytes], output: int) -> None:
        os.setsid()
        os.dup2(output, 1)
        os.dup2(output, 2)
        for number in MAY_BE_IGNORED:
            signal.signal(number, signal.SIG_DFL)
        if not self.may_write:
            resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
        if not os.getuid():  # A guest that is not root can only stay who it is.
            with open("/proc/self/oom_score_adj", "w") as score:
                score.write("1000")  # Out of memory, the kernel ends one of these and not the guest.
            os.setgroups(self.account.groups)
        os.setgid(self.account.group)
        os.setuid(self.account.user)
        os.chdir(self.folder)
        os.execvpe(arguments[0], arguments, {"HOME": self.account.home, **self.environment})

    def living(self) -> list[int]:
        return [pid for pid in others() if not is_zombie(pid)]

    def any_left(self) -> bool:
        """In one step, since a process that keeps forking could slip through a listing."""
        self.reap()
        try:
            os.kill(-1, 0)
        except ProcessLookupError:
            return False
        return True


def any_listens() -> bool:
    """Apart from the guest, which does in a pod."""
    found: set[int] = set()
    for name, (state, inode) in _LISTENING.items():
        with suppress(OSError), open(f"/proc/net/{name}", "rb") as table:
            rows = map(bytes.split, table)
            found |= {int(row[inode]) for row in rows if len(row) > inode and row[3] == state}
    for descriptor in os.listdir("/proc/self/fd"):
        with suppress(OSError):  # That of the listing has been closed.
            found.discard(os.fstat(int(descriptor)).st_ino)
    return bool(found)


def discard(pipe: int) -> None:
    """Reads until its last writer has gone. Closing it would kill a server that logs."""

    def read_on() -> None:
        while os.read(pipe, 1 << 16):
            pass
        os.close(pipe)

    os.set_blocking(pipe, True)
    try:
        start_new_thread(read_on, ())
    except RuntimeError:  # The sandbox has no process to spare.
        os.close(pipe)
