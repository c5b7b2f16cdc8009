"""All that a sandbox may say, and the checks that stand between it and the engine."""

from collections.abc import Iterable
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from plasticity.files import File, FileChanges, Files
from plasticity.sandbox.guest import limits
from plasticity.sandbox.interface import NO_EVIDENCE, Evidence, Login, SandboxWrecked

Name = Annotated[str, Meta(min_length=1, max_length=limits.PATH_BYTES)]
Count = Annotated[int, Meta(ge=0, le=2**53)]
Seconds = Annotated[float, Meta(ge=0, le=1e9)]
Sentence = Annotated[str, Meta(max_length=2000)]
Listing = list[tuple[Name, Count, bool]]
"""Path, size and whether it is executable. The contents follow in the frame, in this order."""


class Message(Struct, tag_field="kind", forbid_unknown_fields=True):
    pass


class Hello(Message, tag="hello"):
    magic: Sentence
    name: Sentence | None
    last_step: int | None


class Heartbeat(Message, tag="heartbeat"):
    waited: Seconds = 0
    """For a core, since the call's last heartbeat."""


class Demand(Message, tag="demand"):
    """The call has begun to wait, or to compute again."""

    busy: bool


class Overdue(Message, tag="overdue"):
    """The call's time is up, unless the engine has been stopped for some of it."""


class Submission(Message, tag="submit"):
    id: Count
    move: Annotated[str, Meta(max_length=limits.MOVE_CHARACTERS)]


class Witnessed(Message, tag="witnessed"):
    """The evidence for the submission that follows."""

    evidence: Evidence


class Piece(Message, tag="piece"):
    """Of a connection to a service. Its bytes follow in the frame."""

    stream: Count
    port: Count | None = None
    taken: Count = 0
    end: bool = False


class Reply(Message):
    id: Count


class Done(Reply, tag="done"):
    pass


class Failed(Reply, tag="failed"):
    message: Sentence
    explained: bool


class OutOfMemory(Reply, tag="out-of-memory"):
    pass


class Unsafe(Reply, tag="unsafe"):
    message: Sentence


class Probed(Reply, tag="probed"):
    reached: bool


class Guarded(Reply, tag="guarded"):
    fenced: bool


class Folder(Reply, tag="folder"):
    files: Listing


class Described(Reply, tag="described"):
    login: Login


class RewardsFound(Reply, tag="rewards"):
    texts: dict[str, str]
    untouched: bool


class Company(Reply, tag="company"):
    alive: bool


class Output(Reply, tag="output"):
    text: Annotated[str, Meta(max_length=limits.OUTPUT_BYTES + 1000)]
    timed_out: bool
    interpreter_lost: bool
    cpu_seconds: Seconds
    complete: bool
    waited: Seconds = 0
    exit_status: Annotated[int, Meta(ge=-255, le=255)] | None = None
    evidence: Evidence = NO_EVIDENCE
    files: Listing = []
    folders: list[Name] = []
    links: dict[Name, Name] = {}
    removed: list[Name] = []
    grown: list[Name] = []
    """The files of which only the new end is sent."""


class Changes(Struct, forbid_unknown_fields=True):
    complete: bool
    files: Listing = []
    folders: list[Name] = []
    links: dict[Name, Name] = {}
    removed: list[Name] = []
    grown: list[Name] = []


class Snapshot(Message, tag="snapshot"):
    """Taken in mid-call."""

    changes: Changes


class PartOfSnapshot(Message, tag="part"):
    """It belongs to the next `Snapshot` or `Output`."""

    changes: Changes


_decoder: msgspec.json.Decoder[Message] = msgspec.json.Decoder(
    Hello
    | Heartbeat
    | Demand
    | Overdue
    | Submission
    | Witnessed
    | Piece
    | Snapshot
    | PartOfSnapshot
    | Done
    | Failed
    | OutOfMemory
    | Unsafe
    | Probed
    | Guarded
    | Folder
    | Described
    | RewardsFound
    | Company
    | Output
)


def breach(what: str) -> SandboxWrecked:
    return SandboxWrecked("sandbox-wrecked", f"The sandbox broke the rules of the wire: {what}.")


def decode(head: bytes) -> Message:
    try:
        return _decoder.decode(head)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise breach(f"it sent a malformed message ({str(error)[:200]!a})") from None


def is_plain(path: str) -> bool:
    """Whether a relative path is normalised, and so stays below where it starts."""
    return "\0" not in path and not {"", ".", ".."}.intersection(path.split("/"))


def _split(listing: Listing, data: bytes) -> dict[str, File]:
    if sum(size for _, size, _ in listing) != len(data):
        raise breach("its files do not match their stated sizes")
    files, offset = {}, 0
    for path, size, executable in listing:
        files[path] = File(data[offset : offset + size], executable)
        offset += size
    if len(files) != len(listing):
        raise breach("it listed a file twice")
    return files


def _check_nothing_below(leaves: Iterable[str], paths: Iterable[str]) -> None:
    """A path below a file or a link could not be written, or would be written somewhere else."""
    forbidden, checked = set(leaves), {""}
    for path in paths:
        while (path := path.rpartition("/")[0]) not in checked:
            if path in forbidden:
                raise breach(f"it listed something below the file {path!r}")
            checked.add(path)


def checked_folder(reply: Folder, data: bytes, max_files: int, max_bytes: int) -> dict[str, File]:
    if len(reply.files) > max_files or len(data) > max_bytes:
        raise breach("it sent a folder past the limit")
    files = _split(reply.files, data)
    if not all(map(is_plain, files)):
        raise breach("it sent a path that leaves its folder")
    _check_nothing_below(files, files)
    return dict(sorted(files.items()))


def checked_evidence(evidence: Evidence, inventory: Files) -> Evidence:
    if max(len(evidence.reads), len(evidence.runs)) > limits.EVIDENCE_ENTRIES or any(
        len(run.function) > limits.FUNCTION_CHARACTERS for run in evidence.runs
    ):
        raise breach("it sent evidence past the limit")
    if not all(path in inventory for path in (*evidence.reads, *(run.path for run in evidence.runs))):
        raise breach("it sent evidence of a file that is not in its inventory")
    return evidence


def entry_count(reply: Output | Changes) -> int:
    return len(reply.files) + len(reply.folders) + len(reply.links) + len(reply.removed)


def checked_changes(reply: Output | Changes, data: bytes, roots: tuple[str, ...]) -> FileChanges:
    if entry_count(reply) > limits.PART_ENTRIES:
        raise breach("it sent a snapshot past the limit")
    written = _split(reply.files, data)
    present = [*written, *reply.folders, *reply.links]
    prefixes = tuple(f"{root}/" for root in roots)
    if not all(path.startswith(prefixes) and is_plain(path[1:]) for path in (*present, *reply.removed)):
        raise breach("it sent a path outside its writable folders")
    if len(set(present)) != len(present) or any("\0" in target for target in reply.links.values()):
        raise breach("it sent a snapshot that no folder could hold")
    _check_nothing_below([*written, *reply.links], present)
    appended = {path: written.pop(path).data for path in reply.grown if path in written}
    return FileChanges(written, reply.folders, reply.links, reply.removed, reply.complete, appended)
