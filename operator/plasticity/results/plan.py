"""What a lineage would cost, and how much its games could show."""

import math
from typing import cast

import numpy as np
from msgspec.structs import replace

from plasticity.api.lineage import Lineage, LineageSpec
from plasticity.errors import BadInput, about_model
from plasticity.learning.catalog import method_for
from plasticity.models.ledger import FIELDS, Role
from plasticity.models.prices import PriceList, freeze_prices
from plasticity.protocol.experiment import plan_limits, plan_splits
from plasticity.protocol.gate import summarise
from plasticity.protocol.presets import preset_in
from plasticity.results.estimates import Estimate, assumed, episodes, piloted
from plasticity.results.tables import Row
from plasticity.run.price_lists import Pricing, repriced
from plasticity.store.interface import Store
from plasticity.store.reader import StoredLineage
from plasticity.store.summary import CheckpointSummary
from plasticity_analysis import Curve, Scale, Unfittable, normalised, simulate
from plasticity_analysis.combined_curve import game_of
from plasticity_analysis.curve import Floats

MORE_GAMES = (1, 2, 4, 8)
STEEPNESS = 2
MOST_POINTS = 10**12
RANGES = ("calls_low", "calls_high", "low_usd", "high_usd")


def plan_of(
    store: Store,
    lineage: Lineage,
    pilot: StoredLineage | None,
    start: float,
    rise: float,
    saturates_at: int | None,
    *,
    alone: bool = True,
) -> Row:
    """A Study's lineage is not `alone`: it has no budget of its own, and its P_sat is not simulated."""
    spec = lineage.spec
    preset = preset_in(store, spec.environment.preset, spec.environment.options)
    splits, limits, prices = plan_splits(spec, preset), plan_limits(spec, preset), _planned_prices(spec)
    scale = cast(Scale, preset.points_scale if preset.raw_scores else "percent")
    ceiling = MOST_POINTS if preset.raw_scores else 100
    if not 0 <= start <= start + rise <= ceiling:
        raise BadInput(
            "InvalidArguments", f"--start and --rise must be 0 or more, and add up to {ceiling:,} at most"
        )

    notes: list[str] = []
    seen = _pilot_checkpoints(pilot, spec, prices, notes) if pilot else []
    counts, method = episodes(splits, spec), method_for(spec)
    each: dict[str, Estimate] = {
        phase: piloted(phase, seen)
        or assumed(phase, limits, prices.of("reflection" if phase == "reflection" else "actor"), method)
        for phase in counts
        if phase != "gate" and phase != "trial"
    }
    if pilot and (theirs := pilot.head.experiment.spec.reflection.method) != spec.reflection.method:
        each["reflection"] = assumed("reflection", limits, prices.of("reflection"), method)
        notes.append(f"The pilot learns by another method, {theirs}, so its reflections are not used.")
    if each["reflection"].basis.startswith("assumed"):
        notes += method.unknowns
    if spec.actor.program and each["train"].basis.startswith("assumed"):
        notes.append("What spec.actor.program asks of its model cannot be known. Run a few games as a pilot.")
    each["gate"] = each["train"]._replace(basis="as training games, for one candidate a round")
    calls, usd, _ = each["train"]
    each["trial"] = Estimate(
        calls._replace(low=0), usd._replace(low=0), "as training games, from none to all"
    )
    work = [_work_row(phase, count, each[phase]) for phase, count in counts.items() if count]
    total = {name: sum(row[name] for row in work) for name in RANGES}
    if not spec.model.paid:
        notes.append("A baseline is a script. Its dollars are nominal, and nothing is billed.")
    if not pilot:
        notes.append(
            "The range is no bound, and assumes that prompts are cached. A pilot narrows it: --pilot NAME."
        )
    if spec.stop_when_saturated:
        notes.append("This is for every round. It costs less if it stops when saturated.")
    if spec.diagnosis:
        notes.append(
            f"The diagnosis comes on top, up to its budget of ${spec.diagnosis.budget.max_usd:,.2f}."
        )
    if alone and spec.more_games:
        notes.append("The cost includes moreGames, but the simulation does not.")
    if alone and spec.budget and spec.budget.max_usd < total["high_usd"]:
        verb = "will probably" if spec.budget.max_usd < total["low_usd"] else "may"
        notes.append(f"The run {verb} pause at its budget of ${spec.budget.max_usd:,.2f}.")

    truth = {"start": start, "rise": rise, "saturates_at": saturates_at or max(1, spec.rounds // 2)}
    games = {split: plan.games for split, plan in splits.items()}
    gate = (counts["gate"] + counts["trial"]) // max(1, spec.rounds)
    scores = true_scores(truth, spec.rounds)
    precision = _precision(scores, scale, games["train"], games["id"], gate, each, notes) if alone else []
    return {
        "lineage": lineage.metadata.name,
        "checkpoints": spec.rounds + 1,
        "games": counts["train"] + counts["evaluation"] + counts["gate"] + counts["trial"],
        "reflections": spec.rounds,
        **total,
        "prices": prices.source,
        "work": work,
        "truth": truth | {"scale": scale},
        "scored_games": games["id"] or games["train"],
        "precision": precision,
        "notes": notes,
    }


def _planned_prices(spec: LineageSpec) -> Pricing:
    """Every call is taken to get the tier that it asks for."""
    lists: dict[Role, PriceList] = {}
    for role in ("actor", "reflection"):
        with about_model(FIELDS[role]):
            prices = freeze_prices(model := spec.model_of(role))
        tiers = prices.flex if model.service_tier else prices.tiers
        lists[role] = replace(prices, tiers=tiers, flex=())
    return Pricing(lists)


def _pilot_checkpoints(
    pilot: StoredLineage, spec: LineageSpec, prices: Pricing, notes: list[str]
) -> list[CheckpointSummary]:
    experiment = pilot.head.experiment
    model = experiment.spec.model
    if game_of(experiment.preset) != game_of(spec.environment.preset):
        problem = f"plays {experiment.preset}, not {spec.environment.preset}"
    elif spec.model.paid and not model.paid:
        problem = "is a script, which says nothing of what a language model costs"
    elif not pilot.head.checkpoints[0].splits:
        problem = "has not finished a game"
    else:
        pairs = ((experiment.spec.model_of(role).name, spec.model_of(role).name) for role in prices.lists)
        for theirs, ours in dict.fromkeys(pair for pair in pairs if pair[0] != pair[1]):
            notes.append(f"The pilot's tokens are those of {theirs}, at {ours}'s prices.")
        if experiment.options != spec.environment.options:
            notes.append(f"The pilot has other options: it plays {experiment.task}.")
        if len(pilot.head.checkpoints) <= spec.rounds:
            notes.append("Costs can move beyond the pilot's as the inventory grows.")
        # Its gate's and trial games are left out of its reflections' cost, as the plan counts its own.
        records = (
            replace(old, ledger=[] if old.key.part in ("gate", "trial") else repriced(old.ledger, prices))
            for old in pilot.records()
        )
        return summarise(pilot.head.checkpoints[0].inventory, records, experiment)
    raise BadInput("InvalidPilot", f"--pilot: {experiment.name} {problem}")


def _work_row(phase: str, count: int, each: Estimate) -> Row:
    calls, usd = each.calls.times(count), each.usd.times(count)
    return {
        "phase": phase,
        "episodes": count,
        "calls_low": round(calls.low),
        "calls_high": round(calls.high),
        "low_usd": usd.low,
        "high_usd": usd.high,
        "basis": each.basis,
    }


def true_scores(truth: Row, rounds: int) -> Floats:
    """Of the learner that is simulated."""
    # 90% comes just before the checkpoint, so that rounding cannot move C* to the next.
    risen = 9 * (np.arange(rounds + 1.0) / (truth["saturates_at"] - 0.5)) ** STEEPNESS
    return np.asarray(truth["start"] + truth["rise"] * risen / (1 + risen))


def _precision(
    scores: Floats,
    scale: Scale,
    train: int,
    held_out: int,
    gate: int,
    each: dict[str, Estimate],
    notes: list[str],
) -> list[Row]:
    """Without held-out games the fit is on training games, so more of them also raise the learning cost."""
    steps = np.arange(len(scores), dtype=float)
    spread = None if scale == "percent" else float(scores[-1] - normalised(np.zeros(1), scale)[0])
    middle = {phase: math.sqrt(estimate.usd.low * estimate.usd.high) for phase, estimate in each.items()}
    rows = []
    for times in MORE_GAMES:
        games = (held_out or train) * times
        round_usd = ((train if held_out else games) + gate) * middle["train"] + middle["reflection"]
        cost, counts = steps * (round_usd or 1), np.full(len(steps), float(games))
        try:
            curve = Curve("the plan", None, tuple(range(len(steps))), cost, counts, scores, scale=scale)
            power = simulate(curve, spread=spread)
        except Unfittable as why:
            notes.append(str(why))
            return []
        extra = each["evaluation" if held_out else "train"].usd.times((games - games // times) * len(steps))
        rates = {"true_p_sat": power.true_plasticity, "ci_low": power.low, "ci_high": power.high}
        rates["ci_width"] = power.high - power.low
        rows.append(
            {"games": games, "detected": power.detected}
            | (rates if round_usd else dict.fromkeys(rates))
            | {"round_usd": round_usd, "extra_low_usd": extra.low, "extra_high_usd": extra.high}
        )
    return rows
