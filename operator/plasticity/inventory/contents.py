"""An inventory as a value: its identity, and the archive that a store keeps."""

import hashlib
import io
import json
import tarfile

from plasticity.files import File, Files
from plasticity.inventory.validate_tracking import (
    ARTIFACTS,
    FAILURE_MODES,
    MAX_BYTES,
    MAX_FILES,
    is_cache,
    path_errors,
)

INSTRUCTIONS = "AGENTS.md"
"""Under a method that keeps no tracking, this file is put in the actor's prompt."""

# Beyond its bytes, a file takes a header, padding, and up to three blocks for a long name.
_MAX_ARCHIVE_BYTES = MAX_BYTES + MAX_FILES * 5 * tarfile.BLOCKSIZE + 2 * tarfile.RECORDSIZE


def empty_inventory() -> Files:
    return {
        schema.path: File(
            json.dumps({"schema_version": schema.version, schema.name: []}, indent=2).encode() + b"\n"
        )
        for schema in (ARTIFACTS, FAILURE_MODES)
    }


def instructions_in(files: Files) -> str:
    return files[INSTRUCTIONS].data.decode("utf-8-sig", "replace").strip() if INSTRUCTIONS in files else ""


def without_caches(files: Files) -> Files:
    """Drops the `__pycache__` folders that Python leaves when reflection tries out a tool."""
    return {path: file for path, file in files.items() if not is_cache(path)}


def digest(files: Files) -> str:
    """Stored records and published results cite this, so its definition must never change."""
    hashed = hashlib.sha256()
    for path, file in sorted(files.items()):
        hashed.update(b"%o %d %s\0" % (file.mode, len(file.data), path.encode(errors="surrogatepass")))
        hashed.update(file.data)
    return hashed.hexdigest()


def pack(files: Files) -> bytes:
    """A tar in which nothing depends on the time, the user or the order of `files`."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.PAX_FORMAT, encoding="utf-8") as archive:
        for path, file in sorted(files.items()):
            member = tarfile.TarInfo(path)
            member.size, member.mode = len(file.data), file.mode
            archive.addfile(member, io.BytesIO(file.data))
    return buffer.getvalue()


def unpack(data: bytes) -> Files:
    """Raises `ValueError` unless it finds only regular files, with safe paths and within the limits."""
    if len(data) > _MAX_ARCHIVE_BYTES:
        raise ValueError("The inventory's archive is too large.")
    files: dict[str, File] = {}
    room = MAX_BYTES
    try:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r:", encoding="utf-8") as archive:
            for member in archive:
                if not member.isreg() or member.issparse() or member.name in files:
                    raise ValueError(f"{member.name[:120]!r} is repeated or is no regular file")
                if not 0 <= member.size <= room or len(files) == MAX_FILES:
                    raise ValueError("it passes the limit on files or bytes")
                room -= member.size
                content = data[member.offset_data : member.offset_data + member.size]
                files[member.name] = File(content, executable=bool(member.mode & 0o100))
    except (tarfile.TarError, ValueError, OverflowError, RecursionError, IndexError) as error:
        raise ValueError(f"The inventory's archive is damaged: {error}.") from error
    if fault := next(path_errors(files), None):
        raise ValueError(f"The inventory's archive is damaged: {fault}")
    return files
