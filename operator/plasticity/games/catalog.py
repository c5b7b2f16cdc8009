"""Finds the presets of every game folder."""

import importlib
import pkgutil
from functools import cache

from plasticity import games
from plasticity.errors import BadInput
from plasticity.games.interface import Preset


@cache
def presets() -> dict[str, Preset]:
    folders = (module.name for module in pkgutil.iter_modules(games.__path__) if module.ispkg)
    return {
        name: preset
        for folder in folders
        for name, preset in importlib.import_module(f"{games.__name__}.{folder}").PRESETS.items()
    }


def find_preset(name: str) -> Preset:
    if name not in presets():
        known = ", ".join(sorted(presets()))
        raise BadInput("InvalidSpec", f"spec.environment.preset: {name!r} is not one of {known}")
    return presets()[name]
