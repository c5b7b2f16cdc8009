"""Prompt templates. `{name}` is replaced and nothing is evaluated, since a manifest may supply the text."""

import re
from collections.abc import Mapping
from importlib.resources import files

from pydantic.alias_generators import to_camel

from plasticity.api.lineage import LineageSpec
from plasticity.errors import BadInput
from plasticity.games.interface import ACTOR_PLACEHOLDERS, Environment, Game, GameSetup
from plasticity.store.records import Experiment

_PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")
_COUNTS = {"used", "maximum", "remaining"}
PLACEHOLDERS: dict[str, set[str]] = {
    "system": {"python_rules"},
    "actor": ACTOR_PLACEHOLDERS,
    "actor_budget": _COUNTS,
    "actor_clock": _COUNTS,
    "handover": set(),
    "takeover": {"notes"},
    "recovery": set(),
    "reflection": {"max_calls", "tool_seconds"},
    "reflection_budget": _COUNTS,
    "reflection_final": _COUNTS,
    "no_evidence": set(),
    "playbook": {"setting", "games", "playbook", "room"},
    "instructions": {"instructions"},
    "preloaded": {"loaded", "artifacts"},
    "retry": {"latest_error"},
    "text_tool_calls": set(),
    "program_inventory": {"instruction_file"},
    "program_resume": set(),
}
_PYTHON_RULES = {
    False: "It cannot import modules or open files: use Bash for files, and load_python(path) to run one.",
    True: "It can import the standard library, and load_python(path) runs a file in it.",
}


def render(template: str, **values: object) -> str:
    return _PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), template)


def render_budget(template: str, used: int, maximum: int) -> str:
    return render(template, used=used, maximum=maximum, remaining=maximum - used)


def render_opening(experiment: Experiment, setup: GameSetup, game: Game | None = None) -> str:
    limits, shown = experiment.limits, "{state}" in experiment.prompts["actor"]
    return render(
        experiment.prompts["actor"],
        side=setup.side,
        state=game.described() if game and shown else "(not shown here)",
        max_calls=limits.actor_calls or "unlimited",
        tool_seconds=limits.actor_tool_seconds,
        active_minutes=limits.active_seconds // 60 if limits.active_seconds else "unlimited",
    )


def freeze_prompts(spec: LineageSpec, environment: Environment, usual: Mapping[str, str]) -> dict[str, str]:
    """The manifest's templates over the built-in ones, with the system prompt in its final form."""
    prompts = {}
    for name, allowed in PLACEHOLDERS.items():
        prompts[name] = (
            getattr(spec.prompts, name) or usual.get(name) or _built_in(name, environment)
        ).strip()
        if unknown := set(_PLACEHOLDER.findall(prompts[name])) - allowed:
            offer = ", ".join(f"{{{known}}}" for known in sorted(allowed)) or "none"
            raise BadInput(
                "InvalidSpec",
                f"spec.prompts.{to_camel(name)}: {{{min(unknown)}}} is no placeholder here. It has: {offer}",
            )
    prompts["system"] = render(prompts["system"], python_rules=_PYTHON_RULES[spec.sandbox.allow_imports])
    if spec.model.text_tool_calls:
        prompts["system"] += "\n\n" + prompts["text_tool_calls"]
    if spec.prompts.guide and environment.guide() is None:
        raise BadInput(
            "InvalidSpec", f"spec.prompts.guide: {spec.environment.preset} has no guide to replace"
        )
    if guide := spec.prompts.guide or environment.guide():
        prompts["guide"] = guide.strip()
    return prompts


def _built_in(name: str, environment: Environment) -> str:
    if name == "actor":
        return environment.actor_prompt()
    return built_in(f"{environment.kind}_system" if name == "system" else name)


def built_in(name: str) -> str:
    return (files("plasticity.session") / "prompts" / f"{name}.txt").read_text(encoding="utf-8")
