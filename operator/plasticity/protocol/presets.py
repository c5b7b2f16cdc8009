"""The preset that a lineage is played on."""

import os
from collections.abc import Mapping
from typing import Any

from plasticity.api.path_options import CONTENTS, PATH_OPTIONS, SET
from plasticity.errors import BadInput
from plasticity.games.catalog import find_preset
from plasticity.games.interface import PACKAGE, Preset, is_plugin
from plasticity.store.interface import Store
from plasticity.store.reader import StoredLineage
from plasticity.store.sets import unpack_set


def preset_in(store: Store, name: str, options: Mapping[str, Any]) -> Preset:
    return find_preset(name, with_set_unpacked(store, name, options))


def with_set_unpacked(store: Store, name: str, options: Mapping[str, Any]) -> Mapping[str, Any]:
    """The options of that preset, with the path of a copy in place of any set."""
    if SET not in options or is_plugin(name):
        return options
    form, path = unpack_set(store, options[SET])
    if form.preset != name or form.option in options:
        raise BadInput(
            "InvalidSpec",
            f"spec.environment.options.set: {options[SET]} is for the preset {form.preset}, in place of "
            f"options.{form.option}",
        )
    others = {key: value for key, value in options.items() if key != SET}
    return others | {form.option: str(path)}


def preset_of(lineage: StoredLineage) -> Preset:
    """Another release of its plug-in will do for reading its records, but another task will not."""
    experiment = lineage.head.experiment
    needs = f"Lineage {experiment.name} needs its environment as it was"
    options = experiment.options
    if CONTENTS in experiment.versions:  # On another machine, a copy in the working directory will do.
        gone = [name for name in options.keys() & PATH_OPTIONS if not os.path.exists(options[name])]
        options |= {name: copy for name in gone if os.path.exists(copy := os.path.basename(options[name]))}
    try:
        preset = preset_in(lineage.store, experiment.preset, options)
    except BadInput as problem:
        package = f", from {experiment.versions[PACKAGE]}" if PACKAGE in experiment.versions else ""
        raise BadInput("EnvironmentMissing", f"{needs}{package}. {problem}") from problem
    for part, version in preset.versions.items():
        if part != PACKAGE and experiment.versions.get(part, version) != version:
            raise BadInput(
                "VersionChanged", f"{needs}, but {part} is now {version}, not {experiment.versions[part]}."
            )
    return preset
