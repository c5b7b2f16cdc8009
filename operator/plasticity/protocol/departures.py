"""Each way in which a run differs from the paper, or decides what the paper leaves open."""

import math
from collections.abc import Mapping

from plasticity.api.lineage import LineageSpec
from plasticity.api.splits import Split
from plasticity.episodes.interface import Episodes
from plasticity.games.interface import Limits, SplitPlan
from plasticity.inventory.validate_tracking import MAX_BYTES, MAX_FILES
from plasticity.sandbox.guest.limits import OUTPUT_BYTES
from plasticity.store.records import Origin

RULINGS = (
    "The built-in prompts give the paper's facts in other words.",
    "An unchanged inventory is valid, and tracking may cite training games of any checkpoint so far.",
    "Traces for reflection hold what the actor wrote and ran, but not its reasoning.",
    f"A tool call's output is cut to {OUTPUT_BYTES:,} bytes. An inventory may have {MAX_FILES:,} files and "
    f"{MAX_BYTES >> 20} MiB. The paper gives no such limits.",
    "Training games are played at the last checkpoint too, and count towards no checkpoint's learning cost.",
    "The fit is by binomial maximum likelihood, or least squares for points, within this project's bounds. "
    "A rise must pass a significance test as well as the paper's 10-point rule. The intervals are our own.",
    "A diagnosis derives each decision's outcome from the verified failures, overrules a claim of use "
    "without execution evidence, takes a forfeit for no decision, and leaves out games that it cannot label.",
)


def departures(
    spec: LineageSpec,
    episodes: Episodes,
    splits: Mapping[Split, SplitPlan],
    limits: Limits,
    origin: Origin | None,
) -> list[str]:
    """What the manifest changes comes first."""
    preset, found = episodes.preset, []
    if origin:
        found.append(_inheritance(origin))
    if spec.design == "lean":
        scored = (
            "the score is that of the id games."
            if splits["id"].games
            else "a checkpoint's score is that of its training games, which reflection reads only afterwards."
        )
        found.append(f"The design is lean: {scored}")
    if spec.reflection.model:
        found.append("Another model reflects than plays. Learning cost is what both spend.")
    if spec.reflection.evidence == "none":
        found.append("Reflection is shown no game. Any training games still count as learning cost.")
    if gate := spec.reflection.gate:
        found.append(
            f"A candidate must not do clearly worse than its parent in {gate.games} fresh training games."
        )
    if spec.actor.preload_inventory:
        found.append("The inventory is loaded into each game at its start.")
    elif episodes.has_interpreter:
        found.append(
            "The inventory's tools are not loaded automatically: the actor must call load_python. The "
            "paper's interpreter exposes them."
        )
    for split, plan in splits.items():
        if plan != (usual := preset.splits[split]):
            ours, theirs = (_described(each, len(preset.sides)) for each in (plan, usual))
            found.append(f"The {split} split has {ours}, not {theirs}.")
    for name in limits.__struct_fields__:
        if (value := getattr(limits, name)) != (papers := getattr(preset.limits, name)):
            found.append(f"The limit on {name.replace('_', ' ')} is {value}, not {papers or 'none'}.")
    if spec.actor.max_output_tokens:
        found.append(f"A game is forfeited after {spec.actor.max_output_tokens} output tokens.")
    if spec.sandbox.allow_imports:
        found.append("The actor's interpreter may import modules and open files.")
    elif episodes.has_interpreter:
        found.append(
            "The actor's interpreter has all of Python's builtins but import, open, eval, exec, compile, "
            "input and breakpoint. The paper's has fewer: it lacks `object`, for one."
        )
    if own := [name for name, template in spec.prompts.model_dump().items() if template]:
        found.append(f"The manifest replaces these prompts: {', '.join(own)}.")
    found.append(f"Each sandbox has {spec.sandbox.cpu:g} CPU and {spec.sandbox.memory} of memory.")
    if preset.bank and spec.environment.openings:
        found.append(preset.bank.rulings[spec.environment.openings])
    return [*found, *preset.rulings, *episodes.rulings, *RULINGS]


def _described(plan: SplitPlan, sides: int) -> str:
    """Each level is played from every side before the next, so few games reach only the first levels."""
    if not plan.games:
        return "no games"
    played = plan.levels[: math.ceil(plan.games / sides)]
    games, levels = "game" + "s" * (plan.games > 1), "level" + "s" * (len(played) > 1)
    return f"{plan.games} {games} at {levels} {', '.join(map(str, played))}"


def _inheritance(origin: Origin) -> str:
    source = f"checkpoint {origin.checkpoint} of {origin.lineage}" if origin.lineage else "supplied files"
    without = f", without {', '.join(origin.without)}" if origin.without else ""
    cost = f"${origin.inherited.usd:,.4f}" if origin.inherited else "an unknown sum"
    return f"It starts from {source}{without}. Learning that cost {cost}, on top of its own."
