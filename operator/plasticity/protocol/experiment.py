"""Turns a manifest into a frozen experiment, and holds a resumed lineage to the one that it began as."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

from msgspec.structs import replace

from plasticity.agents.catalog import agent_for
from plasticity.api.lineage import ADJUSTABLE, Lineage, LineageSpec, SplitSpec
from plasticity.api.path_options import CONTENTS, PATH_OPTIONS
from plasticity.api.splits import SPLITS, Split
from plasticity.episodes.interface import Episodes
from plasticity.errors import BadInput, about_model
from plasticity.games.interface import Limits, Preset, SplitPlan
from plasticity.learning.catalog import method_for
from plasticity.models.ledger import FIELDS, Role
from plasticity.models.prices import freeze_prices
from plasticity.models.providers import output_limit
from plasticity.protocol.deals import deck_lasts, openings_of, with_openings
from plasticity.protocol.departures import departures
from plasticity.session.templates import freeze_prompts
from plasticity.store.layout import Head
from plasticity.store.records import EpisodeKey, Experiment, Origin, Terms


def plan_splits(spec: LineageSpec, preset: Preset) -> dict[Split, SplitPlan]:
    splits = {split: _plan_split(split, getattr(spec.environment, split), preset) for split in SPLITS}
    if spec.design == "lean":
        attempts = plan_limits(spec, preset).reflection_attempts
        unseen = not preset.training_games_recur or deck_lasts(
            preset.deck, spec, splits["train"].games, attempts
        )
        needless: list[Split] = ["ood", "id"] if unseen and splits["train"].games else ["ood"]
        for split in needless:
            if getattr(spec.environment, split) == SplitSpec():
                splits[split] = replace(splits[split], games=0)
    if not any(plan.games for plan in splits.values()):
        raise BadInput(
            "InvalidSpec", "spec.environment: every split has 0 games, so there is nothing to play"
        )
    if spec.stop_when_saturated and not splits["train"].games:
        raise BadInput("InvalidSpec", "spec.stopWhenSaturated: it needs training games to decide on")
    if spec.rounds and spec.reflection.evidence != "none" and not splits["train"].games:
        raise BadInput(
            "InvalidSpec", "spec.environment.train.games: reflection needs training games, or rounds: 0"
        )
    return splits


def largest_splits(spec: LineageSpec, preset: Preset) -> dict[Split, SplitPlan]:
    """How far each split's indexes go, with the gate's games and those that were added."""
    splits = plan_splits(spec, preset)
    wanted: list[tuple[Split, int]] = [(more.split, more.games) for more in spec.more_games or ()]
    if spec.reflection.gate:
        wanted.append(("train", splits["train"].games + spec.reflection.gate.games))
    for split, games in wanted:
        splits[split] = replace(splits[split], games=max(games, splits[split].games))
    return splits


def with_more_games(experiment: Experiment, spec: LineageSpec, begun: Iterable[EpisodeKey]) -> Experiment:
    return replace(experiment, more_games=enlarged_splits(experiment.splits, spec, begun))


def enlarged_splits(
    splits: Mapping[Split, SplitPlan], spec: LineageSpec, begun: Iterable[EpisodeKey] = ()
) -> dict[int, dict[Split, int]]:
    """A game that was begun stays planned: those that end first are no fair sample."""
    wanted: list[tuple[int, Split, int]] = [
        (key.checkpoint, key.part, key.number + 1) for key in begun if key.part in ("id", "ood")
    ]
    for more in spec.more_games or ():
        if max(more.checkpoints) > spec.rounds:
            raise BadInput("InvalidSpec", f"spec.moreGames: there is no checkpoint {max(more.checkpoints)}")
        if more.games < (usual := splits[more.split].games):
            raise BadInput(
                "InvalidSpec", f"spec.moreGames: games is the total, so it must be at least {usual}"
            )
        wanted += [(checkpoint, more.split, more.games) for checkpoint in more.checkpoints]
    enlarged: dict[int, dict[Split, int]] = {}
    for checkpoint, split, games in sorted(wanted):
        if games > splits[split].games:
            enlarged.setdefault(checkpoint, {})[split] = games
    return enlarged


def _plan_split(split: Split, asked: SplitSpec, preset: Preset) -> SplitPlan:
    usual, allowed = preset.splits[split], preset.levels
    for level in asked.levels or ():
        if level not in allowed:
            raise BadInput(
                "InvalidSpec",
                f"spec.environment.{split}.levels: {level} is outside {allowed[0]} to {allowed[-1]}",
            )
    return SplitPlan(usual.games if asked.games is None else asked.games, tuple(asked.levels or usual.levels))


def plan_limits(spec: LineageSpec, preset: Preset) -> Limits:
    if not preset.limits.active_seconds:
        timed = {
            "actor.activeSeconds": spec.actor.active_seconds,
            "actor.contextTokens": spec.actor.context_tokens,
        }
        for name, value in timed.items():
            if value:
                raise BadInput("InvalidSpec", f"spec.{name} does not apply to {spec.environment.preset}")
    asked = {
        "active_seconds": spec.actor.active_seconds,
        "actor_calls": spec.actor.max_calls,
        "actor_tool_seconds": spec.actor.tool_timeout_seconds,
        "reflection_calls": spec.reflection.max_calls,
        "reflection_tool_seconds": spec.reflection.tool_timeout_seconds,
        "reflection_attempts": spec.reflection.max_attempts,
    }
    return replace(preset.limits, **{name: value for name, value in asked.items() if value is not None})


def freeze_terms(spec: LineageSpec, role: Role) -> Terms:
    model = spec.model_of(role)
    with about_model(FIELDS[role]):
        return Terms(role, model.name, freeze_prices(model), output_limit(model))


def freeze(
    lineage: Lineage,
    episodes: Episodes,
    versions: dict[str, str],
    origin: Origin | None = None,
) -> Experiment:
    preset, method = episodes.preset, method_for(lineage.spec)
    spec = with_openings(lineage, openings_of(lineage.spec, preset)).spec
    splits, limits = plan_splits(spec, preset), plan_limits(spec, preset)
    actor = freeze_terms(spec, "actor")
    agent = agent_for(spec, episodes)
    return Experiment(
        name=lineage.metadata.name,
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        release=version("plasticity"),
        stored_spec=spec.model_dump(mode="json"),
        splits=splits,
        limits=limits,
        raw_scores=preset.raw_scores,
        points_scale=preset.points_scale if preset.raw_scores else None,
        prices=actor.prices,
        max_output_tokens=actor.max_output_tokens,
        reflector=freeze_terms(spec, "reflection") if spec.reflection.model else None,
        prompts=freeze_prompts(spec, episodes.environment, {**episodes.prompts, **agent.prompts}),
        versions=versions,
        departures=[
            *agent.departures,
            *method.departures,
            *departures(spec, episodes, splits, limits, origin),
        ],
        origin=origin,
        gate_games=spec.reflection.gate.games if spec.reflection.gate else 0,
        shows_instructions=not method.tracks,
        trial_games=method.trial_games,
        shows_games=spec.reflection.evidence != "none",
    )


def check_unchanged(head: Head, spec: LineageSpec, *, blank: bool) -> None:
    """Until a model has answered, a mistake in naming or reaching it can be mended.

    So can its other settings while the lineage is `blank`: none of its replies will be used.
    """
    experiment = head.experiment
    adjustable = set(ADJUSTABLE)
    for role in experiment.roles:
        mendable = role not in head.served_models or (blank and role == "actor")
        # A model's name and prices have rules of their own, in changes.py.
        fields = [*spec.model.model_dump()] if mendable else ["name", "prices"]
        adjustable |= {f"{FIELDS[role]}.{field}" for field in fields}
    if not (head.served_models or any(tally.games for tally in head.checkpoints[0].splits.values())):
        adjustable |= {"actor.program"}  # It could not start.
    if CONTENTS in experiment.versions:
        adjustable |= {f"environment.options.{name}" for name in PATH_OPTIONS if name in experiment.options}
    if spec.rounds < (reached := head.checkpoints[-1].index):
        raise BadInput(
            "ExperimentChanged", f"spec.rounds is {spec.rounds}, but checkpoint {reached} exists already."
        )
    began = experiment.spec.model_dump(mode="json")
    for path, old, new in differences(began, spec.model_dump(mode="json")):
        moved = path == "startFrom.folder" and old and new
        if not moved and not any(path == free or path.startswith(f"{free}.") for free in adjustable):
            raise BadInput(
                "ExperimentChanged",
                f"spec.{path} is {_shown(new)}, but lineage {experiment.name} began with {_shown(old)}. "
                "Put it back, or give the new experiment another name.",
            )


def with_paths(experiment: Experiment, spec: LineageSpec) -> Experiment:
    """So that `verify` looks for files that were moved where the last run found them."""
    if CONTENTS not in experiment.versions:
        return experiment
    environment = experiment.stored_spec["environment"] | {"options": spec.environment.options}
    return replace(experiment, stored_spec=experiment.stored_spec | {"environment": environment})


def differences(
    old: Mapping[str, Any], new: Mapping[str, Any], at: str = ""
) -> Iterator[tuple[str, Any, Any]]:
    for name in {**old, **new}:
        before, after = old.get(name), new.get(name)
        if isinstance(before, dict) and isinstance(after, dict):
            yield from differences(before, after, f"{at}{name}.")
        elif before != after:
            yield at + name, before, after


def _shown(value: object) -> str:
    return "no value" if value is None else f"{value!r:.80}"
