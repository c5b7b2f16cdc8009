"""The three ways to hold a model's answer against the file's."""

import re
import unicodedata
from fractions import Fraction
from importlib.metadata import PackageNotFoundError, version
from typing import Literal

from plasticity.errors import BadInput
from plasticity.games.interface import OpponentFailed
from plasticity.tasks.problems.final_answer import boxed, closing_words
from plasticity.tasks.problems.math_process import MathProcess

Verdict = Literal["right", "undecided", "wrong"]
ANSWER_CHARACTERS = 500

_DASH = "[\N{MINUS SIGN}\N{EN DASH}]"
_DIGITS = r"(?:[1-9]\d{0,2}(?:,\d{3})+(?!\d)|\d+)"
_NUMBER = re.compile(
    rf"(?:(?<![\w)])[-+])?(?:\d+/0*[1-9]\d*|(?:{_DIGITS}(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{{1,3}})?)", re.ASCII
)
_SPELLINGS = [
    (r"(?<=\d)(?:\\[!,])*(?=\\[dt]?frac)", " "),  # Or three and a half would become 31/2.
    (r"\\[dt]?frac\{(-?\d+)\}\{(\d+)\}", r"\1/\2 "),
    (r"\\(?:text|textbf|mathbf|mathrm)\{([^{}]*)\}", r"\1"),
    (r"\{,\}", ","),
    (_DASH, "-"),
    (r"\\?[$%€£]|\\[!,()\[\]]|\^\{?\\circ\}?|°", ""),
    (r"\\ ", " "),
]
_UNIT = re.compile(r"\\(?:text|mbox)\{[A-Za-z .]+\}$|(?<=\d) +[A-Za-z]{4}[A-Za-z ]*$")
_FORMULA = re.compile(r"(?<![\\\w])\$\$?([^$]*[^$\s\\])\$(?!\d)|\\[(\[](.+?)\\[)\]]")
_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_ALTERED = re.compile(rf"-?\d(?:\.\d+)?E\+\d\d+|\d\d?-{_MONTH}|{_MONTH}-\d\d")
"""What a spreadsheet saves for a long number, and for a fraction that it takes for a date."""
_PROSE = re.compile(r"(?<![\\{\w])[A-Za-z]{2,},? +[\w$\\]|\d +[A-Za-z]{4,}")


def plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def _respelled(text: str) -> str:
    for spelling, usual in _SPELLINGS:
        text = re.sub(spelling, usual, text)
    return text.strip()


def _number(text: str) -> Fraction | None:
    text = _respelled(_UNIT.sub("", text))
    return Fraction(text.replace(",", "")) if _NUMBER.fullmatch(text) else None


def _number_among(words: str, announced: bool) -> str:
    """After any `=`, an announced answer comes first in its line, and any other last."""
    numbers: list[str] = _NUMBER.findall(_respelled(words).rpartition("=")[2]) or [""]
    return numbers[0 if announced else -1]


class Checker:
    """As it stands, it compares texts."""

    expects = "a short text, whose case and spacing do not count"

    @classmethod
    def is_altered(cls, answer: str) -> bool:
        return False

    @classmethod
    def accepts(cls, answer: str) -> bool:
        return 0 < len(answer) <= ANSWER_CHARACTERS and answer.encode(errors="replace").decode() == answer

    def answer_in(self, reply: str) -> str:
        return boxed(reply) or self._picked(*closing_words(reply))

    def _picked(self, words: str, announced: bool) -> str:
        return words

    async def verdict(self, right: str, given: str) -> Verdict:
        texts = (
            re.sub(r"^\\text\w*\{(.*)\}$", r"\1", plain(each)).removesuffix(".") for each in (right, given)
        )
        return "right" if len(set(texts)) == 1 else "wrong"

    async def prepare(self) -> dict[str, str]:
        return {}

    async def close(self) -> None:
        pass


class _OfValues(Checker):
    @classmethod
    def is_altered(cls, answer: str) -> bool:
        return bool(_ALTERED.fullmatch(answer))


class NumberChecker(_OfValues):
    expects = "one exact number, such as 42, -0.5 or 2/3"

    @classmethod
    def accepts(cls, answer: str) -> bool:
        return super().accepts(answer) and _number(answer) is not None

    def _picked(self, words: str, announced: bool) -> str:
        return _number_among(words, announced)

    async def verdict(self, right: str, given: str) -> Verdict:
        return "right" if _number(right) == _number(given) else "wrong"


class MathChecker(_OfValues):
    expects = "a number or an exact expression, in LaTeX"

    def __init__(self) -> None:
        self._process = MathProcess()

    def _picked(self, words: str, announced: bool) -> str:
        if formulas := ["".join(groups) for groups in _FORMULA.findall(words)]:
            return ", ".join(formulas) if announced else formulas[-1]
        return _number_among(words, announced) if _PROSE.search(words) else words

    async def verdict(self, right: str, given: str) -> Verdict:
        """What is plainly the same needs no algebra."""
        value = _number(right)
        if right.split() == given.split() or (value is not None and value == _number(given)):
            return "right"
        equal = await self._process.equal(re.sub(_DASH, "-", right), re.sub(_DASH, "-", given))
        return "undecided" if equal is None else "right" if equal else "wrong"

    async def prepare(self) -> dict[str, str]:
        try:
            versions = {name: version(name) for name in ("math-verify", "latex2sympy2-extended", "sympy")}
            if not await self._process.equal(r"\frac{x}{2}", "0.5x"):
                raise OpponentFailed("It finds that x/2 is not 0.5x.")
        except (PackageNotFoundError, OpponentFailed) as failure:
            message = f"The checker math needs the package math-verify, in working order. {failure}"
            raise BadInput("EngineMissing", message) from failure
        return versions

    async def close(self) -> None:
        await self._process.close()


CHECKERS = {"math": MathChecker, "number": NumberChecker, "text": Checker}
