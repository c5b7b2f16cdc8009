"""Tasks or problems that were pushed to a store. A set never changes, since lineages rest on it."""

import hashlib
import re
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, json, msgpack

from plasticity.api.resource import NAME_PATTERN
from plasticity.errors import BadInput, Damaged
from plasticity.files import File, Files, cache_folder, write_file
from plasticity.store.interface import Conflict, Store
from plasticity.store.layout import packed
from plasticity.store.objects import decoding, unsealed


class Form(Struct, frozen=True):
    """How a set is played: as that preset, with `option` naming `entry` among its files."""

    preset: str
    option: str
    entry: str


class _Index(Struct, frozen=True):
    form: Form
    parts: list[str]


def set_folder(name: object) -> str:
    """No lineage can have this folder's name."""
    if not (isinstance(name, str) and len(name) <= 63 and re.fullmatch(NAME_PATTERN, name)):
        raise BadInput("InvalidSpec", "A set's name is up to 63 of a-z, 0-9, dots and hyphens.")
    return f"_sets/{name}/"


def put_set(store: Store, name: str, form: Form, parts: Iterable[Files]) -> None:
    """Its index comes last, so a push that breaks off leaves no set."""
    folder, digests = set_folder(name), []
    is_new = store.get(f"{folder}index.json") is None
    for files in parts:
        data = msgpack.encode(files, order="sorted")
        digests.append(digest := hashlib.sha256(data).hexdigest())
        if is_new:
            with suppress(Conflict):  # Another push left it, packed another way.
                store.put(folder + digest, packed(data), expected=None)
    try:
        store.put(f"{folder}index.json", json.encode(_Index(form, digests)), expected=None)
    except Conflict:
        raise BadInput(
            "SetExists",
            f"{store.location} has a set {name} with other files or images, and lineages may rest on it. "
            "Push this one under a new name.",
        ) from None


def unpack_set(store: Store, name: object) -> tuple[Form, Path]:
    """Its form, and its entry in this machine's cache."""
    folder = set_folder(name)
    if (stored := store.get(key := f"{folder}index.json")) is None:
        raise BadInput(
            "SetNotFound",
            f"spec.environment.options.set: {store.location} has no set {name}. "
            f"Put it there with `plasticity tasks push PATH --name {name}`.",
        )
    with decoding(key):
        index = json.decode(stored.data, type=_Index)
    if not (home := cache_folder() / "sets" / hashlib.sha256(stored.data).hexdigest()[:32]).exists():
        home.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=home.parent) as scratch:
            for digest in index.parts:
                with decoding(folder + digest):
                    files = msgpack.decode(unsealed(store, folder + digest, digest), type=dict[str, File])
                for path, file in files.items():
                    write_file(_below(Path(scratch, "set"), path, key), file)
            with suppress(OSError):  # Another run has just unpacked it.
                Path(scratch, "set").rename(home)
    return index.form, _below(home, index.form.entry, key)


def _below(root: Path, name: str, key: str) -> Path:
    """Researchers write to the store, and an engine holds keys that they may not have."""
    if "\0" in name or {"", ".."} & set(name.split("/")):
        raise Damaged(key, "names a path outside its set")
    return root / name
