"""Logs which of the inventory's functions run, from inside the process that runs them.

An armed function has its twin for code. Its first call logs itself and puts the plain code back, so every
later call in that decision runs exactly what it would have run unrecorded.
"""

from __future__ import annotations

import gc
import os
import sys
from _weakref import ref

from .limits import FUNCTION_CHARACTERS, INVENTORY, RUN_LOG, SCRIPT
from .twins import CODE, bind, twins

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any

_FUNCTION = type(lambda: None)
_HAS_OWN_LOCALS = 2
_STACK_ENTRIES = 14
"""So many fit in one frame to PID 1, however long their names."""


def inventory_path(file_name: str) -> str | None:
    real = os.path.realpath(file_name)
    return real[len(INVENTORY) + 1 :] if real.startswith(f"{INVENTORY}/") else None


def log(event: str, path: str, function: str = "") -> None:
    try:
        descriptor = os.open(RUN_LOG, os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK)
        try:
            os.write(
                descriptor, f"{event}\t{path}\t{function[:FUNCTION_CHARACTERS]}\n".encode(errors="replace")
            )
        finally:
            os.close(descriptor)
    except OSError:  # The agent's code goes on regardless.
        return


def _ending(error: BaseException | None) -> str:
    succeeded = isinstance(error, SystemExit) and error.code in (None, 0)
    return "returned" if error is None or succeeded or isinstance(error, GeneratorExit) else "raised"


class Marker:
    """Of one function's code, which any number of closures may share."""

    def __init__(self, markers: Markers, path: str, plain: CodeType, twin: CodeType) -> None:
        self._markers, self.path, self.plain = markers, path, plain
        self.twin = bind(twin, plain, self)
        self.functions: list[Any] = []
        """Weak references."""
        self.logged = False
        self._frame = self._holders = 0

    def __enter__(self) -> None:
        if not self.logged and not self._markers.loading:
            self.logged, self._frame = True, id(sys._getframe(1))
            log("running", self.path, self.plain.co_qualname)
            if not self.functions:
                self._markers.find_functions()
        self.swap(self.twin, self.plain)

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._leave(_ending(error))

    def passing(self, _: None, value: object) -> object:
        """How a lambda ends, since it can hold no `with`."""
        self._leave("returned")
        return value

    def _leave(self, ending: str) -> None:
        if self._frame == id(sys._getframe(2)):
            self._frame = 0
            log(ending, self.path, self.plain.co_qualname)

    def forget(self) -> None:
        self.logged, self._frame = False, 0

    def swap(self, old: CodeType, new: CodeType) -> None:
        for reference in self.functions:
            if (function := reference()) and function.__code__ is old:
                function.__code__ = new

    def has_new_holders(self) -> bool:
        """Whether a function that is not yet known may have this code. It saves searching the heap."""
        known = sum(reference() is not None for reference in self.functions)
        before, self._holders = (
            self._holders,
            sys.getrefcount(self.plain) + sys.getrefcount(self.twin) - known,
        )
        return self._holders != before


class TopLevel:
    """The marker around a whole file."""

    def __init__(self, markers: Markers, path: str) -> None:
        self._markers, self._path = markers, path
        self._scripts: set[int] = set()

    def __enter__(self) -> None:
        frame = sys._getframe(1)
        if frame.f_globals.get("__name__") == "__main__":
            self._scripts.add(id(frame))
            self._markers.begin_script(self._path, frame.f_code)
        else:
            self._markers.loading += 1

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if (frame := id(sys._getframe(1))) in self._scripts:
            self._scripts.remove(frame)
            log(_ending(error), self._path, SCRIPT)
        else:
            self._markers.loading -= 1
            self._markers.find_functions()
            self._markers.arm()


class Markers:
    def __init__(self) -> None:
        self.loading = 0
        self._markers: list[Marker] = []
        self._closures: list[Marker] = []
        self._by_code: dict[int, Marker] = {}
        self._files: dict[str, CodeType] = {}
        self._paths: dict[str, str] = {}

    def marked(self, plain: CodeType) -> CodeType:
        """What to run in place of a file's code. The inventory cannot change, so a file is marked once."""
        name = plain.co_filename
        if not (path := inventory_path(name)) or not os.path.exists(RUN_LOG):
            return plain
        log("loaded", path)
        if name not in self._files:
            self._paths[name] = path
            self._files[name] = self._mark(path, plain)
        return self._files[name]

    def _mark(self, path: str, plain: CodeType) -> CodeType:
        try:
            with open(plain.co_filename, "rb") as file:
                pairs = list(twins(plain, file.read()))
        except (SyntaxError, RecursionError, ValueError, OSError):  # Such as blocks nested to the limit.
            log("unmarked", path)
            return plain
        top = plain
        for code, twin in pairs:
            if code is plain:
                top = bind(twin, plain, TopLevel(self, path))
                continue
            marker = Marker(self, path, code, twin)
            self._markers.append(marker)
            self._by_code[id(code)] = self._by_code[id(marker.twin)] = marker
            if "<" in code.co_qualname:
                self._closures.append(marker)
        return top

    def find_functions(self) -> None:
        self._sort_out(gc.get_objects(), self._markers)

    def _find_closures(self) -> None:
        """It may run at each decision, so it leaves the walk of the heap to C."""
        if changed := [marker for marker in self._closures if marker.has_new_holders()]:
            for marker in changed:
                marker.swap(marker.twin, marker.plain)
            self._sort_out(gc.get_referrers(*(marker.plain for marker in changed)), changed)

    def _sort_out(self, objects: list[Any], markers: list[Marker]) -> None:
        found: dict[Marker, list[Any]] = {marker: [] for marker in markers}
        for function in [each for each in objects if type(each) is _FUNCTION]:
            if (marker := self._by_code.get(id(function.__code__))) and marker in found:
                found[marker].append(ref(function))
        for marker, functions in found.items():
            marker.functions = functions
            marker.has_new_holders()

    def arm(self) -> None:
        for marker in self._markers:
            if not marker.logged:
                marker.swap(marker.plain, marker.twin)

    def begin_decision(self) -> None:
        self.find_functions() if self.loading else self._find_closures()
        for marker in self._markers:
            marker.forget()
        self.arm()

    def on_stack(self, frame: FrameType | None) -> list[str]:
        """The path and name of each function of the inventory that is waiting for `frame`."""
        found = {}
        while frame:
            code = frame.f_code
            if (path := self._paths.get(code.co_filename)) and code.co_name == "<module>":
                found[f"{path}\t{SCRIPT}"] = True
            elif path and id(code) in self._by_code:
                found[f"{path}\t{code.co_qualname[:FUNCTION_CHARACTERS]}"] = True
            frame = frame.f_back
        return list(reversed(found))[:_STACK_ENTRIES]

    def begin_script(self, path: str, code: CodeType) -> None:
        log("running", path, SCRIPT)
        self._arm_at_birth(code)

    def _arm_at_birth(self, code: CodeType) -> None:
        """A script calls its functions before its top level ends, and Python itself compiled and began it.

        So the twins can only be written into the constants of the code that is running.
        """
        import _ctypes

        slot: Any = type("Slot", (_ctypes._SimpleCData,), {"_type_": "O"})
        constants = code.co_consts
        for at, constant in enumerate(constants):
            if type(constant) is not CODE or constant.co_name.startswith("<"):
                continue
            if not constant.co_flags & _HAS_OWN_LOCALS:  # A class's body.
                self._arm_at_birth(constant)
            elif marker := self._by_code.get(id(constant)):
                _ctypes.Py_INCREF(marker.twin)
                slot.from_address(
                    id(constants) + tuple.__basicsize__ + at * tuple.__itemsize__
                ).value = marker.twin

    def follow_main(self, code: CodeType) -> None:
        """For the script on the command line, whose top level has no marker."""
        import atexit

        path = self._paths[code.co_filename]
        self.begin_script(path, code)
        atexit.register(lambda: log(_ending(getattr(sys, "last_value", None)), path, SCRIPT))
