"""The Lineage manifest. Field docstrings become `kubectl explain` and the field reference."""

from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

from plasticity.api.diagnosis import DiagnosisSpec
from plasticity.api.funds import Budget, SettlementSpec, check_times
from plasticity.api.membership import Membership
from plasticity.api.model import ModelSpec
from plasticity.api.program import AGENT_PROVIDERS, ProgramSpec
from plasticity.api.prompts import Prompts, Template
from plasticity.api.resource import NAME_PATTERN, Metadata, Resource
from plasticity.api.roles import ActorSpec, ReflectionSpec

GROUP = "plasticity.dev"
VERSION = "v1alpha1"

ADJUSTABLE = frozenset(
    {
        "rounds",
        "budget",
        "parallelism",
        "suspend",
        "deletionPolicy",
        "stopWhenSaturated",
        "moreGames",
        "settlements",
        "acceptChanges",
        *(
            f"{model}.{field}"
            for model in ("model", "reflection.model")
            for field in ("apiKeySecretRef", "apiKeyEnv", "prices.cacheRead", "prices.cacheWrite")
        ),
        "diagnosis",
        "study",
    }
)
"""Paths under `spec` that may change after the start. All others define the experiment."""

NO_BASELINE_BESIDE = "with reflection.model, neither model may be a baseline, whose dollars are only nominal"


class SplitSpec(Resource):
    games: int | None = Field(default=None, ge=0, le=10_000)
    """How many games each checkpoint plays. Defaults to the preset's."""
    levels: list[int] | None = Field(default=None, min_length=1, max_length=64)
    """The opponent's strengths, taken in turn: Stockfish skills, GNU Go levels or Hex nodes per move."""


class EnvironmentSpec(Resource):
    preset: str = Field(min_length=1, max_length=63)
    """A built-in game, `tasks`, `problems`, or a plug-in's preset, whose name has a dot."""
    options: dict[str, JsonValue] = Field(default={})
    """The settings of `tasks`, `problems` or a plug-in. They are checked before anything is spent."""
    openings: Literal["fresh", "paper"] | None = None
    """Where Go and Hex games start. `fresh`, the default in Go and under `lean`, repeats no training game."""
    train: SplitSpec = SplitSpec()
    """The games that reflection learns from."""
    id: SplitSpec = SplitSpec()
    """Held-out games at the training difficulty."""
    ood: SplitSpec = SplitSpec()
    """Held-out games against stronger opponents."""


class SandboxSpec(Resource):
    cpu: float = Field(default=1, ge=0.05, le=256)
    """Cores for each sandbox, as a number. It decides how deep the model's own tools can search."""
    memory: str = Field(default="2Gi", pattern=r"^([1-9][0-9]{2,5}Mi|[1-9][0-9]{0,2}Gi)$", max_length=8)
    """Memory for each sandbox, in `Mi` (at least 100) or `Gi`."""
    allow_imports: bool = False
    """Lets the actor's Python interpreter import the standard library and open files."""

    @property
    def memory_bytes(self) -> int:
        return int(self.memory[:-2]) << {"Mi": 20, "Gi": 30}[self.memory[-2:]]


class StartFrom(Resource):
    lineage: str | None = Field(default=None, pattern=NAME_PATTERN, max_length=63)
    """A lineage in the same store, which on a cluster means the same namespace."""
    checkpoint: int | None = Field(default=None, ge=0, le=200)
    """The checkpoint whose inventory is taken. Required with `lineage`."""
    folder: str | None = Field(default=None, min_length=1, max_length=1000)
    """In place of `lineage`, for a local run: a folder, relative to the manifest."""
    files: dict[str, Template] | None = Field(default=None, max_length=64)
    """In place of `lineage`: the text of each file, by its path."""
    without: list[Annotated[str, Field(pattern=r"^AR-[0-9]+$", max_length=20)]] | None = Field(
        default=None, max_length=200
    )
    """Artifacts to leave out, by id."""

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if sum(source is not None for source in (self.lineage, self.folder, self.files)) != 1:
            raise ValueError("give exactly one of lineage, folder and files")
        if (self.lineage is None) != (self.checkpoint is None):
            raise ValueError("lineage and checkpoint go together")
        return self


class MoreGames(Resource):
    checkpoints: list[Annotated[int, Field(ge=0, le=200)]] = Field(min_length=1, max_length=201)
    """The checkpoints that get more games."""
    split: Literal["id", "ood"] = "id"
    """The held-out split."""
    games: int = Field(ge=1, le=10_000)
    """How many games that split then has in all, at each of those checkpoints."""


class LineageSpec(Resource):
    model: ModelSpec
    """The frozen model that plays. It also reflects, unless `reflection.model` names another."""
    environment: EnvironmentSpec
    """The game or tasks that it plays."""
    agent: Literal["builtin", "claude-code", "codex", "program"] = "builtin"
    """What drives the model in a game. Claude Code needs provider `anthropic`, and Codex needs `openai`."""
    rounds: int = Field(default=20, ge=0, le=200)
    """How often the model reflects, giving checkpoints 0 to `rounds`. Raise it to extend a lineage."""
    budget: Budget | None = None
    """The limit on what the lineage spends. Required for every provider but `baseline`."""
    parallelism: int = Field(default=16, ge=1, le=1024)
    """How many games and reflections may run at once."""
    seed: int = Field(default=0, ge=0, le=2**31 - 1)
    """Decides which games are played. Lineages with the same seed get the same games."""
    suspend: bool = False
    """Pauses the lineage with its games intact."""
    stop_when_saturated: bool = False
    """Ends the lineage early, once its training scores have levelled off."""
    more_games: list[MoreGames] | None = Field(default=None, max_length=50)
    """Adds held-out games to chosen checkpoints, also after the end. Learning cost stays as it was."""
    settlements: list[SettlementSpec] | None = Field(default=None, max_length=200)
    """What you were billed for `unconfirmed` calls. Until then, each holds its worst case of the budget."""
    accept_changes: dict[str, Annotated[str, Field(min_length=1, max_length=500)]] | None = Field(
        default=None, max_length=32
    )
    """Lets the lineage go on after its model was renamed or a version changed. Each entry is a new value."""
    start_from: StartFrom | None = None
    """The inventory of checkpoint 0, in place of an empty one."""
    deletion_policy: Literal["Retain", "Delete"] = "Retain"
    """On a cluster, whether the records stay in the store when you delete the Lineage."""
    sandbox: SandboxSpec = SandboxSpec()
    """The sandbox in which each game and reflection runs the model's code."""
    actor: ActorSpec = ActorSpec()
    """How the model plays, and the limits of one game."""
    reflection: ReflectionSpec = ReflectionSpec()
    """How the model learns, and the limits of one round."""
    prompts: Prompts = Prompts()
    """Your own templates, in place of the built-in ones."""
    diagnosis: DiagnosisSpec | None = None
    """Has a judge label failures and reuse after the last checkpoint. It can be added at any time."""
    design: Literal["paper", "lean"] = "paper"
    """`lean` skips the held-out games where training games are always new, and scores those instead."""
    study: Membership | None = None
    """The lineage's arm and replicate in a Study. The Study writes this, and you do not."""

    @model_validator(mode="after")
    def _check_budget(self) -> Self:
        if self.budget is None and self.model.paid:
            raise ValueError("budget.maxUsd is required for every provider but baseline")
        check_times(self.settlements)
        if self.reflection.model and not (self.reflection.model.paid and self.model.paid):
            raise ValueError(NO_BASELINE_BESIDE)
        return self

    @model_validator(mode="after")
    def _check_agents(self) -> Self:
        if (self.agent == "program") != (self.actor.program is not None):
            raise ValueError("agent: program and actor.program go together")
        if self.actor.program and not self.model.paid:
            raise ValueError("agent: program needs a language model, not a baseline")
        learner = "reflection.model" if self.reflection.model else "model"
        for role, field in (("actor", "model"), ("reflection", learner)):
            agent, provider = self.agent_of(role), self.model_of(role).provider
            if AGENT_PROVIDERS.get(agent, provider) != provider:
                hint = " to reflect. See reflection.agent" * (role == "reflection")
                raise ValueError(f"agent {agent} needs {field}.provider {AGENT_PROVIDERS[agent]}{hint}")
        return self

    def agent_of(self, role: str) -> str:
        """What drives the model in that role."""
        if role != "reflection":
            return self.agent
        if self.reflection.method != "paper":
            return "program" if self.reflection.program else "builtin"
        return self.reflection.agent or (self.agent if self.agent in AGENT_PROVIDERS else "builtin")

    @property
    def programs(self) -> dict[str, ProgramSpec]:
        """The user's own, by role."""
        named = {"actor": self.actor.program, "reflection": self.reflection.program}
        return {role: program for role, program in named.items() if program}

    @property
    def coding_agents(self) -> list[str]:
        """Those that its sandboxes must hold."""
        return sorted({self.agent, self.agent_of("reflection")} & AGENT_PROVIDERS.keys())

    @property
    def paid_models(self) -> dict[str, ModelSpec]:
        """By their paths under `spec`."""
        judge = self.diagnosis.judge if self.diagnosis else None
        models = {"model": self.model, "reflection.model": self.reflection.model, "diagnosis.judge": judge}
        return {path: model for path, model in models.items() if model and model.paid}

    def model_of(self, role: str) -> ModelSpec:
        return self.reflection.model if role == "reflection" and self.reflection.model else self.model


class Lineage(Resource):
    """One frozen model that plays, reflects and hands its inventory from checkpoint to checkpoint."""

    api_version: Literal["plasticity.dev/v1alpha1"]
    kind: Literal["Lineage"]
    metadata: Metadata
    spec: LineageSpec
