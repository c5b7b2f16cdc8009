"""The interpreter's own process: runs each piece of code that PID 1 hands it."""

from __future__ import annotations

import os
import sys
from _thread import get_native_id

from .bare import signal
from .board import AnalysisBoard
from .limits import MOVE_CHARACTERS
from .namespace import Namespace, is_ours
from .wire import Channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import NoReturn

_CONTROL = 3


class Interrupted(BaseException):
    """Not an `Exception`, so that the agent's handlers let it pass."""


def _interrupt_line(frame: FrameType, event: str, _: object) -> object:
    if event == "line":
        raise Interrupted
    return _interrupt_line


class Repl:
    def __init__(self) -> None:
        os.set_inheritable(_CONTROL, False)
        self._control = Channel(_CONTROL)
        self._pid = os.getpid()
        self._interruptible = False
        self._interrupts = 0
        self._screen = open(1, "w", 1, "utf-8", "backslashreplace", closefd=False)  # noqa: SIM115
        settings, modules = self._control.receive()
        self._board = AnalysisBoard(modules) if modules else None
        self._namespace = Namespace(settings["allow_imports"])
        if self._board:
            self._board.functions[settings["submit_name"]] = self._submitter(settings["submit_name"])
            self._namespace.globals[settings["api_name"]] = self._board.functions

    def serve(self) -> NoReturn:
        self._control.send({"kind": "started"})
        while True:
            request, _ = self._control.receive()
            sys.stdout = sys.stderr = self._screen
            signal.signal(signal.SIGINT, self._on_signal)
            if self._board:
                self._board.catch_up(request["moves"])
            self._namespace.markers.begin_decision()
            self._run(request["code"])
            self._screen.flush()
            if os.getpid() != self._pid:  # The code forked, and this is the copy.
                os._exit(0)
            self._control.send({"kind": "finished"})

    def _run(self, code: str) -> None:
        self._interrupts = 0
        try:
            try:
                self._interruptible = True
                self._namespace.run(code)
            finally:
                self._interruptible = False
                sys.settrace(None)
        except Interrupted:
            pass
        except BaseException as error:
            self._screen.write(self._namespace.describe(error))
        if self._interrupts and self._board:
            self._board.distrust()

    def _on_signal(self, _: int, frame: FrameType | None) -> None:
        if self._interruptible:
            self._stop(frame)

    def _stop(self, frame: FrameType | None) -> NoReturn:
        self._interrupts += 1
        if self._interrupts > 1:
            # A bare `except:` swallowed the last one. Raise again from the handler's own first line.
            sys.settrace(lambda *_: None)
            while frame:
                if not is_ours(frame.f_code.co_filename):
                    frame.f_trace = _interrupt_line
                frame = frame.f_back
        raise Interrupted

    def _submitter(self, name: str) -> object:
        def submit(move: str) -> object:
            """Plays a move in the real game."""
            if not isinstance(move, str):
                raise TypeError(f"{name} takes a string, not {type(move).__name__}")
            if get_native_id() != self._pid:
                raise RuntimeError(f"{name} works only in the interpreter's main thread")
            if len(move) > MOVE_CHARACTERS:
                raise ValueError(f"{name} takes at most {MOVE_CHARACTERS:,} characters, not {len(move):,}")
            return self._submit(move)

        submit.__name__ = submit.__qualname__ = name
        return submit

    def _submit(self, move: str) -> object:
        assert self._board
        self._interruptible = False
        try:
            stack = self._namespace.markers.on_stack(sys._getframe())
            self._control.send({"kind": "submit", "move": move, "stack": stack})
            verdict, _ = self._control.receive()
            if verdict["error"] is None:
                self._board.reset(verdict["moves"])
                self._namespace.markers.begin_decision()
        finally:
            self._interruptible = True
        if verdict["halt"]:
            self._stop(sys._getframe())
        if verdict["error"] is not None:
            raise ValueError(verdict["error"])
        return verdict["result"]
