"""The C halves of `signal` and `json`. Their Python halves would be a third of the guest's start."""

from __future__ import annotations

import _json

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal as signal
    from typing import Any
else:
    import _signal as signal  # noqa: F401


class _Parsing:
    strict, parse_int, parse_float, parse_constant = True, int, float, float

    def __getattr__(self, hook: str) -> None:
        """Each version of Python asks for its own set of hooks."""


def _refuse(value: object) -> None:
    raise TypeError(f"JSON cannot hold a {type(value).__name__}")


_scan = _json.make_scanner(_Parsing())  # type: ignore[arg-type]
_encode = _json.make_encoder(None, _refuse, _json.encode_basestring_ascii, None, ":", ",", False, False, True)


def to_json(value: object) -> bytes:
    return "".join(_encode(value, 0)).encode()


def from_json(data: bytes | bytearray) -> Any:
    """Of one value, with no space around it."""
    text = data.decode()
    try:
        value, end = _scan(text, 0)
    except (StopIteration, SystemError):  # The latter is 3.11's, which looks for the Python half's error.
        end = -1
    if end != len(text):
        raise ValueError("it is not JSON")
    return value
