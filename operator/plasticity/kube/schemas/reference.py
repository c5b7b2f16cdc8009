"""The field reference, as Markdown."""

import json
from collections.abc import Iterable, Iterator

from pydantic import BaseModel

from plasticity.api import diagnosis, funds, lineage, prompts, roles
from plasticity.api.checkpoint import Checkpoint
from plasticity.api.model import ModelSpec
from plasticity.api.program import ProgramSpec
from plasticity.api.splits import SPLITS
from plasticity.api.status import Condition, LineageStatus
from plasticity.api.study import StudySpec
from plasticity.api.study_status import StudyStatus
from plasticity.games.catalog import presets
from plasticity.kube.schemas.structural import Schema, structural_schema

_PAGE = """\
<!-- Written by scripts/generate. Edit the models in operator/plasticity/api/ instead. -->
# The manifest

A *manifest* is a YAML file of Lineages and Studies, for `plasticity run` or `kubectl apply -f`. A Lineage is
one run of one model, and a [Study](#study) compares several. [The protocol](protocol.md) explains the words.

```yaml
apiVersion: plasticity.dev/v1alpha1
kind: Lineage
metadata:
  name: opus-chess
spec:
  model:
    provider: anthropic
    name: claude-opus-5
    apiKeySecretRef: {{name: anthropic, key: api-key}}
  environment:
    preset: chess-hard
  rounds: 20
  budget: {{maxUsd: 500}}
```

A name has up to 63 lower-case letters, digits, hyphens and dots, and begins and ends with a letter or digit.
An unknown field is an error. A required field is needed only if its parent is given.

## What may change

Once a lineage has begun, you can raise `rounds`, and change these fields:

- {adjustable}
- in `model` and `reflection.model`: {adjustable_in_model}

All other fields define the experiment. To change one, start a lineage with a new name.

{lineage}

## Presets

For each split, this gives the games at each checkpoint, and their levels.

{presets}

{rest}
"""

_LINEAGE: dict[str, type[BaseModel]] = {
    "Lineage": lineage.LineageSpec,
    "Model": ModelSpec,
    "Environment": lineage.EnvironmentSpec,
    "Split": lineage.SplitSpec,
    "Actor": roles.ActorSpec,
    "Reflection": roles.ReflectionSpec,
    "Program": ProgramSpec,
    "Prompts": prompts.Prompts,
    "Diagnosis": diagnosis.DiagnosisSpec,
    "Settlement": funds.SettlementSpec,
}
_STUDY: dict[str, type[BaseModel]] = {"Study": StudySpec}
_STATUS: dict[str, type[BaseModel]] = {
    "Lineage status": LineageStatus,
    "Study status": StudyStatus,
    "Condition": Condition,
    "Checkpoint": Checkpoint,
}
_TITLES = {
    frozenset(structural_schema(model)["properties"]): title
    for title, model in (_LINEAGE | _STUDY | _STATUS).items()
}
"""By the names of its fields, each object that has a section, so that it is described only once."""
_BOOKKEEPING = {"study", "storeAccess", "totals", "lastExit"}
"""What Plasticity writes for its own use. Only `kubectl explain` lists their parts."""


def _link(field: Schema) -> str | None:
    title = _TITLES.get(frozenset(field.get("properties", ())))
    return title and f"[{title}](#{title.lower().replace(' ', '-')})"


def _values(field: Schema) -> str:
    if "enum" in field:
        return _names(field["enum"])
    if "type" not in field:
        return "number or object"
    if field["type"] == "array":
        return f"list of {_link(field['items']) or field['items']['type']}s"
    if "maximum" in field:
        lowest = f"above {field['minimum']:,} up" if "exclusiveMinimum" in field else f"{field['minimum']:,}"
        return f"{field['type']}, {lowest} to {field['maximum']:,}"
    if "minimum" in field:
        return f"{field['type']}, {field['minimum']:,} or more"
    return _link(field) or str(field["type"])


def _rows(schema: Schema, prefix: str = "") -> Iterator[list[str]]:
    for name, field in schema.get("properties", {}).items():
        default = "" if field.get("default", {}) == {} else f"`{json.dumps(field['default'])}`"
        required = name in schema.get("required", [])
        yield [f"`{prefix}{name}`", _values(field), "required" if required else default, field["description"]]
        parts = {".": field, "[].": field.get("items", {}), ".*.": field.get("additionalProperties", {})}
        for joint, part in parts.items():
            if not _link(part) and prefix + name not in _BOOKKEEPING:
                yield from _rows(part, prefix + name + joint)


def _names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _table(lines: list[list[str]]) -> str:
    header, *rows = ("| " + " | ".join(" ".join(cell.split()) for cell in line) + " |" for line in lines)
    return "\n".join([header, "|---" * len(lines[0]) + "|", *rows])


def _section(title: str, model: type[BaseModel]) -> str:
    lines = [["field", "values", "default", "meaning"], *_rows(structural_schema(model))]
    if title in _STATUS:
        lines = [[name, values, meaning] for name, values, _, meaning in lines]
    return f"## {title}\n\n{_table(lines)}"


def _preset_rows() -> Iterator[list[str]]:
    yield ["preset", *SPLITS, "allowed levels", "a game has", "a reflection has"]
    for name, preset in sorted(presets().items()):
        plans = [preset.splits[split] for split in SPLITS]
        limits = preset.limits
        allowance = f"{limits.actor_calls} calls" if limits.actor_calls else f"{limits.active_seconds} s"
        yield [
            f"`{name}`",
            *(f"{plan.games} at {', '.join(map(str, plan.levels))}" if plan.games else "" for plan in plans),
            f"{preset.levels[0]} to {preset.levels[-1]}",
            f"{allowance}, {limits.actor_tool_seconds} s a tool call",
            f"{limits.reflection_calls} calls, {limits.reflection_tool_seconds} s a tool call, "
            f"{limits.reflection_attempts} attempts",
        ]


def manifest_page() -> str:
    paths = sorted(lineage.ADJUSTABLE - {"rounds"})
    return _PAGE.format(
        adjustable=_names(path for path in paths if "model." not in path),
        adjustable_in_model=_names(
            path.removeprefix("model.") for path in paths if path.startswith("model.")
        ),
        lineage="\n\n".join(_section(*each) for each in _LINEAGE.items()),
        presets=_table(list(_preset_rows())),
        rest="\n\n".join(_section(*each) for each in (_STUDY | _STATUS).items()),
    )
