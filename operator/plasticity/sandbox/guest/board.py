"""The analysis board inside the interpreter."""

from __future__ import annotations

import marshal
import sys
from types import ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FILE_NAME = "<board>"


class AnalysisBoard:
    def __init__(self, packed_modules: bytes) -> None:
        """Takes marshalled pairs of a module's name and its source or code."""
        modules = marshal.loads(packed_modules)
        for name, code in modules:
            module = sys.modules[name] = ModuleType(name)
            if isinstance(code, str):
                code = compile(code, FILE_NAME, "exec", dont_inherit=True)
            exec(code, module.__dict__)
        for name, _ in modules:
            del sys.modules[name]
        self._board = module.Board()
        self._moves: list[str] | None = None
        self.functions: dict[str, Any] = self._board.functions()

    def reset(self, moves: list[str]) -> None:
        self._moves = None
        self._board.reset(list(moves))
        self._moves = moves

    def catch_up(self, moves: list[str]) -> None:
        if moves != self._moves:
            self.reset(moves)

    def distrust(self) -> None:
        """An interrupt may have caught it halfway through a move."""
        self._moves = None
