"""Reads Lineages and Studies from the file that `kubectl apply -f` would take.

People paste keys into manifests, so no message repeats a value and no library's error is chained.
"""

import difflib
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from plasticity.api.lineage import GROUP, LABEL_PATTERN, Lineage
from plasticity.api.model import Prices
from plasticity.api.path_options import PATH_OPTIONS
from plasticity.api.study import Study
from plasticity.errors import BadInput

MAX_BYTES = 2 << 20
MAX_DEPTH = 40
MAX_VALUES = 50_000

_KINDS: dict[str, type[Lineage | Study]] = {"lineage": Lineage, "study": Study}
_MAX_FAULTS = 10
_MAX_NUMBER_LENGTH = 64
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
_KEY_ADVICE = (
    "keys never go in a manifest. Name a Secret in spec.model.apiKeySecretRef, "
    "or for a local run set the provider's environment variable"
)
_SYNTAX_ADVICE = {
    "```": "Remove the Markdown fence",
    "\xa0": "Replace the no-break space with a plain one",
    "\t": "Indent with spaces, not tabs",
}
_TYPE_ADVICE = {
    "invalid_key": "is not a field's name. Write numbers without commas",
    "missing": "is required",
    "model_type": "must be a mapping of fields",
    "dict_type": "must be a mapping",
    "list_type": "must be a list, such as [1, 2]",
    "string_type": "must be text; put it in quotes",
    "int_type": "must be a whole number, without quotes or a decimal point",
    "float_type": "must be a plain number, without quotes, units or separators",
    "bool_type": "must be true or false, without quotes",
}
_PATTERN_ADVICE = {
    "name": "must be up to 63 of a-z, 0-9, dots and hyphens, with a letter or digit at each end",
    "memory": "must be a whole number of Mi (at least 100) or Gi, such as 512Mi or 2Gi",
    "through": "must be a time in UTC, such as 2027-01-31T18:00:00Z",
    "baseUrl": "must be an http:// or https:// URL without credentials",
    "apiKeyEnv": "must name a variable that begins with PLASTICITY_, such as PLASTICITY_LAB_KEY",
}

Location = Sequence[str | int]
Model = TypeVar("Model", bound=BaseModel)


class _Fault(Exception):
    """What is wrong, without the file's name."""


class _Loader(yaml.CSafeLoader):
    """Reads scalars as Kubernetes does: `1e3` is a number and a date is text."""

    yaml_constructors = {  # noqa: RUF012
        **yaml.CSafeLoader.yaml_constructors,
        "tag:yaml.org,2002:timestamp": yaml.CSafeLoader.construct_yaml_str,
    }
    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [*resolvers, ("tag:yaml.org,2002:float", re.compile(r"[-+]?\d+(\.\d*)?[eE][-+]?\d+$", re.A))]
        for first, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }


def read_resources(path: Path) -> list[Lineage | Study]:
    resources: dict[str, Lineage | Study] = {}
    try:
        documents = _choose(_documents(_text(path)))
        for number, document in enumerate(documents, 1):
            kind = _KINDS.get(str(document.get("kind")).lower(), Lineage)
            try:
                resource = _validate(kind, _anchored(_as_applied(document), path.parent))
            except _Fault as fault:
                raise _Fault(f"{kind.__name__} {number}: {fault}" if len(documents) > 1 else fault) from None
            if resources.setdefault(resource.metadata.name, resource) is not resource:
                raise _Fault(f"2 Lineages or Studies are named {resource.metadata.name}")
        return list(resources.values())
    except _Fault as fault:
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
        match _documents(_text(path)):
            case [dict(listed)] if model_name in listed:
                return _validate(Prices, listed[model_name])
        raise _Fault(f"it needs a line such as `{model_name}: {{input: 5, cacheRead: 0.5, output: 25}}`")
    except _Fault as fault:
        raise BadInput("InvalidPrices", f"{path}: {fault}.") from None


def read_options(model: type[Model], options: Mapping[str, Any]) -> Model:
    return read_part(model, options, ("spec", "environment", "options"))


def read_part(model: type[Model], part: Mapping[str, Any], at: Location) -> Model:
    try:
        return _validate(model, dict(part), at)
    except _Fault as fault:
        raise BadInput("InvalidSpec", f"{fault}.") from None


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise _Fault(f"a manifest may be at most {MAX_BYTES >> 20} MiB")
        text = data.decode(json.detect_encoding(data))
    except OSError as error:
        raise _Fault(f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise _Fault("this is not Unicode text. Save it as UTF-8") from None
    if text.lstrip().startswith("{"):
        # JSON is YAML, but for the pair of escapes with which it spells an emoji.
        pair = r"\\\\|(\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})"
        return re.sub(pair, lambda found: json.loads(f'"{found[1]}"') if found[1] else found[0], text.strip())
    return text


def _documents(text: str) -> list[Any]:
    try:
        depth = 0
        for number, event in enumerate(yaml.parse(text, _Loader)):  # Composing recurses, so look first.
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            _check_extent(depth, number)
        values = count()
        for node in yaml.compose_all(text, _Loader):
            _check_node(node, (), values)
        return list(yaml.load_all(text, _Loader))
    except yaml.MarkedYAMLError as error:
        raise _Fault(_syntax_fault(error, text)) from None
    except yaml.YAMLError:
        raise _Fault("it holds a control character, which YAML does not allow") from None
    except (ValueError, LookupError, TypeError):
        raise _Fault("a value is not of the type that YAML takes it for. Put it in quotes") from None


def _syntax_fault(error: yaml.MarkedYAMLError, text: str) -> str:
    # Only a constructor's complaint quotes the file.
    problem = "unsupported tag" if isinstance(error, yaml.constructor.ConstructorError) else error.problem
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    nearby = "\n".join(text.splitlines()[max(line - 2, 0) : line])
    fixes = (fix for mark, fix in _SYNTAX_ADVICE.items() if mark in nearby)
    fix = next(fixes, "Check the indentation, quotes and brackets up to there")
    return f"line {line} is not valid YAML ({problem}). {fix}"


def _check_extent(depth: int, values: int) -> None:
    if depth > MAX_DEPTH:
        raise _Fault(f"it is nested more than {MAX_DEPTH} levels deep")
    if values > MAX_VALUES:
        raise _Fault(f"it holds more than {MAX_VALUES} values, counting each use of an alias")


def _check_node(node: yaml.Node, location: Location, values: Iterator[int]) -> None:
    _check_extent(len(location), next(values))
    if isinstance(node, yaml.SequenceNode):
        for index, item in enumerate(node.value):
            _check_node(item, (*location, index), values)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise _Fault(f"line {line} has no plain field name. Fill in any {{{{ template }}}} first")
            if key.value in seen:
                raise _Fault(f"{_name((*location, key.value))}: appears again on line {line}. Keep one")
            seen.add(key.value)
            _check_node(key, location, values)
            _check_node(value, (*location, key.value), values)
    elif node.tag.endswith((":int", ":float")) and len(node.value) > _MAX_NUMBER_LENGTH:
        raise _Fault(f"{_name(location)}: the number is too long")


def _choose(documents: list[Any]) -> list[dict[str, Any]]:
    lineages = []
    for document in documents:
        listed = isinstance(document, dict) and document.get("kind") in ("List", "LineageList", "StudyList")
        for item in document["items"] if listed and isinstance(document.get("items"), list) else [document]:
            if item is not None and not isinstance(item, dict):
                raise _Fault("each document must be a mapping with apiVersion, kind, metadata and spec")
            if item and not _is_other_resource(item):
                lineages.append(item)
    if not lineages:
        raise _Fault("it holds no document of kind Lineage or Study")
    for document in lineages:
        if len(lineages) > 1 and document.get("kind") not in ("Lineage", "Study"):
            raise _Fault("one of its documents has a missing or mistyped kind. Look for a stray ---")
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


def _validate(model: type[Model], document: object, at: Location = ()) -> Model:
    fields = dict(_fields(model, at))
    try:
        return model.model_validate(_without_empty_sections(document, at, fields))
    except ValidationError as error:
        errors = error.errors(include_input=False, include_url=False)
    for each in errors:
        each["loc"] = (*at, *each["loc"])
    unknown = [error["loc"] for error in errors if error["type"] == "extra_forbidden"]
    meant = {location: _nearest(location, fields) for location in unknown[:_MAX_FAULTS]}
    faults = [
        f"{_name(error['loc'])}: {_advice(error, meant.get(error['loc']), fields)}"
        for error in errors
        if not (error["type"] == "missing" and error["loc"] in meant.values())
    ]
    more = [f"And {len(faults) - _MAX_FAULTS} more"] if len(faults) > _MAX_FAULTS else []
    raise _Fault(".\n  ".join(faults[:_MAX_FAULTS] + more))


def _fields(model: type[BaseModel], location: Location) -> Iterator[tuple[Location, bool]]:
    """Every field's location, and whether it is a section with fields of its own."""
    for name, field in model.model_fields.items():
        here = (*location, field.alias or name)
        types = (field.annotation, *get_args(field.annotation))
        sections = [kind for kind in types if isinstance(kind, type) and issubclass(kind, BaseModel)]
        yield here, bool(sections)
        for section in sections:
            yield from _fields(section, here)


def _without_empty_sections(value: Any, location: Location, fields: dict[Location, bool]) -> Any:
    """A section whose lines are all commented out counts as absent, as it does on a cluster."""
    if not isinstance(value, dict):
        return value
    return {
        name: _without_empty_sections(item, (*location, name), fields)
        for name, item in value.items()
        if item is not None or not fields.get((*location, name))
    }


def _nearest(location: Location, fields: dict[Location, bool]) -> Location | None:
    """A field beside it with a like name, or one elsewhere with the same name."""
    typed = _plain(location[-1])
    siblings = {_plain(field[-1]): field for field in fields if field[:-1] == location[:-1]}
    elsewhere = [field for field in fields if _plain(field[-1]) == typed]
    if elsewhere and typed not in siblings:
        return min(elsewhere, key=lambda field: (-len(set(field) & set(location)), len(field)))
    return next((siblings[name] for name in difflib.get_close_matches(typed, siblings, 1)), None)


def _plain(name: str | int) -> str:
    return re.sub("[-_ ]", "", str(name)[:100].lower())


def _advice(error: ErrorDetails, meant: Location | None, fields: dict[Location, bool]) -> str:
    kind, location = error["type"], error["loc"]
    last = location[-1] if location else ""
    if kind == "extra_forbidden":
        if re.search("(key|token|secret|password)$", _plain(last)) and "output" not in _plain(last):
            return f"unknown field; {_KEY_ADVICE}"
        if meant:
            return f"unknown field. Use {_name(meant)}, if that is what you meant"
        known = ", ".join(str(field[-1]) for field in fields if field[:-1] == location[:-1])
        return f"unknown field. The fields here are {known}"
    if kind == "model_type" and last == "apiKeySecretRef":
        return "must be {name: SECRET, key: ENTRY}, naming a Secret; keys never go in a manifest"
    if kind == "string_pattern_mismatch" and error["ctx"]["pattern"] == LABEL_PATTERN:
        return _PATTERN_ADVICE["name"].replace(", dots", "")
    if kind == "string_pattern_mismatch" and last in _PATTERN_ADVICE:
        return _PATTERN_ADVICE[str(last)]
    message = re.sub("^(Input|String|List) should", "must", error["msg"].removeprefix("Value error, "))
    return _TYPE_ADVICE.get(kind, message)


def _name(location: Location) -> str:
    """Such as `spec.model.name`. A key can land where a field's name belongs, so odd names are withheld."""
    name = ""
    for part in location:
        if isinstance(part, int) and 0 <= part <= MAX_VALUES:
            name += f"[{part}]"
        elif re.fullmatch(r"(?!sk-|hf_|gsk_|xai-|AIza|AKIA)[A-Za-z][-A-Za-z_./ ]{0,28}\d?", str(part)):
            name += f".{part}"
        else:
            name += ".<name withheld>"
    return name.removeprefix(".") or "the document"
