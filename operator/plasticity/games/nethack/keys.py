"""Keys as printable text, in the notation of GNU Readline."""

import re
import string

from plasticity.games.interface import IllegalMove

MOST_KEYS = 1000
ENTER, ESCAPE, SPACE = 13, 27, 32
_META, _CONTROL = 0x80, 0x1F

CHALLENGE_KEYS = frozenset(
    [
        ENTER,
        ESCAPE,
        *(string.ascii_letters + string.digits + " !\"#$&'()*+,-./:;<=>@[\\^_`").encode(),
        *(key & _CONTROL for key in b"dortx"),
        *(key | _META for key in b"?ACRTacdefijlmopqrstuvw"),
    ]
)

_NAMED = {"\\e": ESCAPE, "\\r": ENTER, "\\n": ENTER, "\n": ENTER, "\\\\": ord("\\")}
_WRITTEN = {ESCAPE: "\\e", ENTER: "\\r", ord("\\"): "\\\\"}
_TOKEN = re.compile(r"\\C-[A-Za-z]|\\M-[!-~]|\\.|.", re.DOTALL)
_NOTATION = r"Write \e for Escape, \r for Enter, \C-d for Ctrl-D, \M-p for Alt-P and \\ for a backslash."
_LONGEST_TOKEN = len(r"\C-d")


def read_keys(text: str) -> bytes:
    tokens = _TOKEN.findall(text[: MOST_KEYS * _LONGEST_TOKEN + 1])
    if not 0 < len(tokens) <= MOST_KEYS:
        raise IllegalMove(f"A batch holds 1 to {MOST_KEYS} keys. None was typed.")
    return bytes(map(_key, tokens))


def write_keys(keys: bytes) -> str:
    return "".join(map(_written, keys))


def _key(token: str) -> int:
    if token in _NAMED:
        return _NAMED[token]
    if token.startswith("\\C-"):
        key = ord(token[-1]) & _CONTROL
    elif token.startswith("\\M-"):
        key = ord(token[-1]) | _META
    elif token.startswith("\\") or not token.isascii():
        raise IllegalMove(f"{token!a} is no key, so none was typed. {_NOTATION}")
    else:
        key = ord(token)
    if key not in CHALLENGE_KEYS:
        hint = " At a prompt, * lists your items." if token == "?" else ""
        raise IllegalMove(f"The NetHack Challenge has no key {_written(key)}, so none was typed.{hint}")
    return key


def _written(key: int) -> str:
    if key in _WRITTEN:
        return _WRITTEN[key]
    if key & _META:
        return f"\\M-{chr(key ^ _META)}"
    return f"\\C-{chr(key ^ 0x40).lower()}" if key < SPACE or key == 0x7F else chr(key)
