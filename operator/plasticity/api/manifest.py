"""Reads Lineages and Studies from the file that `kubectl apply -f` would take."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from plasticity.api.documents import (
    documents_in,
    file_text,
)
from plasticity.api.faults import (
    Fault,
    Location,
    Model,
    validated,
)
from plasticity.api.lineage import GROUP, Lineage
from plasticity.api.model import Prices
from plasticity.api.path_options import PATH_OPTIONS
from plasticity.api.study import Study
from plasticity.errors import BadInput

_KINDS: dict[str, type[Lineage | Study]] = {"lineage": Lineage, "study": Study}
_SERVER_METADATA = (
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "managedFields",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
)


def read_resources(path: Path) -> list[Lineage | Study]:
    resources: dict[str, Lineage | Study] = {}
    try:
        documents = _choose(documents_in(file_text(path)))
        for number, document in enumerate(documents, 1):
            kind = _KINDS.get(str(document.get("kind")).lower(), Lineage)
            try:
                resource = validated(kind, _anchored(_as_applied(document), path.parent))
            except Fault as fault:
                raise Fault(f"{kind.__name__} {number}: {fault}" if len(documents) > 1 else fault) from None
            if resources.setdefault(resource.metadata.name, resource) is not resource:
                raise Fault(f"2 Lineages or Studies are named {resource.metadata.name}")
        return list(resources.values())
    except Fault as fault:
        raise BadInput("InvalidManifest", f"{path}: {fault}.") from None


def _anchored(value: Any, home: Path, name: object = None, preset: object = "") -> Any:
    """A starting inventory's path and a built-in preset's start at the manifest, wherever they stand."""
    match value:
        case list():
            return [_anchored(item, home, None, preset) for item in value]
        case {"folder": str(folder)} if name == "startFrom" and folder:
            return value | {"folder": str(home / Path(folder).expanduser())}
        case dict() if name == "options":
            paths = {key: path for key in PATH_OPTIONS if isinstance(path := value.get(key), str) and path}
            found = {key: os.path.abspath(home / os.path.expanduser(path)) for key, path in paths.items()}
            return value if "." in str(preset) else value | found
        case {"preset": named} | {"template": {"environment": {"preset": named}}}:
            preset = named
    if not isinstance(value, dict):
        return value
    return {key: _anchored(item, home, key, preset) for key, item in value.items()}


def read_prices(path: Path, model_name: str) -> Prices:
    """From a file that maps models' names to prices, each written as in `spec.model.prices`."""
    try:
        match documents_in(file_text(path)):
            case [dict(listed)] if model_name in listed:
                return validated(Prices, listed[model_name])
        raise Fault(f"it needs a line such as `{model_name}: {{input: 5, cacheRead: 0.5, output: 25}}`")
    except Fault as fault:
        raise BadInput("InvalidPrices", f"{path}: {fault}.") from None


def read_mapping(text: str, option: str) -> dict[str, Any]:
    """Fields that were typed on the command line."""
    try:
        match documents_in(text):
            case [dict(fields)]:
                return fields
        raise Fault("it must be a mapping, such as '{temperature: 0}'")
    except Fault as fault:
        raise BadInput("InvalidOption", f"{option}: {fault}.") from None


def read_options(model: type[Model], options: Mapping[str, Any]) -> Model:
    return read_part(model, options, ("spec", "environment", "options"))


def read_part(model: type[Model], part: Mapping[str, Any], at: Location) -> Model:
    try:
        return validated(model, dict(part), at)
    except Fault as fault:
        raise BadInput("InvalidSpec", f"{fault}.") from None


def _choose(documents: list[Any]) -> list[dict[str, Any]]:
    lineages = []
    for document in documents:
        listed = isinstance(document, dict) and document.get("kind") in ("List", "LineageList", "StudyList")
        for item in document["items"] if listed and isinstance(document.get("items"), list) else [document]:
            if item is not None and not isinstance(item, dict):
                raise Fault("each document must be a mapping with apiVersion, kind, metadata and spec")
            if item and not _is_other_resource(item):
                lineages.append(item)
    if not lineages:
        raise Fault("it holds no document of kind Lineage or Study")
    for document in lineages:
        if len(lineages) > 1 and document.get("kind") not in ("Lineage", "Study"):
            raise Fault("one of its documents has a missing or mistyped kind. Look for a stray ---")
    return lineages


def _is_other_resource(document: dict[str, Any]) -> bool:
    kind, version = document.get("kind"), document.get("apiVersion")
    if not (isinstance(kind, str) and isinstance(version, str)):
        return False
    return kind == "Checkpoint" or not (kind.lower() in _KINDS or version.startswith(GROUP))


def _as_applied(document: dict[str, Any]) -> dict[str, Any]:
    document.pop("status", None)
    if isinstance(metadata := document.get("metadata"), dict):
        document["metadata"] = {
            name: value
            for name, value in metadata.items()
            if value is not None and name not in _SERVER_METADATA
        }
    return document
