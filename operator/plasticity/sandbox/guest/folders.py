"""Walks, reads and writes the sandbox's folders. No link is ever followed."""

from __future__ import annotations

import os
import stat

from .limits import PATH_BYTES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from io import BufferedReader

    from .wire import Frame, Message

MAX_FOLDERS = 10_000
FILE_CLOCK = 5  # CLOCK_REALTIME_COARSE
_ZEROS = bytes(4096)


class Unsafe(Exception):
    def __init__(self, path: str, problem: str) -> None:
        super().__init__(f"{path[:300].encode(errors='replace').decode()} {problem}")


def can_travel(name: str) -> bool:
    try:
        return len(name.encode()) <= PATH_BYTES
    except UnicodeEncodeError:
        return False


def walk(root: str) -> Iterator[tuple[str, os.stat_result | None]]:
    """All that lies below `root`. None stands for what cannot be read or named."""
    pending = [root]
    while pending:
        folder = pending.pop()
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    try:
                        status = entry.stat(follow_symlinks=False) if can_travel(entry.path) else None
                    except FileNotFoundError:  # A program that is still running has removed it.
                        continue
                    yield entry.path, status
                    if status and stat.S_ISDIR(status.st_mode):
                        pending.append(entry.path)
        except OSError:
            yield folder, None


def open_file(path: str) -> BufferedReader:
    return open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")


def read_file(path: str, size: int, start: int = 0) -> bytes:
    with open_file(path) as file:
        file.seek(start)
        return file.read(size)


def is_executable(mode: int) -> bool:
    return bool(mode & stat.S_IXUSR)


def read_folder(root: str, max_files: int, max_bytes: int) -> Frame:
    if os.path.realpath(root) != root or not os.path.isdir(root):
        raise Unsafe(root, "is missing, or is not a plain folder")
    contents: list[bytes] = []
    files, size, folders = [], 0, 0
    for path, status in walk(root):
        if status is None:
            raise Unsafe(path, f"cannot be read, or its path is not UTF-8 of at most {PATH_BYTES} bytes")
        if stat.S_ISDIR(status.st_mode):
            if (folders := folders + 1) > MAX_FOLDERS:
                raise Unsafe(root, f"holds more than {MAX_FOLDERS:,} folders")
            continue
        if not stat.S_ISREG(status.st_mode):
            raise Unsafe(path, "is a link" if stat.S_ISLNK(status.st_mode) else "is not a regular file")
        if len(contents) == max_files:
            raise Unsafe(root, f"holds more than {max_files:,} files")
        if (size := size + status.st_size) > max_bytes:
            raise Unsafe(path, f"takes {root} past its limit of {max_bytes:,} bytes")
        try:
            contents.append(read_file(path, status.st_size))
        except OSError:
            raise Unsafe(path, "cannot be read") from None
        files.append((path[len(root) + 1 :], len(contents[-1]), is_executable(status.st_mode)))
    return {"files": files}, b"".join(contents)


def write(request: Message, data: bytes) -> None:
    """Applies one batch of changes. A large file comes in pieces, and any offset but 0 appends."""
    for path in request.get("removed", ()):
        _remove(path)
    for path in request.get("folders", ()):
        _make_folder(path)
    for path, target in request.get("links", {}).items():
        _make_way(path)
        os.symlink(target, path)
    rest = memoryview(data)
    for path, offset, size, executable in request.get("pieces", ()):
        if offset == 0:
            _make_way(path)
        _append(path, bytes(rest[:size]))
        if offset == 0:
            os.chmod(path, 0o755 if executable else 0o644)
        rest = rest[size:]


def _append(path: str, data: bytes) -> None:
    """Pages of zeros become holes, so that a sparse file takes no more room than it did."""
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o644), "wb") as file:
        file.seek(0, os.SEEK_END)
        for start in range(0, len(data), len(_ZEROS)):
            if (page := data[start : start + len(_ZEROS)]) == _ZEROS:
                file.seek(len(page), os.SEEK_CUR)
            else:
                file.write(page)
        file.truncate()


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _remove(path: str) -> None:
    if _is_folder(path):
        for below, _ in sorted(walk(path), key=lambda entry: entry[0], reverse=True):
            (os.rmdir if _is_folder(below) else os.unlink)(below)
        if not os.path.ismount(path):
            os.rmdir(path)
    elif os.path.lexists(path):
        os.unlink(path)


def _make_folder(path: str) -> None:
    missing = []
    while not _is_folder(path):
        missing.append(path)
        path = os.path.dirname(path)
    for folder in reversed(missing):
        _remove(folder)
        os.mkdir(folder)


def _make_way(path: str) -> None:
    _make_folder(os.path.dirname(path))
    _remove(path)
