"""Checks a document against its model, and says what is wrong with it.

People paste keys into manifests, so no message repeats a value and no library's error is chained.
"""

import difflib
import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from plasticity.api.resource import LABEL_PATTERN

MAX_VALUES = 50_000
_MAX_FAULTS = 10
_KEY_ADVICE = (
    "keys never go in a manifest. Name a Secret in spec.model.apiKeySecretRef, "
    "or for a local run set the provider's environment variable"
)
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


class Fault(Exception):
    """What is wrong, without the file's name."""


def validated(model: type[Model], document: object, at: Location = ()) -> Model:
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
        f"{field_name(error['loc'])}: {_advice(error, meant.get(error['loc']), fields)}"
        for error in errors
        if not (error["type"] == "missing" and error["loc"] in meant.values())
    ]
    more = [f"And {len(faults) - _MAX_FAULTS} more"] if len(faults) > _MAX_FAULTS else []
    raise Fault(".\n  ".join(faults[:_MAX_FAULTS] + more))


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
            return f"unknown field. Use {field_name(meant)}, if that is what you meant"
        known = ", ".join(str(field[-1]) for field in fields if field[:-1] == location[:-1])
        where = ". A Lineage's fields go under template" * ((*location[:-1], "template") in fields)
        return f"unknown field. The fields here are {known}{where}"
    if kind == "model_type" and last == "apiKeySecretRef":
        return "must be {name: SECRET, key: ENTRY}, naming a Secret; keys never go in a manifest"
    if kind == "string_pattern_mismatch" and error["ctx"]["pattern"] == LABEL_PATTERN:
        return _PATTERN_ADVICE["name"].replace(", dots", "")
    if kind == "string_pattern_mismatch" and last in _PATTERN_ADVICE:
        return _PATTERN_ADVICE[str(last)]
    message = re.sub("^(Input|String|List) should", "must", error["msg"].removeprefix("Value error, "))
    return _TYPE_ADVICE.get(kind, message)


def field_name(location: Location) -> str:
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
