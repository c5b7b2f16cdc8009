"""What a call prints, held in constant memory."""

from .limits import OUTPUT_BYTES

HALF = OUTPUT_BYTES // 2


class Output:
    def __init__(self) -> None:
        self._head = b""
        self._tail = b""
        self._size = 0

    def add(self, chunk: bytes) -> None:
        room = HALF - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-HALF:]
        self._size += len(chunk)

    def text(self, note: str = "") -> str:
        omitted = self._size - OUTPUT_BYTES
        gap = f"\n[{omitted:,} bytes of output left out]\n".encode() if omitted > 0 else b""
        text = (self._head + gap + self._tail).decode(errors="replace")
        if not note:
            return text
        return f"{text}[{note}]" if text.endswith("\n") or not text else f"{text}\n[{note}]"
