"""Finds the kind of episode that an environment says it has."""

import pkgutil

from plasticity.episodes.interface import Episodes
from plasticity.games.interface import Preset

KINDS = {"board": "board:BoardEpisodes", "shell": "shell:ShellEpisodes", "task": "task:TaskEpisodes"}
"""Each is imported only if it is used."""
FOR_PROGRAMS = KINDS | {"board": "board_command:CommandEpisodes"}


def episodes_of(preset: Preset, *, for_program: bool = False) -> Episodes:
    """The caller closes its environment."""
    environment = preset.environment()
    kinds = FOR_PROGRAMS if for_program else KINDS
    kind: type[Episodes] = pkgutil.resolve_name(f"plasticity.episodes.{kinds[environment.kind]}")
    return kind(preset, environment)
