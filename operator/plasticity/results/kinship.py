"""What makes two lineages alike. Every field of the manifest counts, unless it is named here."""

import hashlib
import json
from collections.abc import Iterator, Sequence

from msgspec.structs import asdict
from pydantic_core import to_jsonable_python

from plasticity.api.lineage import ADJUSTABLE
from plasticity.api.program import ProgramSpec
from plasticity.api.resource import Resource
from plasticity.api.splits import SPLITS
from plasticity.results.description import prompt_hashes
from plasticity.run.price_lists import model_of
from plasticity.store.reader import StoredLineage
from plasticity.store.studies import study_of

# Prices, splits and the starting inventory are compared as they were resolved, not as written.
_FREE = {*ADJUSTABLE, "seed", "study", "startFrom", "model.prices"} | {
    f"environment.{split}.{field}" for split in SPLITS for field in ("games", "levels")
}
_NO_SETTINGS = {"name", "api_key_secret_ref", "api_key_env", "prices"}
_OF_A_MODEL = ("spec.model.", "the served model")
_OF_A_TASK = ("spec.environment.", "splits.", "limits.", "prompts.")
_OF_LEARNING = ("spec.reflection.", "limits.reflection", *(f"splits.{split}.games" for split in SPLITS))


def _fields(section: Resource, at: str = "") -> Iterator[tuple[str, object]]:
    """A section that may be absent is one value, so that all lineages have the same paths."""
    for name, field in type(section).model_fields.items():
        if (path := f"{at}{field.alias}") not in _FREE:
            value = getattr(section, name)
            if isinstance(value, Resource) and field.annotation is type(value):
                yield from _fields(value, f"{path}.")
            elif isinstance(value, ProgramSpec):  # A message shows only how a value begins.
                digest = hashlib.sha256(json.dumps(value.summary).encode()).hexdigest()
                yield f"spec.{path}", f"{digest[:8]} ({value.summary['command']})"
            else:  # Each game has its own prompts, whose texts are compared within it.
                yield f"spec.{path}", "replaced" if at == "prompts." and value else value


def protocol_of(lineage: StoredLineage) -> frozenset[tuple[str, str]]:
    """Equal for lineages that differ only in name, seed, prices, starting inventory and when they stop."""
    head, experiment = lineage.head, lineage.head.experiment
    settings = dict(_fields(experiment.spec))
    settings["spec.model.maxOutputTokens"] = experiment.max_output_tokens
    if reflector := experiment.reflector:
        own = experiment.spec.model_of("reflection").model_dump(mode="json", exclude=_NO_SETTINGS)
        own["maxOutputTokens"] = reflector.max_output_tokens
        settings["spec.reflection.model"] = reflector.model
        settings |= {f"spec.reflection.model.{name}": value for name, value in own.items()}
    if served := head.served_models.get("reflection"):
        settings["spec.reflection.model as served"] = served
    settings |= {"the served model": head.served_model} if head.served_model else {}
    frozen = {
        f"splits.{name}": asdict(plan)
        for name, plan in experiment.splits.items()
        if plan.games or head.rounds
    }
    frozen |= {
        "limits": asdict(experiment.limits),
        "versions": experiment.versions,
        "prompts": prompt_hashes(experiment),
    }
    settings |= {f"{at}.{name}": value for at, values in frozen.items() for name, value in values.items()}
    return frozenset(
        (path, value if isinstance(value, str) else json.dumps(to_jsonable_python(value), sort_keys=True))
        for path, value in settings.items()
        if head.rounds or not path.startswith(_OF_LEARNING)
    )


def protocol_differences(lineages: Sequence[StoredLineage]) -> Iterator[str]:
    for path, values in differing_settings(lineages):
        sides = "; ".join(f"{value:.64} in {', '.join(names)}" for value, names in values.items())
        yield f"{path} differs: {sides}."


def differing_settings(lineages: Sequence[StoredLineage]) -> list[tuple[str, dict[str, list[str]]]]:
    """Who has each value. A model's settings are compared among its own lineages, and likewise a task's.

    The environments of one Study are meant to differ, so each is compared within itself.
    """
    one_study = len({study_of(each.head) for each in lineages}) == 1
    found: dict[tuple[str, object], dict[str, list[str]]] = {}
    for lineage in lineages:
        experiment = lineage.head.experiment
        within = one_study and (place := experiment.place) and place.environment
        for path, value in sorted(protocol_of(lineage)):
            model, task = path.startswith(_OF_A_MODEL), path.startswith(_OF_A_TASK)
            scope = model and model_of(experiment), task and experiment.task, within
            found.setdefault((path, scope), {}).setdefault(value, []).append(experiment.name)
    return [(path, values) for (path, _), values in found.items() if len(values) > 1]
