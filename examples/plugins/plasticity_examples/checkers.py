"""An answer is right if a checker reads it as it reads the file's."""

import re
import unicodedata
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

ANSWER_CHARACTERS = 100
_NUMBER = re.compile(r"[-+]?(\d+/0*[1-9]\d*|(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?)", re.ASCII)


class Checker(NamedTuple):
    expects: str
    read: Callable[[str], object | None]
    """None for text that is no answer of this kind."""


def plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


CHECKERS = {
    "number": Checker(
        "an exact number, written like 42, -0.5 or 2/3",
        lambda text: Fraction(text) if _NUMBER.fullmatch(text) else None,
    ),
    "text": Checker("a short text, whose case and spacing do not count", lambda text: plain(text) or None),
}
