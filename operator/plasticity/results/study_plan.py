"""What a Study would cost, and the difference between its arms that it could detect."""

from collections.abc import Sequence

from plasticity.api.expansion import replicates_of
from plasticity.api.lineage import Lineage
from plasticity.api.membership import MAX_REPLICATES
from plasticity.api.study import Study
from plasticity.errors import BadInput
from plasticity.results.plan import plan_of, true_scores
from plasticity.results.studies import StudyResults
from plasticity.results.tables import Row
from plasticity.results.together import Together
from plasticity.store.interface import Store
from plasticity.store.reader import StoredLineage
from plasticity_analysis import power
from plasticity_analysis.combined_curve import game_of
from plasticity_analysis.looks import Planned

DIFFERENCES = (5, 10, 20)
_TOTALS = ("games", "reflections", "calls_low", "calls_high", "low_usd", "high_usd")


def study_plan_of(
    store: Store,
    study: Study,
    pilot: Sequence[StoredLineage],
    differences: Sequence[float],
    start: float,
    rise: float,
    saturates_at: int | None,
) -> Row:
    """Its totals are for the most replicates that it may run."""
    first, wanted = replicates_of(study)[0], study.spec.replicate_range
    pilots = [pilot_for(lineage, pilot) for lineage in first]
    if pilot and not any(pilots):
        raise BadInput("InvalidPilot", f"--pilot: it plays none of the games of {study.metadata.name}")
    plans = [
        plan_of(store, lineage, own, start, rise, saturates_at, alone=False)
        for lineage, own in zip(first, pilots, strict=True)
    ]
    places = [lineage.spec.study for lineage in first if lineage.spec.study]
    arms = [
        {"arm": place.arm, "environment": place.environment, "piloted": own is not None}
        | {name: plan[name] for name in (*_TOTALS, "prices")}
        for place, plan, own in zip(places, plans, pilots, strict=True)
    ]
    one = {name: sum(plan[name] for plan in plans) for name in _TOTALS}
    notes = list(dict.fromkeys(note for plan in plans for note in plan["notes"]))
    if (budget := study.spec.budget) and budget.max_usd < one["high_usd"] * wanted.max:
        fewest, most = (
            sum(one[end] * count <= budget.max_usd for count in range(1, wanted.max + 1))
            for end in ("high_usd", "low_usd")
        )
        covered = f"{fewest} to {most}" if fewest < most else most
        notes.append(f"Its budget of ${budget.max_usd:,.2f} covers {covered} of its {wanted.max} replicates.")

    def costed(count: int | None) -> Row:
        return {"replicates": count} | {name: count and one[name] * count for name in ("low_usd", "high_usd")}

    comparisons = (len(study.spec.arms) - 1) * places[0].environments
    spread, basis = (
        _spread(plans, pilot) if comparisons else (None, "It has one arm, so it compares nothing.")
    )
    planned, detects, needs = Planned(wanted.min, wanted.max), [], []
    if spread:
        detects = [
            costed(count) | {"difference": power.detectable(spread, count, planned, comparisons)}
            for count in dict.fromkeys(planned)
        ]
        needs = [
            {"difference": each} | costed(power.replicates_for(each, spread, comparisons, MAX_REPLICATES))
            for each in differences or DIFFERENCES
        ]
        if plans[0]["truth"]["scale"] == "percent" and (detects[-1]["difference"] or 0) > 100:
            notes.append(
                "A score has only 100 points, so expect no verdict. This Study can serve as a pilot."
            )
    return (
        {"study": study.metadata.name, "design": study.spec.design}
        | {"min_replicates": wanted.min, "max_replicates": wanted.max}
        | {name: total * wanted.max for name, total in one.items()}
        | {"arms": arms, "spread": spread, "basis": basis, "detects": detects, "needs": needs, "notes": notes}
    )


def pilot_for(lineage: Lineage, pilot: Sequence[StoredLineage]) -> StoredLineage | None:
    """One of the same game: of the same model and arm if there is one, and the furthest on."""
    spec = lineage.spec

    def likeness(stored: StoredLineage) -> tuple[bool, bool, bool, int]:
        own = stored.head.experiment.spec
        same_arm = bool(own.study and spec.study and own.study.arm == spec.study.arm)
        same_preset = own.environment.preset == spec.environment.preset
        return own.model.name == spec.model.name, same_preset, same_arm, len(stored.head.checkpoints)

    game = game_of(spec.environment.preset)
    return max(
        (each for each in pilot if game_of(each.head.experiment.preset) == game), key=likeness, default=None
    )


def _spread(plans: Sequence[Row], pilot: Sequence[StoredLineage]) -> tuple[float | None, str]:
    """Of one replicate's difference, in the comparison where it is widest, and what that rests on."""
    if any(plan["checkpoints"] < 2 for plan in plans):
        return None, "It has an arm with no rounds, so it has no mean gain to compare."
    if len(pilot) > 1:
        seen = [each for each in StudyResults(Together(pilot)).contrasts() if each.spread]
        if seen:
            widest = max(seen, key=lambda each: power.cautious_spread(each.spread or 0, each.replicates))
            spread = power.cautious_spread(widest.spread or 0, widest.replicates)
            return spread, (
                f"The difference varied by {widest.spread:,.1f} points over the pilot's {widest.replicates} "
                f"replicates. That is itself uncertain, so this takes {spread:,.1f}."
            )
    advice = "A pilot Study of two replicates or more measures it."
    if any(plan["truth"]["scale"] != "percent" for plan in plans):
        return None, f"Nothing says how much raw points vary between replicates. {advice}"
    spread = max(
        power.assumed_spread(
            true_scores(plan["truth"], plan["checkpoints"] - 1).tolist(), plan["scored_games"]
        )
        for plan in plans
    )
    return spread, (
        f"This assumes that a replicate's difference varies by {spread:.1f} points: the luck of its games, "
        f"and {power.LINEAGE_SPREAD} points between one arm's lineages, as in a simulation. {advice}"
    )
