"""A container's standard input and output, which stay open while one runner after another attaches."""

from __future__ import annotations

import os
import time
from _thread import start_new_thread

from .wire import Channel, Disconnected

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .wire import Frame


class Console(Channel):
    """A runner's death cannot be seen from here. A live one says so, and a new one asks to be greeted."""

    def __init__(self, descriptor: int, output: int) -> None:
        super().__init__(descriptor, output=output)
        self.has_newcomer = self._has_ports = False
        self._deadline = 0.0

    def take(self) -> Frame | None:
        while frame := super().take():
            message = frame[0]
            if message["kind"] != "alive":
                self._has_ports = bool(message.get("ports")) if "id" in message else self._has_ports
                return frame
            watched, self._deadline = self._deadline, time.monotonic() + message["seconds"]
            if not watched:
                start_new_thread(self._expire, ())
            self.has_newcomer |= message["new"]
            if self.has_newcomer and self._has_ports:  # A command's connections ended with their runner.
                raise Disconnected(self)
        return None

    def receive(self) -> Frame:
        """A command that is under way runs to its end before a newcomer is greeted."""
        while (frame := self.take()) is None:
            if self.has_newcomer:
                raise Disconnected(self)
            self.fill()
        return frame

    def _expire(self) -> None:
        while time.monotonic() < self._deadline:
            time.sleep(1)
        os._exit(0)
