"""Writes the Study that measures each artifact by leaving it out."""

import hashlib
from typing import Any

from plasticity.api.lineage import GROUP, VERSION
from plasticity.api.splits import SPLITS
from plasticity.errors import BadInput
from plasticity.inventory.removal import files_by_artifact, removable_with
from plasticity.store.reader import StoredLineage

NAME_CHARACTERS = 30
"""Of the Study and of an arm, which together name a lineage."""
_NOT_CARRIED = {
    *("rounds", "budget", "seed", "design", "study", "settlements", "accept_changes"),
    *("suspend", "start_from", "more_games", "stop_when_saturated", "reflection", "diagnosis"),
}


def ablation_study(
    lineage: StoredLineage, checkpoint: int, games: int | None, max_usd: float | None
) -> dict[str, Any]:
    """A control with the whole inventory, then an arm without each artifact. All play the same games."""
    experiment, files = lineage.head.experiment, lineage.inventory_at(checkpoint)
    groups = list(
        dict.fromkeys(tuple(removable_with(files, artifact)) for artifact in files_by_artifact(files))
    )
    if not groups:
        raise BadInput("NothingToAblate", f"{experiment.name} has no artifact at checkpoint {checkpoint}")
    spec = experiment.spec.model_dump(mode="json", exclude_defaults=True, exclude=_NOT_CARRIED)
    # It reflects no more, but its method says what the actor is given.
    if method := experiment.spec.reflection.model_dump(exclude_defaults=True, include={"method", "program"}):
        spec["reflection"] = method
    for split in SPLITS:
        count = (games or experiment.splits[split].games) if split == experiment.main_split else 0
        spec["environment"][split] = spec["environment"].get(split, {}) | {"games": count}
    spec |= {"rounds": 0, "startFrom": {"lineage": experiment.name, "checkpoint": checkpoint}}
    arms = [
        {"name": _name("-".join(["no", *group])), "startFrom": {"without": list(group)}} for group in groups
    ]
    study = {"template": spec, "arms": [{"name": "whole"}, *arms], "replicates": 1}
    study |= {"design": experiment.spec.design, "seed": experiment.seed}
    if each_usd := max_usd or (experiment.spec.budget and experiment.spec.budget.max_usd):
        study["budget"] = {"maxUsd": each_usd * (len(arms) + 1)}
    name = _name(f"{experiment.name}-c{checkpoint}")
    return {"apiVersion": f"{GROUP}/{VERSION}", "kind": "Study", "metadata": {"name": name}, "spec": study}


def _name(wanted: str) -> str:
    name = wanted.lower()
    if len(name) <= NAME_CHARACTERS:
        return name
    return f"{name[: NAME_CHARACTERS - 9].rstrip('-.')}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
