"""Finds presets: those of the game folders, and those that other packages register as plug-ins."""

import importlib
import pkgutil
from collections.abc import Mapping
from functools import cache
from typing import Any

from plasticity import games
from plasticity.games.interface import Preset


@cache
def presets() -> dict[str, Preset]:
    """The built-in ones."""
    folders = (module.name for module in pkgutil.iter_modules(games.__path__) if module.ispkg)
    return {
        name: preset
        for folder in folders
        for name, preset in importlib.import_module(f"{games.__name__}.{folder}").PRESETS.items()
    }


def find_preset(name: str, options: Mapping[str, Any] | None = None) -> Preset:
    """A built-in preset never waits for a look through the installed packages."""
    if name in presets() and not options:
        return presets()[name]
    from plasticity.games import plugins

    if name in presets():
        return plugins.configured(name, presets()[name], options or {})
    return plugins.load(name, options or {}, sorted(presets()))
