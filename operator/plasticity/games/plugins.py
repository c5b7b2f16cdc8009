"""Loads the preset that another package registers under an entry point, and imports no other."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from plasticity.api.manifest import read_options
from plasticity.api.resource import Resource
from plasticity.api.splits import SPLITS
from plasticity.errors import BadInput
from plasticity.games.interface import PACKAGE, Preset, SplitPlan, is_plugin

GROUP = "plasticity.presets"


class Options(Resource):
    """A plug-in's `spec.environment.options`, as the fields of a pydantic model."""

    @abstractmethod
    def preset(self) -> Preset:
        """Raises `BadInput`, naming the field, for options that it cannot play."""


def load(name: str, options: Mapping[str, Any], built_in: Sequence[str]) -> Preset:
    entry = _entry_point(name, built_in)
    try:
        return _completed(name, configured(name, entry.load(), options), _package(entry))
    except BadInput:
        raise
    except Exception as error:
        raise BadInput(
            "BrokenPlugin",
            f"spec.environment.preset: {name}, from {_package(entry)}, cannot be loaded: "
            f"{type(error).__name__}: {error}",
        ) from error


def _entry_point(name: str, built_in: Sequence[str]) -> EntryPoint:
    registered = entry_points(group=GROUP)
    claims = list(registered.select(name=name))
    packages = " and ".join(sorted(map(_package, claims)))
    if not claims:
        known = ", ".join([*built_in, *sorted(filter(is_plugin, registered.names))])
        advice = ". Install the package that provides it, beside Plasticity" if is_plugin(name) else ""
        raise BadInput("InvalidSpec", f"spec.environment.preset: {name!r} is not one of {known}{advice}")
    if len(claims) > 1:
        raise BadInput(
            "BrokenPlugin", f"spec.environment.preset: {packages} each provide {name}. Keep one of them."
        )
    if not is_plugin(name):
        raise BadInput(
            "BrokenPlugin",
            f"spec.environment.preset: {packages} must give {name} a name with a dot, such as lab.{name}.",
        )
    return claims[0]


def _package(entry: EntryPoint) -> str:
    return f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.module


def configured(name: str, provided: object, options: Mapping[str, Any]) -> Preset:
    if isinstance(provided, type) and issubclass(provided, Options):
        provided = read_options(provided, options).preset()
    elif options and isinstance(provided, Preset):
        raise BadInput("InvalidSpec", f"spec.environment.options: {name} takes none")
    if not isinstance(provided, Preset):
        raise TypeError("its entry point must name a Preset, or an Options class that makes one")
    return provided


def _completed(name: str, preset: Preset, package: str) -> Preset:
    if unknown := preset.splits.keys() - set(SPLITS):
        raise ValueError(f"{min(unknown)} is no split. They are {', '.join(SPLITS)}")
    return replace(
        preset,
        splits={split: preset.splits.get(split, SplitPlan(0, (preset.levels[0],))) for split in SPLITS},
        versions={**preset.versions, PACKAGE: package},
        rulings=(f"{name} comes from {package}, and is none of the paper's games.", *preset.rulings),
    )
