"""Names for temporary folders and cgroups that tell whether the runner that made them still lives."""

import os
import re
import secrets
from collections.abc import Iterator
from pathlib import Path

_NAME = re.compile(r"plasticity-(\d+)-(\d+)-(\d+)-[0-9a-f]{12}")


def _pid_namespace() -> int:
    return os.stat("/proc/self/ns/pid").st_ino


def _start_tick(pid: int) -> int | None:
    """Tells a process from a later one with its id. It counts from boot, so no clock change moves it."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    return None if fields[0] == b"Z" else int(fields[19])


def new_name() -> str:
    return f"plasticity-{_pid_namespace()}-{os.getpid()}-{_start_tick(os.getpid())}-{secrets.token_hex(6)}"


def abandoned(parent: Path) -> Iterator[Path]:
    """This user's folders in `parent` whose runner has died."""
    for path in parent.glob("plasticity-*"):
        if not (match := _NAME.fullmatch(path.name)):
            continue
        namespace, pid, started = map(int, match.groups())
        try:
            ours = namespace == _pid_namespace() and path.lstat().st_uid == os.geteuid()
        except FileNotFoundError:
            continue
        if ours and _start_tick(pid) != started:
            yield path
