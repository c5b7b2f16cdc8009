"""Turns a pydantic model into the structural OpenAPI schema that a CRD needs."""

import ast
import inspect
from itertools import pairwise
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core.core_schema import ModelSchema

Schema = dict[str, Any]

_ANYTHING = {"x-kubernetes-preserve-unknown-fields": True}
"""For what a structural schema cannot say, such as a number or a mapping. The operator checks it."""


class _Described(GenerateJsonSchema):
    """Adds the fields' docstrings. Pydantic would read them at every import, which delays each run."""

    def model_schema(self, schema: ModelSchema) -> Schema:
        described, model = super().model_schema(schema), schema["cls"]
        for ancestor in reversed(model.__mro__[: model.__mro__.index(BaseModel)]):
            for pair in pairwise(ast.iter_child_nodes(ast.parse(inspect.getsource(ancestor)).body[0])):
                match pair:
                    case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                        field = described["properties"][model.model_fields[name].alias]
                        field["description"] = inspect.cleandoc(text)
        return described


def structural_schema(model: type[BaseModel]) -> Schema:
    schema = model.model_json_schema(schema_generator=_Described)
    return _convert(schema, schema.pop("$defs", {}))


def _convert(source: Schema, definitions: dict[str, Schema]) -> Schema:
    schema = dict(source)
    if "anyOf" in schema:  # An optional field. Kubernetes drops a null before it validates.
        options = [option for option in schema.pop("anyOf") if option != {"type": "null"}]
        schema = (options[0] if len(options) == 1 else _ANYTHING) | schema
    if "$ref" in schema:
        schema = definitions[schema.pop("$ref").rpartition("/")[2]] | schema
    schema.pop("title", None)
    if schema.get("additionalProperties") in (True, {"$ref": "#/$defs/JsonValue"}):
        del schema["additionalProperties"]
        schema |= _ANYTHING
    schema.pop("propertyNames", None)
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if "exclusiveMinimum" in schema:
        schema |= {"minimum": schema["exclusiveMinimum"], "exclusiveMinimum": True}
    # The API server fills in an object's own defaults, so that a default written out equals one left out.
    if isinstance(schema.get("default"), dict):
        schema["default"] = {}
    elif schema.get("default") in (None, []):
        schema.pop("default", None)
    if "properties" in schema:
        schema.pop("additionalProperties", None)
        schema["properties"] = {
            name: _convert(field, definitions) for name, field in schema["properties"].items()
        }
    for nested in schema.keys() & {"items", "additionalProperties"}:
        schema[nested] = _convert(schema[nested], definitions)
    return schema
