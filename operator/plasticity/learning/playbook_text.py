"""A playbook's lines, and the edits that a model's reply asks for."""

import re
from collections.abc import Sequence
from typing import NamedTuple

MAX_CHARACTERS = 4000
LINE_CHARACTERS = 400
EDITS_PER_REPLY = 3

_BULLET = r"\s*(?:[-*•]|\d{1,3}[.)])\s+"
_COMMAND = re.compile(
    rf"(?:{_BULLET})?[\s*`#]*(?:ADD[*`]*\s*\d*:|(?:EDIT|(?P<delete>DELETE))[\s*`:#\[]*(?:line )?"
    r"(?P<line>\d{1,4})\b[\]:.]*)[*`:]*(?P<text>.*)",
    re.IGNORECASE,
)
_NONE = re.compile(r"^\W*NONE\W*$", re.IGNORECASE | re.MULTILINE)


class Edit(NamedTuple):
    line: int | None
    """From 1. None adds a line."""
    text: str
    """Empty to delete the line."""


def edits_in(reply: str) -> list[Edit] | None:
    """None if the reply is no answer. A weak model may give a plain list, whose items are then added."""
    lines = reply.rpartition("</think>")[2].splitlines()
    edits = []
    for found in filter(None, map(_COMMAND.match, lines)):
        text = "" if found["delete"] else found["text"].strip(" `")
        if text or found["delete"]:
            edits.append(Edit(int(found["line"]) if found["line"] else None, text))
    if edits or _NONE.search("\n".join(lines)):
        return edits
    return [Edit(None, _bare(line)) for line in lines if re.match(rf"{_BULLET}\S", line)] or None


def edited(lines: Sequence[str], edits: Sequence[Edit]) -> list[str]:
    """Numbers are those of `lines`. An edit that repeats a line, or does not fit, is passed over."""
    kept, made = dict(enumerate(lines, 1)), 0
    for added, (line, text) in enumerate(edits, len(lines) + 1):
        known = text and _bare(text).casefold() in (_bare(each).casefold() for each in kept.values())
        if known or len(text) > LINE_CHARACTERS or not (line is None or 1 <= line <= len(lines)):
            continue
        changed = kept | {line or added: text and f"- {_bare(text)}"}
        if length(list(changed.values())) <= max(MAX_CHARACTERS, length(list(kept.values()))):
            kept, made = changed, made + 1
        if made == EDITS_PER_REPLY:
            break
    return list(filter(None, kept.values()))


def length(lines: Sequence[str]) -> int:
    return sum(len(line) + 1 for line in lines if line)


def numbered(lines: Sequence[str]) -> str:
    return "\n".join(f"{number}. {_bare(line)}" for number, line in enumerate(lines, 1))


def _bare(line: str) -> str:
    return re.sub(f"^{_BULLET}", "", line).strip()
