"""A store in a folder: each key is a file, and its version is the hash of its bytes.

Every write goes to a hidden file first. A new key is then hard-linked into place, which fails if the key
exists and so needs no lock. Replacing and deleting hold a file lock, which dies with its process.
"""

import errno
import fcntl
import hashlib
import os
import secrets
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from plasticity.errors import BadInput
from plasticity.store.interface import Conflict, Stored, StoreUnavailable

_LASTING_FAULTS = {
    errno.EACCES,
    errno.EEXIST,
    errno.EISDIR,
    errno.ELOOP,
    errno.ENAMETOOLONG,
    errno.ENOENT,
    errno.ENOTDIR,
    errno.EOPNOTSUPP,
    errno.EPERM,
    errno.EROFS,
}


class FolderStore:
    def __init__(self, location: str) -> None:
        self.location = location
        self._root = os.path.abspath(os.path.expanduser(location))
        with self._explaining_faults(), suppress(FileNotFoundError):
            os.stat(self._root + "/")  # The slash makes anything but a folder an error.

    def get(self, key: str) -> Stored | None:
        with self._explaining_faults():
            return _read(self._path(key))

    def put(self, key: str, data: bytes, *, expected: str | None) -> str:
        path = self._path(key)
        with self._explaining_faults():
            if expected is not None and not os.path.exists(path):
                raise Conflict(key)
            with _staged(os.path.dirname(path), data) as staged:
                written = _create(staged, path) if expected is None else self._replace(staged, path, expected)
            if not written and ((found := _read(path)) is None or found.data != data):
                raise Conflict(key)
            # Also for a repeated write, whose first try may have died before this line.
            _sync(os.path.dirname(path))
        return _version(data)

    def keys(self, prefix: str, after: str = "") -> list[str]:
        folder = self._path(prefix.removesuffix("/")) if prefix else self._root
        with self._explaining_faults():
            return sorted(key for key in _walk(folder, prefix) if key > after)

    def folders(self) -> list[str]:
        with self._explaining_faults():
            return sorted(entry.name for entry in _entries(self._root) if any(_walk(entry.path, "")))

    def delete(self, keys: Iterable[str]) -> None:
        paths = [path for path in map(self._path, keys) if os.path.isfile(path)]
        if not paths:
            return
        with self._explaining_faults(), self._locked():
            for path in paths:
                with suppress(FileNotFoundError):
                    os.unlink(path)
            for folder in {os.path.dirname(path) for path in paths}:
                _sync(folder)
                with suppress(OSError):  # Stops at the first folder that still holds something.
                    while folder != self._root:
                        os.rmdir(folder)
                        folder = os.path.dirname(folder)

    def _path(self, key: str) -> str:
        if "\0" in key or any(not part or part.startswith(".") for part in key.split("/")):
            raise BadInput("InvalidName", f"{key!r} cannot name anything in the store {self.location}.")
        return os.path.join(self._root, key)

    def _replace(self, staged: str, path: str, expected: str) -> bool:
        with self._locked():
            found = _read(path)
            if found is None or found.version != expected:
                return False
            os.replace(staged, path)
            return True

    @contextmanager
    def _locked(self) -> Iterator[None]:
        # Opened afresh each time, so that it excludes threads too, and for writing, as NFS demands.
        with open(os.path.join(self._root, ".lock"), "ab", buffering=0) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                yield
            finally:
                fcntl.flock(lock, fcntl.LOCK_UN)  # A forked child would keep it past the close.

    @contextmanager
    def _explaining_faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if error.errno not in _LASTING_FAULTS:
                raise StoreUnavailable(f"The store {self.location}: {error.strerror}.") from error
            raise BadInput(
                "InvalidStore",
                f"Cannot use {self.location} as the store: {error.strerror}. "
                "Name a folder that you may read and write, on a file system with hard links.",
            ) from error


def _version(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _read(path: str) -> Stored | None:
    try:
        with open(path, "rb", buffering=0) as file:
            data = file.read()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return None
    return Stored(data, _version(data))


def _create(staged: str, path: str) -> bool:
    try:
        os.link(staged, path)
    except FileExistsError:
        return False
    return True


@contextmanager
def _staged(folder: str, data: bytes) -> Iterator[str]:
    """A hidden, durable copy of `data` in `folder`."""
    path = f"{folder}/.{secrets.token_hex(12)}.tmp"
    try:
        # Not a file object: its three more system calls would each take the interpreter from the event loop.
        descriptor, rest = _open_new(path), memoryview(data)
        try:
            while rest:
                rest = rest[os.write(descriptor, rest) :]
            _flush(descriptor)
        finally:
            os.close(descriptor)
        yield path
    finally:
        with suppress(OSError):
            os.unlink(path)


def _open_new(path: str) -> int:
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    for _ in range(100):  # A delete removes empty folders, and so may remove one that was just made.
        try:
            return os.open(path, flags, 0o666)
        except FileNotFoundError:
            with suppress(FileNotFoundError):
                _make_folder(os.path.dirname(path))
    return os.open(path, flags, 0o666)


def _make_folder(folder: str) -> None:
    parent = os.path.dirname(folder)
    if not os.path.isdir(parent):
        _make_folder(parent)
    with suppress(FileExistsError):
        os.mkdir(folder)
    _sync(parent)


def _flush(descriptor: int) -> None:
    if sys.platform == "darwin":  # Its fsync stops at the drive's cache.
        with suppress(OSError):  # A network share has nothing stronger.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def _sync(folder: str) -> None:
    with suppress(FileNotFoundError):  # Deleted in the meantime, with all that it held.
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            _flush(descriptor)
        finally:
            os.close(descriptor)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            # The root of a volume holds a lost+found that only root may open.
            return [entry for entry in entries if entry.name[0] != "." and entry.name != "lost+found"]
    except (FileNotFoundError, NotADirectoryError):
        return []


def _walk(folder: str, prefix: str) -> Iterator[str]:
    for entry in _entries(folder):
        if entry.is_dir():
            yield from _walk(entry.path, f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name
