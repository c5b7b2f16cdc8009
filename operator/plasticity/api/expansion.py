"""The Lineages that a Study stands for."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from plasticity.api.documents import merged
from plasticity.api.funds import Budget
from plasticity.api.lineage import GROUP, Lineage, LineageSpec
from plasticity.api.manifest import read_part, read_resources
from plasticity.api.resource import NAME_PATTERN, Metadata
from plasticity.api.study import Study
from plasticity.errors import BadInput

STUDY_LABEL = f"{GROUP}/study"
LEAN_ROUNDS = 8
SEED_STRIDE = 1_000_003
"""So that Studies with neighbouring seeds share no replicate."""
MAX_LINEAGES = 2000

_NOT_A_LINEAGES = {
    "budget": "the Study has one for all, in spec.budget",
    "seed": "each replicate has its own, which spec.seed derives",
    "suspend": "set spec.suspend",
    "design": "set spec.design",
    "settlements": "list them in spec.settlements, under the name of their lineage",
    "study": "the Study writes it",
    "diagnosis": "it would spend outside the Study's budget. Run `plasticity diagnose` on a lineage",
}


def replicates_of(study: Study) -> list[list[Lineage]]:
    """Every replicate that may be run. Each lineage still has the whole budget, in place of its share."""
    cells, wanted = list(_cells(study)), study.spec.replicate_range
    if len(cells) * wanted.max > MAX_LINEAGES:
        raise _invalid(
            f"spec: a Study has at most {MAX_LINEAGES:,} lineages, not {len(cells) * wanted.max:,}"
        )
    for stem, count in Counter(stem for stem, _ in cells).items():
        if count > 1:
            raise _invalid(
                f"spec: {count} lineages would be {stem}-1. Give each arm and environment its own name"
            )
        if not re.fullmatch(NAME_PATTERN, name := f"{stem}-{wanted.max}"):
            raise _invalid(f"spec: the lineage {name} would have over 63 characters. Shorten the names")
    replicates = [[_lineage(study, *cell, number) for cell in cells] for number in range(1, wanted.max + 1)]
    if study.spec.settlements.keys() - {lineage.metadata.name for each in replicates for lineage in each}:
        raise _invalid(f"spec.settlements: each entry must name one of its lineages, such as {cells[0][0]}-1")
    return replicates


def budget_for(share: Decimal) -> Budget | None:
    """A budget must be above 0, and no call fits in the least one."""
    return Budget.model_validate({"maxUsd": max(float(share), 1e-12)}) if share.is_finite() else None


def with_share(lineage: Lineage, share: Decimal) -> Lineage:
    return lineage.model_copy(update={"spec": lineage.spec.model_copy(update={"budget": budget_for(share)})})


def read_lineages(path: Path) -> list[Lineage]:
    """A Study's first replicate stands for it."""
    found = ([each] if isinstance(each, Lineage) else replicates_of(each)[0] for each in read_resources(path))
    return [lineage for lineages in found for lineage in lineages]


def _lineage(study: Study, stem: str, first: LineageSpec, number: int) -> Lineage:
    assert first.study
    own = {
        "seed": (study.spec.seed + (number - 1) * SEED_STRIDE) % 2**31,
        "settlements": study.spec.settlements.get(f"{stem}-{number}"),
        "study": first.study.model_copy(update={"replicate": number}),
    }
    labels = study.metadata.labels | {STUDY_LABEL: study.metadata.name}
    metadata = Metadata(name=f"{stem}-{number}", namespace=study.metadata.namespace, labels=labels)
    identity = {"apiVersion": study.api_version, "kind": "Lineage"}
    return Lineage.model_validate(identity | {"metadata": metadata, "spec": first.model_copy(update=own)})


def _cells(study: Study) -> Iterator[tuple[str, LineageSpec]]:
    """For each environment and arm: the stem of its lineages' names, and the first replicate's spec."""
    spec = study.spec
    _refuse_study_fields("spec.template", spec.template)
    base, defaults = spec.template, {"rounds": LEAN_ROUNDS} if spec.design == "lean" else {}
    environments = [(each.name, each.model_extra or {}) for each in spec.environments or ()] or [(None, {})]
    for label, environment in environments:
        controls = None
        for place, arm in enumerate(spec.arms):
            own, at = arm.model_extra or {}, f"spec.arms[{place}]"
            _refuse_study_fields(at, own)
            _refuse_inherited_prices(at, base, own)
            _refuse_inherited_prices(f"{at}.reflection", base.get("reflection"), own.get("reflection"))
            shared = merged(base, {"environment": environment} if environment else {})
            common = spec.model_dump(include={"design", "budget", "suspend"})
            document = defaults | merged(shared, own) | common
            try:
                first = read_part(LineageSpec, document, ("spec",))
            except BadInput as error:
                where = str(error).removeprefix("spec: ").replace("spec.", "")
                if where.startswith("budget"):  # The Study's own field, which no arm may set.
                    raise BadInput("InvalidSpec", f"spec.{where}") from None
                raise _invalid(f"{at} ({arm.name}), merged over the template: {where.rstrip('.')}") from None
            played = label or re.sub("[^a-z0-9]+", "-", first.environment.preset.lower()).strip("-")
            if played != (controls := controls or played):
                raise _invalid(
                    f"{at}.environment.preset: {arm.name} would play {played} and the control {controls}, "
                    "so they could not be compared. List both in spec.environments"
                )
            membership = {
                "name": study.metadata.name,
                "arm": arm.name,
                "arms": [each.name for each in spec.arms],
                "environment": played,
                "environments": len(environments),
                "replicate": 1,
                "replicates": spec.replicate_range.model_dump(),
            }
            stem = "-".join([study.metadata.name, arm.name, *[played] * (len(environments) > 1)])
            yield stem, LineageSpec.model_validate(first.model_dump() | {"study": membership})


def _refuse_study_fields(at: str, part: Mapping[str, Any]) -> None:
    for field, advice in _NOT_A_LINEAGES.items():
        if field in part:
            raise _invalid(f"{at}.{field}: a Study's lineages cannot have this: {advice}")


def _refuse_inherited_prices(at: str, template: object, arm: object) -> None:
    shared, own = (part.get("model") if isinstance(part, dict) else None for part in (template, arm))
    if not (isinstance(shared, dict) and isinstance(own, dict) and shared.get("prices")) or "prices" in own:
        return
    if "name" in shared and own.get("name", shared["name"]) != shared["name"]:
        raise _invalid(f"{at}.model.prices: is required, as the template's prices are those of another model")


def _invalid(message: str) -> BadInput:
    return BadInput("InvalidSpec", f"{message}.")
