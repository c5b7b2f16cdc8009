"""The agent's globals, and how code runs in them. The bans are rules of the protocol, and no boundary."""

from __future__ import annotations

import _ast
import builtins
import os
import sys
from types import ModuleType

from .board import FILE_NAME as BOARD_FILE
from .limits import INVENTORY
from .markers import Markers
from .startup import mark_imports

LOADABLE = (INVENTORY, "/session", "/tmp")
_BANNED = ("open", "eval", "exec", "compile", "input", "breakpoint", "__loader__", "__spec__")
_GUEST = os.path.dirname(__file__)
_LOADED = "__loaded__"
_FRAMES_SHOWN = 8


def is_ours(file_name: str) -> bool:
    return file_name == BOARD_FILE or file_name.startswith(_GUEST)


def _refuse_import(
    name: str, _globals: object = None, _locals: object = None, fromlist: object = None, _level: int = 0
) -> ModuleType | None:
    if name == "__future__":
        return __import__(name)
    if isinstance(fromlist, list):  # Python itself needs the module, and takes it from sys.modules.
        __import__(name)
        return None
    raise ImportError(f"cannot import {name!r}: this interpreter has no imports")


class Namespace:
    def __init__(self, allow_imports: bool) -> None:
        module = sys.modules["__main__"] = sys.modules[_LOADED] = ModuleType("__main__")
        self.globals = module.__dict__
        self.globals["__builtins__"] = allowed = dict(vars(builtins))
        self.markers = Markers()
        if allow_imports:
            mark_imports(self.markers.marked)
        else:
            for name in _BANNED:
                del allowed[name]
            allowed["__import__"] = _refuse_import
        self.globals["load_python"] = self.load_python
        self._sources: dict[str, str] = {}
        self._calls = 0

    def load_python(self, path: str) -> None:
        """Runs a file under /workspace/inventory, /session or /tmp into the interpreter's globals."""
        real = os.path.realpath(path)
        if not real.startswith(tuple(f"{folder}/" for folder in LOADABLE)):
            raise PermissionError(f"load_python reads only files under {', '.join(LOADABLE)}, not {real}")
        with open(real, encoding="utf-8-sig") as file:
            self._sources[real] = source = file.read()
        code = self.markers.marked(compile(source, real, "exec", dont_inherit=True))
        # As with an import, a file's `if __name__ == "__main__"` block does not run.
        outer = {name: self.globals.get(name) for name in ("__name__", "__file__")}
        self.globals.update(__name__=_LOADED, __file__=real)
        try:
            exec(code, self.globals)
        finally:
            self.globals.update(outer)

    def run(self, source: str) -> None:
        """Prints the value of a last expression, as a prompt does."""
        self._calls += 1
        name = f"<call {self._calls}>"
        self._sources[name] = source
        tree = compile(source, name, "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)
        assert isinstance(tree, _ast.Module)
        last = None
        if tree.body and isinstance(statement := tree.body[-1], _ast.Expr):
            last = compile(_ast.Expression(statement.value), name, "eval", dont_inherit=True)
            tree.body.pop()
        exec(compile(tree, name, "exec", dont_inherit=True), self.globals)
        if last and (value := eval(last, self.globals)) is not None:
            print(repr(value))

    def describe(self, error: BaseException) -> str:
        """A short traceback, with the agent's frames alone."""
        import traceback

        places = [
            (frame.f_code.co_filename, line or 0, frame.f_code.co_name)
            for frame, line in traceback.walk_tb(error.__traceback__)
            if not is_ours(frame.f_code.co_filename)
        ]
        omitted = len(places) - _FRAMES_SHOWN
        if omitted > 0:
            del places[2 : 2 + omitted]
        lines = [self._quote(*place) for place in places]
        if omitted > 0:
            lines.insert(2, f"  [{omitted} more frames]\n")
        heading = ["Traceback (most recent call last):\n"] if lines else []
        return "".join(heading + lines + traceback.format_exception_only(error))

    def _quote(self, file_name: str, line: int, function: str) -> str:
        source = self._sources.get(file_name, "").split("\n")[line - 1 : line]
        quoted = "".join(f"    {text.strip()[:200]}\n" for text in source if text)
        return f'  File "{file_name}", line {line}, in {function}\n{quoted}'
