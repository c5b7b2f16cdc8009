"""Starts NLE's NetHack library in this process, sealed from the clock and from the host.

NLE's Python package is left unimported: Gymnasium would double a game's start-up time and memory.
"""

import ctypes
import importlib.util
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import numpy as np

# NLE's defaults, which the Challenge uses.
OPTIONS = (
    "autopickup,color,disclose:+i +a +v +g +c +o,mention_walls,nobones,nocmdassist,nolegacy,nosparkle,"
    "pickup_burden:unencumbered,pickup_types:$?!/,runmode:teleport,showexp,showscore,time,"
    "name:Agent-val-dwa-law-fem"
)
REFUSED_COMMANDS = (b"exploremode", b"options", b"save", b"shell", b"suspend")
_WIZARD_ONLY = 0x04
_SOME_PAST_TIME = 1_000_000_000


class _Command(ctypes.Structure):
    """`struct ext_func_tab` of NetHack 3.6."""

    _fields_ = (
        ("key", ctypes.c_ubyte),
        ("name", ctypes.c_char_p),
        ("description", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("occupation", ctypes.c_char_p),
    )


class Library:
    """One game, once in a process. Each step fills the arrays in `seen` in place."""

    def __init__(self, package: Path, folder: Path, seed: int) -> None:
        binding = _binding(package)
        self.constants = binding.nethack
        self.seen = _buffers(self.constants)
        (folder / "nhdat").symlink_to(package / "nethackdir" / "nhdat")
        for name in ("perm", "record", "logfile", "xlogfile"):
            (folder / name).touch()
        (folder / "save").mkdir()
        self._log = folder / "xlogfile"
        path = str(package / "libnethack.so")
        spawn_monsters = fix_moon_phase = True
        self.game = binding.Nethack(path, str(folder), OPTIONS, spawn_monsters, fix_moon_phase)
        self.game.set_buffers(**self.seen)
        self.game.set_initial_seeds(seed, seed, False, None)
        self.game.reset()
        loaded = ctypes.CDLL(path)
        _refuse_commands(loaded)
        # Shopkeepers' names, the prices of glass and the ants of an anthole derive from the starting time.
        # None of them occurs on the first level, which is all that exists so far.
        ctypes.c_long.in_dll(loaded, "ubirthday").value = _SOME_PAST_TIME + seed * 257 % 499_999_993

    def last_log_entry(self) -> dict[str, str]:
        fields = self._log.read_text("latin-1").rstrip("\n").split("\t")
        return dict(field.split("=", 1) for field in fields if "=" in field)


def _binding(package: Path) -> Any:
    spec = PathFinder.find_spec("_pynethack", [str(package)])
    assert spec and spec.loader
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _buffers(constants: Any) -> dict[str, Any]:
    terminal, slots = (constants.NLE_TERM_LI, constants.NLE_TERM_CO), constants.NLE_INVENTORY_SIZE
    return {
        "blstats": np.zeros(constants.NLE_BLSTATS_SIZE, np.int64),
        "message": np.zeros(constants.NLE_MESSAGE_SIZE, np.uint8),
        "program_state": np.zeros(constants.NLE_PROGRAM_STATE_SIZE, np.int32),
        "misc": np.zeros(constants.NLE_MISC_SIZE, np.int32),
        "inv_letters": np.zeros(slots, np.uint8),
        "inv_strs": np.zeros((slots, constants.NLE_INVENTORY_STR_LENGTH), np.uint8),
        "tty_chars": np.zeros(terminal, np.uint8),
        "tty_colors": np.zeros(terminal, np.int8),
        "tty_cursor": np.zeros(2, np.uint8),
    }


def _refuse_commands(loaded: ctypes.CDLL) -> None:
    """Marks them as wizard-only in NetHack's own table, so that no way of typing them gets round it."""
    table = ctypes.cast(loaded.extcmdlist, ctypes.POINTER(_Command))
    commands: dict[bytes, _Command] = {}
    while (command := table[len(commands)]).name:
        commands[command.name] = command
    for name in REFUSED_COMMANDS:
        commands[name].flags |= _WIZARD_ONLY
