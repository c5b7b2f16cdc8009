"""Gathers a call's execution evidence in PID 1. The agent can write to the log, so it is not trusted."""

from __future__ import annotations

import ctypes
import os

from .folders import walk
from .limits import EVIDENCE_ENTRIES, FUNCTION_CHARACTERS, INVENTORY, RUN_LOG, SCRIPT
from .reads import Reads
from .scripts import scripts_run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .wire import Message

_LOG_BYTES = 1 << 20


class KeptFiles:
    """The inventory, apart from its tracking."""

    def __init__(self) -> None:
        files = (path for path, status in walk(INVENTORY) if status and os.path.isfile(path))
        paths = (path[len(INVENTORY) + 1 :] for path in files)
        self.paths = {path for path in paths if not path.startswith("tracking/")}
        self.folders = list({path[: path.rfind("/") + 1] for path in self.paths})
        self.libc = ctypes.CDLL(None)


class Witness:
    def __init__(self, kept: KeptFiles, can_read: bool) -> None:
        self._kept = kept
        self._reads = Reads(kept.libc, kept.folders) if can_read else None
        self._runs: dict[tuple[str, str], str] = {}
        self._loaded: set[str] = set()
        self._complete = True
        self._log: int | None = None
        try:
            self._log = os.open(RUN_LOG, os.O_RDONLY | os.O_CREAT | os.O_EXCL, 0o600)
        except OSError:
            self._complete = False

    def look(self) -> None:
        """Often enough that the kernel's queue does not fill."""
        if self._reads:
            self._reads.drain()

    def at_submission(self, stack: object) -> Message:
        """Changes nothing, since the move may be refused."""
        self._read_log()
        runs = dict(self._runs)
        for entry in stack if isinstance(stack, list) else ():
            if isinstance(entry, str):
                path, _, function = entry.partition("\t")
                if self._is_kept(path, function):
                    runs[path, function] = "running"
        return self._evidence(runs)

    def begin_decision(self) -> None:
        self._runs.clear()
        if self._reads:
            self._reads.paths.clear()

    def after_python(self, interpreter_lost: bool) -> Message:
        self._read_log()
        self._end_runs("killed" if interpreter_lost else "running")
        return self._evidence(self._runs)

    def after_bash(self, command: str, exit_status: int | None, imported: set[str] | None = None) -> Message:
        self._read_log()
        self._end_runs("killed")
        for path in scripts_run(command, self._read(), imported):
            killed = exit_status is None or exit_status < 0
            self._runs[path, SCRIPT] = "killed" if killed else "raised" if exit_status else "returned"
        return self._evidence(self._runs)

    def close(self) -> None:
        if self._reads:
            self._reads.close()
        if self._log is not None:
            os.close(self._log)
            try:
                os.unlink(RUN_LOG)
            except OSError:
                return

    def _is_kept(self, path: str, function: str) -> bool:
        return path in self._kept.paths and len(function) <= FUNCTION_CHARACTERS and function.isprintable()

    def _read_log(self) -> None:
        self.look()
        if self._log is None:
            return
        status = os.fstat(self._log)
        text = os.read(self._log, _LOG_BYTES) if status.st_size else b""
        self._complete &= len(text) < _LOG_BYTES and status.st_nlink > 0
        for line in text.decode(errors="replace").split("\n"):
            match line.split("\t"):
                case ["running" | "returned" | "raised" as ending, path, name] if self._is_kept(path, name):
                    if len(self._runs) <= EVIDENCE_ENTRIES or (path, name) in self._runs:
                        self._runs[path, name] = ending
                case ["loaded", path, _] if path in self._kept.paths:
                    self._loaded.add(path)
                case ["unmarked", *_]:
                    self._complete = False

    def _end_runs(self, unfinished: str) -> None:
        for (path, function), ending in self._runs.items():
            if ending == "running":  # A lambda logs its end only if it returns.
                self._runs[path, function] = "raised" if function.endswith("<lambda>") else unfinished

    def _read(self) -> list[str]:
        return [path for path in self._reads.paths if path not in self._loaded] if self._reads else []

    def _evidence(self, runs: dict[tuple[str, str], str]) -> Message:
        reads = [path for path in self._read() if (path, SCRIPT) not in runs]
        fits = max(len(reads), len(runs)) <= EVIDENCE_ENTRIES
        return {
            "reads": reads[:EVIDENCE_ENTRIES],
            "runs": [(*run, ending) for run, ending in runs.items()][:EVIDENCE_ENTRIES],
            "complete": self._complete and fits and (not self._reads or self._reads.complete),
        }
