"""The CustomResourceDefinitions. Rules that span fields are stated again here, in CEL, for the API server."""

from pydantic import BaseModel

from plasticity.api.checkpoint import Checkpoint
from plasticity.api.lineage import ADJUSTABLE, GROUP, NO_BASELINE_BESIDE, VERSION, Lineage, LineageSpec
from plasticity.api.program import AGENT_PROVIDERS
from plasticity.api.resource import NAME_PATTERN
from plasticity.api.splits import SPLITS
from plasticity.api.status import LineageStatus
from plasticity.api.study import Study, StudySpec
from plasticity.api.study_status import StudyStatus
from plasticity.games.catalog import built_in_names, presets
from plasticity.kube.schemas.structural import Schema, structural_schema

_IMMUTABLE = "is immutable, as it defines the experiment: use a new Lineage"
_NAMES = ("model.name", "reflection.model.name")
_AGE = ("Age", "date", ".metadata.creationTimestamp")
_MESSAGE = ("Message", "string", '.status.conditions[?(@.type=="Ready")].message')
_LINEAGE_COLUMNS = [
    ("Model", "string", ".spec.model.name"),
    ("Environment", "string", ".spec.environment.preset"),
    ("Checkpoint", "integer", ".status.checkpoint"),
    ("Held-out", "number", ".status.heldOutScore"),
    ("Spend-USD", "number", ".status.spendUsd"),
    ("State", "string", ".status.state"),
    _AGE,
]
_LINEAGE_WIDE_COLUMNS = [
    ("P-sat", "number", ".status.plasticity.pSat"),
    ("Forecast-USD", "number", ".status.forecastUsd"),
    _MESSAGE,
]
_STUDY_COLUMNS = [
    ("Lineages", "string", ".status.progress"),
    ("Spend-USD", "number", ".status.spendUsd"),
    ("Budget-USD", "number", ".spec.budget.maxUsd"),
    ("State", "string", ".status.state"),
    ("Verdict", "string", ".status.verdict"),
    _AGE,
]
_CHECKPOINT_COLUMNS = [
    *((split, "number", f".status.splits.{split}.score") for split in SPLITS),
    ("Learning-USD", "number", ".status.learningCostUsd"),
    ("State", "string", ".status.state"),
    _AGE,
]


def _require(schema: Schema, rule: str, message: str, field: str | None = None) -> None:
    entry = {"rule": rule, "message": message} | ({"fieldPath": f".{field}"} if field else {})
    schema.setdefault("x-kubernetes-validations", []).append(entry)


def _freeze(schema: Schema, prefix: str = "") -> None:
    """The rules sit on the parent, since a rule on an optional field misses its coming and going."""
    for name, field in schema["properties"].items():
        if prefix + name in {*ADJUSTABLE, *_NAMES}:
            continue
        if any(path.startswith(f"{prefix}{name}.") for path in ADJUSTABLE):
            _freeze(field, f"{prefix}{name}.")
            continue
        rule = (
            f"has(self.{name}) ? has(oldSelf.{name}) && self.{name} == oldSelf.{name} : !has(oldSelf.{name})"
        )
        _require(schema, rule, _IMMUTABLE, name)


def _limit_to_presets(environment: Schema) -> None:
    """Only its engine knows a plug-in, so the rest of what it is asked for is checked there."""
    names = built_in_names()
    _require(
        environment["properties"]["preset"],
        f"self.contains('.') || self in {names}",
        f"must be one of {', '.join(names)}, or a plug-in's preset, whose name has a dot",
    )
    for name, preset in sorted(presets().items()):
        low, high = preset.levels[0], preset.levels[-1]
        for split in SPLITS:
            levels = f"self.{split}.levels"
            _require(
                environment,
                f"self.preset != '{name}' || !has({levels}) || {levels}.all(n, n >= {low} && n <= {high})",
                f"must be from {low} to {high} for {name}",
                f"{split}.levels",
            )


def spec_schema() -> Schema:
    spec: Schema = structural_schema(LineageSpec) | {
        "description": "The experiment, and how fast and far to run it."
    }
    model = spec["properties"]["model"]
    judge = spec["properties"]["diagnosis"]["properties"]["judge"]
    reflection = spec["properties"]["reflection"]
    for each in (model, reflection["properties"]["model"], judge):
        _require(
            each,
            "self.provider != 'openai-compatible' || has(self.baseUrl)",
            "baseUrl is required for provider openai-compatible",
        )
    _require(judge, "self.provider != 'baseline'", "judge must be a language model, not a baseline")
    _require(
        model,
        "self.provider != 'baseline' || self.name in ['random', 'learner', 'reference']",
        "name must be random, learner or reference for provider baseline",
    )
    _require(
        spec,
        "self.model.provider == 'baseline' || has(self.budget)",
        "budget.maxUsd is required for every provider but baseline",
    )
    providers = "[self.model.provider, self.reflection.model.provider]"
    _require(spec, f"!has(self.reflection.model) || !('baseline' in {providers})", NO_BASELINE_BESIDE)
    for agent, provider in AGENT_PROVIDERS.items():
        rule = f"self.agent != '{agent}' || self.model.provider == '{provider}'"
        _require(spec, rule, f"agent {agent} needs model.provider {provider}")
        learner = "(has(self.reflection.model) ? self.reflection.model.provider : self.model.provider)"
        rule = (
            f"!has(self.reflection.agent) || self.reflection.agent != '{agent}' || {learner} == '{provider}'"
        )
        _require(spec, rule, f"reflection.agent {agent} needs a model of provider {provider}")
    rule = "(self.agent == 'program') == has(self.actor.program)"
    _require(spec, rule, "agent: program and actor.program go together")
    _require(
        reflection,
        "(has(self.method) && self.method == 'program') == has(self.program)",
        "method: program and program go together",
    )
    none = {
        split: f"has(self.environment.{split}.games) && self.environment.{split}.games == 0"
        for split in SPLITS
    }
    _require(spec, f"!({' && '.join(none.values())})", "every split has 0 games", "environment")
    _require(
        spec,
        f"self.rounds == 0 || self.reflection.evidence == 'none' || !({none['train']})",
        "reflection needs training games",
        "rounds",
    )
    _require(spec["properties"]["rounds"], "self >= oldSelf", "can be raised but not lowered")
    start = spec["properties"]["startFrom"]
    _require(start, "!has(self.folder)", "is for local runs: use files on a cluster", "folder")
    _require(
        start,
        "has(self.folder) || has(self.lineage) != has(self.files)",
        "give exactly one of lineage and files",
    )
    _require(start, "has(self.lineage) == has(self.checkpoint)", "lineage and checkpoint go together")
    rule = "!has(self.gate) || self.evidence != 'none'"
    _require(reflection, rule, "a gate is experience, so it cannot go with evidence: none")
    _require(reflection, "has(self.model) == has(oldSelf.model)", _IMMUTABLE, "model")
    _limit_to_presets(spec["properties"]["environment"])
    _freeze(spec)
    for name in _NAMES:
        accepted = (
            f"has(self.acceptChanges) && '{name}' in self.acceptChanges && self.acceptChanges['{name}']"
        )
        absent = " || ".join(f"!has({each}.{name.removesuffix('.name')})" for each in ("self", "oldSelf"))
        rule = f"{absent} || self.{name} == oldSelf.{name} || {accepted} == self.{name}"
        _require(spec, rule, f"{_IMMUTABLE}, or name the change in acceptChanges", name)
    spec["properties"]["settlements"] |= {
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["through"],
    }
    return spec


def _resource_schema(resource: type[BaseModel], spec: Schema, status_model: type[BaseModel]) -> Schema:
    status: Schema = structural_schema(status_model) | {
        "description": "A summary of the records in the store."
    }
    status["properties"]["conditions"] |= {
        "x-kubernetes-list-type": "map",
        "x-kubernetes-list-map-keys": ["type"],
    }
    return {
        "type": "object",
        "description": resource.__doc__,
        "required": ["spec"],
        "properties": {
            "metadata": {
                "type": "object",
                "properties": {"name": {"type": "string", "pattern": NAME_PATTERN}},
            },
            "spec": spec,
            "status": status,
        },
    }


def _checkpoint_schema() -> Schema:
    schema = structural_schema(Checkpoint)
    _require(schema["properties"]["spec"], "self == oldSelf", "is immutable")
    return schema


def _columns(columns: list[tuple[str, str, str]], priority: int = 0) -> list[Schema]:
    return [
        {"name": name, "type": kind, "jsonPath": path, "priority": priority} for name, kind, path in columns
    ]


def _definition(kind: str, plural: str, schema: Schema, columns: list[Schema]) -> Schema:
    version = {
        "name": VERSION,
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "additionalPrinterColumns": columns,
        "schema": {"openAPIV3Schema": schema},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{GROUP}"},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural, "singular": kind.lower(), "categories": ["plasticity"]},
            "versions": [version],
        },
    }


def definitions() -> list[Schema]:
    lineage = _resource_schema(Lineage, spec_schema(), LineageStatus)
    study_spec = structural_schema(StudySpec) | {"description": "The arms, and how far to compare them."}
    study = _resource_schema(Study, study_spec, StudyStatus)
    return [
        _definition(
            "Lineage", "lineages", lineage, _columns(_LINEAGE_COLUMNS) + _columns(_LINEAGE_WIDE_COLUMNS, 1)
        ),
        _definition("Study", "studies", study, _columns(_STUDY_COLUMNS) + _columns([_MESSAGE], 1)),
        _definition("Checkpoint", "checkpoints", _checkpoint_schema(), _columns(_CHECKPOINT_COLUMNS)),
    ]
