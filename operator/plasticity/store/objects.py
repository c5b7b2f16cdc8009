"""Reads single objects, and raises `Damaged` for one that is missing or torn."""

import gzip
import hashlib
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from msgspec import DecodeError, json

from plasticity.errors import Damaged
from plasticity.store.interface import Store

T = TypeVar("T")

READERS = 16


@contextmanager
def decoding(key: str) -> Iterator[None]:
    try:
        yield
    except (DecodeError, gzip.BadGzipFile, zlib.error, EOFError, tarfile.TarError, ValueError) as error:
        raise Damaged(key, f"cannot be read ({str(error).rstrip('.')})") from error


def fetch(store: Store, key: str) -> bytes:
    if (stored := store.get(key)) is None:
        raise Damaged(key, "is missing")
    return stored.data


def unpacked(store: Store, key: str) -> bytes:
    with decoding(key):
        return gzip.decompress(fetch(store, key))


def unsealed(store: Store, key: str, digest: str) -> bytes:
    if hashlib.sha256(data := unpacked(store, key)).hexdigest() != digest:
        raise Damaged(key, "does not match its hash")
    return data


def read_object(store: Store, key: str, kind: type[T]) -> T:
    with decoding(key):
        return json.decode(unpacked(store, key), type=kind)


def overwrite(store: Store, key: str, data: bytes) -> None:
    store.put(key, data, expected=stored.version if (stored := store.get(key)) else None)
