"""Tells a script that Bash, awk or sed ran from one that was only shown. To the kernel, both were read."""

from __future__ import annotations

import os

from .folders import read_file
from .limits import INVENTORY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

_SEPARATORS = str.maketrans(dict.fromkeys(";&|()`", "\n") | dict.fromkeys("\"'", "") | {"<": " ", ">": " > "})
_BEFORE_A_PROGRAM = frozenset(
    ("sh", "bash", "python", "python3", "env", "exec", "time", "timeout", "nice", "nohup", "xargs", "command")
) | frozenset(("if", "then", "elif", "else", "while", "until", "do", "{", "!", "sudo"))
_IMPORT = r"(?:\bimport|\bfrom|\s-m)[ \t]+([\w.]+(?:[ \t]*,[ \t]*[\w.]+)*)"
_SCRIPT_BYTES = 1 << 16


def _programs(text: str) -> Iterator[str]:
    """The last part of each name that stands where a program does."""
    for command in text.replace("uv run ", "env ").translate(_SEPARATORS).splitlines():
        words = iter(command.split())
        for word in words:
            name = os.path.basename(word)
            name = "python3" if name.startswith("python3.") else name
            if name in ("awk", "sed") and "-f" in words:
                yield os.path.basename(next(words, ""))
            elif name in _BEFORE_A_PROGRAM or "=" in word or word[0] == "-" or word.rstrip("smh").isdigit():
                continue
            else:
                yield name
            break


def _modules(text: str, imported: set[str] | None) -> set[str]:
    """Earlier commands count, since one may write a program that a later one runs."""
    if imported is None:
        return set()
    import re

    imported.update(f"{name}.py" for names in re.findall(_IMPORT, text) for name in re.findall(r"\w+", names))
    return imported


def scripts_run(command: str, read: Iterable[str], imported: set[str] | None = None) -> Iterator[str]:
    """Of the files that were read, those that the command starts, or that such a script does.

    Where Python logs nothing itself, `imported` gathers the modules that these name, and they count too.
    """
    by_name: dict[str, list[str]] = {}
    for path in read:
        by_name.setdefault(os.path.basename(path), []).append(path)
    texts = [command]
    while texts:
        text = texts.pop()
        for name in (*_programs(text), *_modules(text, imported)):
            for path in by_name.pop(name, ()):
                yield path
                texts.append(read_file(f"{INVENTORY}/{path}", _SCRIPT_BYTES).decode(errors="replace"))
