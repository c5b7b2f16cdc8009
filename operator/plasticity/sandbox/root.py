"""Assembles a sandbox's root folder from this system and this Python.

It needs only the standard library, so an image is built with `python root.py FOLDER`.
"""

import hashlib
import importlib.util
import marshal
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import warnings
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

USER_ID = 10_000

PROGRAMS = ("bash", "grep", "sed", "find", "xargs", "awk", "diff", "cmp")
COREUTILS = """
    [ b2sum base32 base64 basename cat chmod cksum comm cp csplit cut date dd df dirname du echo env expand
    expr factor false fmt fold head id install join link ln ls md5sum mkdir mkfifo mktemp mv nice nl nohup
    nproc numfmt od paste pr printenv printf pwd readlink realpath rm rmdir seq sha1sum sha256sum sha512sum
    shuf sleep sort split stat sum sync tac tail tee test timeout touch tr true truncate tsort tty uname
    unexpand uniq unlink wc whoami yes
"""

_SYSTEM_PATH = "/usr/bin:/bin:/usr/local/bin:/usr/sbin:/sbin"
_VERSION = f"python{sys.version_info.major}.{sys.version_info.minor}"
_LEFT_OUT = re.compile(
    r"(site|dist)-packages|__pycache__|tests?|config-.*|idlelib|_?tkinter.*|turtle.*|ensurepip|venv|lib2to3"
    r"|distutils|pydoc_data|sitecustomize\.py|_test.*|_ctypes_test.*|_?xx.*|__phello__"
)
_GUEST = Path(__file__).with_name("guest")
_FOLDERS = ("dev", "proc", "sys", "tmp", "session", "workspace/inventory", "run/handover", "opt/agents")
_GLIBC_STUBS = ("libdl.so.2", "libpthread.so.0", "librt.so.1")
"""Claude Code links against these, which nothing else here may."""
_LINKS = {
    "program": "tmp/.unsaved/program",
    "bin": "usr/bin",
    "lib": "usr/lib",
    "lib64": "usr/lib",
    "usr/lib64": "lib",
    "usr/bin/sh": "bash",
    "usr/bin/python": "python3",
}
_TEXTS = {
    "etc/passwd": f"agent:x:{USER_ID}:{USER_ID}::/tmp:/usr/bin/bash\n",
    "etc/group": f"agent:x:{USER_ID}:\n",
    "etc/hosts": "127.0.0.1 localhost sandbox\n",
    "opt/guest/start": (
        "#!/usr/bin/python3 -PS\nimport sys\nsys.path.append('/opt')\nfrom guest.main import main\nmain()\n"
    ),
}
_UNCHECKED_BYTECODE = importlib.util.MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)


class MissingPart(Exception):
    """This system lacks something that a sandbox must hold."""


def _files_below(folder: str | Path, destination: str) -> Iterator[tuple[str, str]]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if _LEFT_OUT.fullmatch(entry.name):
            continue
        if entry.is_dir():
            yield from _files_below(entry.path, f"{destination}/{entry.name}")
        elif entry.is_file():
            yield f"{destination}/{entry.name}", entry.path


def _program(name: str) -> str:
    if not (program := shutil.which(name, path=_SYSTEM_PATH)):
        raise MissingPart(f"`{name}` is not in {_SYSTEM_PATH}.")
    return program


def sources() -> dict[str, str]:
    """This system's files by their path in the root, apart from shared libraries."""
    found = {}
    for name in (*PROGRAMS, *COREUTILS.split()):
        found[f"usr/bin/{name}"] = _program(name)
    found["usr/bin/python3"] = os.path.realpath(sys.executable)
    if not Path(found["usr/bin/python3"]).is_relative_to(os.path.realpath(sys.base_prefix)):
        found["usr/bin/python3"] = f"{sys.base_prefix}/bin/{_VERSION}"  # A virtual environment's copy.
    found.update(_files_below(sysconfig.get_path("stdlib"), f"usr/lib/{_VERSION}"))
    found.update(_files_below(_GUEST, "opt/guest"))
    found[f"usr/lib/{_VERSION}/sitecustomize.py"] = found["opt/guest/startup.py"]
    return found


def fingerprint() -> str:
    """Changes with the guest's text, with any file that is copied, and when a library is installed."""
    digest = hashlib.sha256(Path(__file__).read_bytes())
    for destination, source in {**sources(), "libraries": "/etc/ld.so.cache"}.items():
        if destination.startswith("opt/"):
            digest.update(destination.encode() + Path(source).read_bytes())
        elif os.path.exists(source):
            status = os.stat(source)
            digest.update(repr((destination, source, status.st_size, status.st_mtime_ns)).encode())
    return digest.hexdigest()[:20]


def _libraries(binaries: list[str]) -> dict[str, str]:
    """All go in one folder that the loader searches by default, so no path of this machine is needed."""
    listing = subprocess.run(["ldd", *binaries], capture_output=True, text=True, check=False).stdout
    paths = re.findall(r"^\t(?:\S+ => )?(/.*) \(0x", listing, re.MULTILINE)
    stubs = [
        Path(path).with_name(stub)
        for path in set(paths)
        if path.endswith("/libc.so.6")
        for stub in _GLIBC_STUBS
    ]
    paths += [str(stub) for stub in stubs if stub.exists()]
    return {f"usr/lib/{os.path.basename(path)}": path for path in paths}


def _bytecode(source: str, path_inside: str) -> bytes:
    """Never checked against its source, since an image does not keep modification times."""
    status = os.stat(source)
    stamp = b"".join(
        (n & 0xFFFFFFFF).to_bytes(4, "little") for n in (0, int(status.st_mtime), status.st_size)
    )
    cached = Path(importlib.util.cache_from_source(source, optimization=""))
    if path_inside.startswith("/usr/") and os.access(cached, os.R_OK):
        content = cached.read_bytes()
        if content.startswith(importlib.util.MAGIC_NUMBER + stamp):
            return _UNCHECKED_BYTECODE + content[16:]
    with warnings.catch_warnings(action="ignore"):
        code = compile(Path(source).read_bytes(), path_inside, "exec", dont_inherit=True, optimize=0)
    return _UNCHECKED_BYTECODE + marshal.dumps(code)


def _place(path: Path, content: bytes, executable: bool) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    path.chmod(0o755 if executable else 0o644)


def _index(root: Path) -> None:
    """Without these indexes, every program would begin with a hundred searches for libraries and locales."""
    commands: list[list[object]] = [[_program("ldconfig"), "-X", "-i", "-r", root]]
    for locale in Path("/usr/lib/locale").glob("C.[uU][tT][fF]*8"):
        commands.append([_program("localedef"), f"--prefix={root}", "--replace", "--add-to-archive", locale])
    for command in commands:
        done = subprocess.run(
            list(map(str, command)), capture_output=True, text=True, check=False, umask=0o022
        )
        if done.returncode:
            raise MissingPart(f"`{command[0]}` failed: {done.stderr.strip()}")


def build(root: Path) -> None:
    files = sources()
    binaries = [
        source for path, source in files.items() if fnmatch(path, "usr/bin/*") or path.endswith(".so")
    ]
    libraries = _libraries(binaries)
    first_copy: dict[tuple[int, int], Path] = {}
    for path, source in (files | libraries).items():
        status = os.stat(source)
        if path.startswith("usr/bin/") and (status.st_dev, status.st_ino) in first_copy:
            os.link(first_copy[status.st_dev, status.st_ino], root / path)  # Coreutils may be one program.
            continue
        first_copy[status.st_dev, status.st_ino] = root / path
        _place(root / path, Path(source).read_bytes(), path.startswith("usr/bin/") or path in libraries)
        if path.endswith(".py"):
            name = f"{Path(path).stem}.{sys.implementation.cache_tag}.pyc"
            _place((root / path).with_name("__pycache__") / name, _bytecode(source, f"/{path}"), False)
    for path, text in _TEXTS.items():
        _place(root / path, text.encode(), text.startswith("#!"))
    for folder in (*_FOLDERS, "usr/lib/locale", f"usr/lib/{_VERSION}/lib-dynload"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    for folder, _, _ in os.walk(root):
        os.chmod(folder, 0o755)
    for path, target in _LINKS.items():
        (root / path).symlink_to(target)
    _index(root)


if __name__ == "__main__":
    if len(sys.argv) != 2 or (os.path.exists(sys.argv[1]) and os.listdir(sys.argv[1])):
        sys.exit("usage: python root.py FOLDER, which must be new or empty")
    try:
        build(Path(sys.argv[1]))
    except MissingPart as missing:
        sys.exit(str(missing))
