"""What a Study's lineages show so far: for its status, for `compare`, and to decide on more replicates."""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from plasticity.errors import BadInput
from plasticity_analysis.arms import contrasts
from plasticity_analysis.series import Unit
from plasticity_analysis.verdicts import Contrast

if TYPE_CHECKING:
    from plasticity.api.membership import Membership


class Entry(NamedTuple):
    name: str
    place: "Membership"
    """As it was when the lineage began, so that replicates which were added later count as added."""
    curve: Sequence[Mapping[str, Any]]
    """As `protocol.gauge.curve_rows` or `plasticity results` gives it."""
    complete: bool


def membership_columns(place: "Membership") -> dict[str, Any]:
    """What `compare_arms` needs beside a curve."""
    planned = {"min_replicates": place.replicates.min, "max_replicates": place.replicates.max}
    return {"arm": place.arm, "environment": place.environment, "replicate": place.replicate} | planned


def contrasts_of(
    entries: Sequence[Entry], split: str | None = None, unit: Unit | None = None
) -> list[Contrast]:
    """Empty for one arm. Cost is in tokens if an arm's model is free."""
    arms = list(dict.fromkeys(arm for each in entries for arm in each.place.arms))
    if len(arms) < 2:
        return []
    rows = [
        {**row, "lineage": each.name, "complete": each.complete} | membership_columns(each.place)
        for each in entries
        for row in each.curve
    ]
    free = any(row.get("learning_tokens") and not row["learning_cost_usd"] for row in rows)
    environments = max(each.place.environments for each in entries)
    unit = unit or ("tokens" if free else "usd")
    return contrasts(rows, arms=arms, environments=environments, split=split, unit=unit)


def is_decided(found: Sequence[Contrast], wanted: Collection["Membership"]) -> bool:
    """Also where no replicate could decide it: its arm is no longer `wanted`, or spends nothing to learn."""
    played = {(place.arm, place.environment) for place in wanted}
    return all(
        each.verdict != "undecided" or (each.replicates and each.spend is None)
        for each in found
        if (each.arm, each.environment) in played
    )


def check_places(begun: Mapping[str, "Membership"], wanted: Mapping[str, "Membership"]) -> None:
    """Refuses edits that no single lineage can see, and that would spoil the comparison. Both are by name."""
    names = {(place.arm, place.environment, place.replicate): name for name, place in wanted.items()}
    control = next(iter(wanted.values())).arms[0]
    for name, place in begun.items():
        if place.arms[0] != control:
            raise BadInput(
                "ExperimentChanged",
                f"spec.arms[0] is {control}, but {place.name} began with {place.arms[0]} as its control. "
                "Put that arm first again, or give the Study another name.",
            )
        if (renamed := names.get((place.arm, place.environment, place.replicate), name)) != name:
            raise BadInput(
                "ExperimentChanged",
                f"spec.environments: {name} would be paid for and counted again, as {renamed}. A Study "
                "cannot go from one environment to several, or back. Undo that, or give it another name.",
            )
