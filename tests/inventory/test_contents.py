import hashlib
import io
import subprocess
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.files import File
from plasticity.inventory.contents import digest, pack, unpack
from plasticity.inventory.difference import unified_diff
from tests.inventory.samples import write

paths = st.sampled_from(["a", "ab", "b/c", "é ü/棋.md", "/".join(["long" * 25] * 5)])
inventories = st.dictionaries(paths, st.builds(File, st.binary(max_size=3), st.booleans()))


def test_the_digest_is_as_documented():
    files = {"b": File(b"two", executable=True), "a": File(b"1")}
    assert digest(files) == hashlib.sha256(b"644 1 a\x001755 3 b\x00two").hexdigest()


@settings(derandomize=True, deadline=None, database=None)
@given(inventories, inventories)
def test_archive_digest_and_diff_follow_the_contents_alone(files, other):
    assert unpack(pack(files)) == files
    assert pack(dict(reversed(files.items()))) == pack(files)
    assert (digest(files) == digest(other)) == (files == other) == (unified_diff(files, other) == "")


@pytest.mark.parametrize(
    "members",
    [
        [("../out", tarfile.REGTYPE)],
        [("/out", tarfile.REGTYPE)],
        [("a", tarfile.SYMTYPE)],
        [("a", tarfile.LNKTYPE)],
        [("a", tarfile.FIFOTYPE)],
        [("a", tarfile.REGTYPE), ("a", tarfile.REGTYPE)],
        [("a", tarfile.REGTYPE), ("a/b", tarfile.REGTYPE)],
    ],
)
def test_an_unsafe_archive_is_refused(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, kind in members:
            member = tarfile.TarInfo(name)
            member.type = kind
            archive.addfile(member)
    with pytest.raises(ValueError, match="damaged"):
        unpack(buffer.getvalue())


@pytest.mark.parametrize("length", [0, 100, 1000])
def test_a_truncated_archive_is_refused(length):
    with pytest.raises(ValueError, match="damaged"):
        unpack(pack({"a": File(bytes(2000))})[:length])


def test_git_applies_the_diff(tmp_path):
    before = {"edit": File(b"a\n\x0cb\r\nc"), "gone": File(b"x\n"), "mode": File(b"x"), "long": File(b"1\n")}
    after = {
        "edit": File(b"a\n\x0cB\r\nc\nd"),
        "mode": File(b"x", executable=True),
        "new/empty": File(b""),
        "long": File(b"2\n" * 10_001),
    }
    write(tmp_path, before)
    subprocess.run(["git", "apply"], input=unified_diff(before, after).encode(), cwd=tmp_path, check=True)
    found = {
        str(path.relative_to(tmp_path)): File(path.read_bytes(), bool(path.stat().st_mode & 0o100))
        for path in tmp_path.rglob("*")
        if path.is_file()
    }
    assert found == after


def test_binary_files_are_only_named():
    assert unified_diff({}, {"book": File(b"\xff")}).endswith("Binary files /dev/null and b/book differ\n")
