"""Reads YAML as Kubernetes does, within bounds. As in `faults`, no message repeats a value."""

import json
import re
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from plasticity.api.faults import (
    MAX_VALUES,
    Fault,
    Location,
    field_name,
)

MAX_BYTES = 2 << 20
MAX_DEPTH = 40
_MAX_NUMBER_LENGTH = 64
_SYNTAX_ADVICE = {
    "```": "Remove the Markdown fence",
    "\xa0": "Replace the no-break space with a plain one",
    "\t": "Indent with spaces, not tabs",
}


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


def file_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise Fault(f"a manifest may be at most {MAX_BYTES >> 20} MiB")
        text = data.decode(json.detect_encoding(data))
    except OSError as error:
        raise Fault(f"cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Fault("this is not Unicode text. Save it as UTF-8") from None
    if text.lstrip().startswith("{"):
        # JSON is YAML, but for the pair of escapes with which it spells an emoji.
        pair = r"\\\\|(\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2})"
        return re.sub(pair, lambda found: json.loads(f'"{found[1]}"') if found[1] else found[0], text.strip())
    return text


def documents_in(text: str) -> list[Any]:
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
        raise Fault(_syntax_fault(error, text)) from None
    except yaml.YAMLError:
        raise Fault("it holds a control character, which YAML does not allow") from None
    except (ValueError, LookupError, TypeError):
        raise Fault("a value is not of the type that YAML takes it for. Put it in quotes") from None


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
        raise Fault(f"it is nested more than {MAX_DEPTH} levels deep")
    if values > MAX_VALUES:
        raise Fault(f"it holds more than {MAX_VALUES} values, counting each use of an alias")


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
                raise Fault(f"line {line} has no plain field name. Fill in any {{{{ template }}}} first")
            if not key.style and value.tag.endswith(":null") and re.match(r"\w+:\S", key.value):
                raise Fault(f"line {line} needs a space after a field's colon")
            if key.value in seen:
                raise Fault(f"{field_name((*location, key.value))}: appears again on line {line}. Keep one")
            seen.add(key.value)
            _check_node(key, location, values)
            _check_node(value, (*location, key.value), values)
    elif node.tag.endswith((":int", ":float")) and len(node.value) > _MAX_NUMBER_LENGTH:
        raise Fault(f"{field_name(location)}: the number is too long")


def merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings are merged, anything else is replaced, and null takes a field away.

    A null that takes nothing away stays, so that a mistyped field or a forgotten value is refused.
    """
    whole = dict(under)
    for name, value in over.items():
        if isinstance(value, dict):
            whole[name] = merged(under[name] if isinstance(under.get(name), dict) else {}, value)
        elif value is None and under.get(name) is not None:
            del whole[name]
        else:
            whole[name] = value
    return whole
