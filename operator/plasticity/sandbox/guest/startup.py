"""The `sitecustomize` of every `python3` of the agent. It loads nothing more until inventory code does."""

from __future__ import annotations

import os
import sys
from _frozen_importlib_external import SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any

_markers: Any = None


def mark_imports(marked: Callable[[CodeType], CodeType]) -> None:
    plain_code = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        try:
            code = plain_code(loader, name)
        except BaseException as error:
            error.__traceback__ = (
                error.__traceback__ and error.__traceback__.tb_next
            )  # Leaves out this frame.
            raise
        return marked(code) if code and _may_be_kept(code.co_filename) else code

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]


def _may_be_kept(file_name: str) -> bool:
    return not file_name.startswith("/usr/") and os.path.realpath(file_name).startswith("/workspace/")


def _marked(code: CodeType) -> CodeType:
    global _markers
    if not _markers:
        # The agent may have modules of the same names, and sees neither these nor their folder.
        path, theirs = sys.path, _take_guest_modules()
        sys.path = ["/opt", *(folder for folder in path if folder.startswith("/usr/"))]
        try:
            _markers = __import__("guest.markers").markers.Markers()
        finally:
            _take_guest_modules()
            sys.path = path
            sys.modules.update(theirs)
    marked: CodeType = _markers.marked(code)
    return marked


def _take_guest_modules() -> dict[str, Any]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] == "guest"}


def _await_script(frame: FrameType, event: str, _: object) -> None:
    if event == "call" and frame.f_globals.get("__name__") == "__main__":
        sys.setprofile(None)
        if _marked(frame.f_code) is not frame.f_code:
            _markers.follow_main(frame.f_code)


if __name__ == "sitecustomize":
    mark_imports(_marked)
    if os.path.isfile(sys.argv[0]) and _may_be_kept(sys.argv[0]):
        sys.setprofile(_await_script)
