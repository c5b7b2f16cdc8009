"""The Lineage manifest. Field docstrings become `kubectl explain` and the field reference."""

import hashlib
from typing import Annotated, Any, Literal, Self

from pydantic import Field, JsonValue, model_validator

from plasticity.api.model import SETTINGS, ModelSpec
from plasticity.api.program import AGENT_PROVIDERS, ProgramSpec
from plasticity.api.resource import Resource
from plasticity.api.splits import Split

GROUP = "plasticity.dev"
VERSION = "v1alpha1"
NAME_PATTERN = r"^[a-z0-9]([-a-z0-9.]{0,61}[a-z0-9])?$"
LABEL_PATTERN = r"^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"
MAX_REPLICATES = 200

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
Seconds = Annotated[int, Field(ge=1, le=86_400)]
Label = Annotated[str, Field(pattern=LABEL_PATTERN, max_length=63)]
Template = Annotated[str, Field(min_length=1, max_length=65_536)]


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


class Budget(Resource):
    max_usd: float = Field(gt=0, le=100_000_000)
    """The most that may be spent, in USD. Work pauses there, and goes on when you raise it."""


class SettlementSpec(Resource):
    through: str = Field(pattern=r"^[0-9]{4}(-[0-9]{2}){2}T[0-9]{2}(:[0-9]{2}){2}Z$", max_length=20)
    """A time in UTC, such as `2027-01-31T18:00:00Z`. It covers the unsettled calls that were sent by then."""
    billed_usd: float = Field(ge=0, le=100_000_000)
    """What the provider billed for those calls together."""
    note: str = Field(default="", max_length=500)
    """For the record, such as the number of the invoice."""


def _check_times(settlements: list[SettlementSpec] | None) -> None:
    if settlements and len({each.through for each in settlements}) < len(settlements):
        raise ValueError("settlements: two entries have the same time")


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


class Gate(Resource):
    games: int = Field(default=12, ge=5, le=1000)
    """How many fresh training games the new inventory and the old one each play."""


class ActorSpec(Resource):
    program: ProgramSpec | None = None
    """Your own agent, for `agent: program`."""
    preload_inventory: bool = False
    """Loads the inventory's tools and shows its notes before each game, so the actor cannot miss them."""
    max_calls: int | None = Field(default=None, ge=1, le=100_000)
    """How many model calls a game may make. Defaults to the preset's."""
    tool_timeout_seconds: Seconds | None = None
    """How long one Bash or Python call may run. Defaults to the preset's."""
    max_output_tokens: int | None = Field(default=None, ge=1)
    """How many output tokens a game may use before it is forfeited. Unlimited by default."""
    active_seconds: int | None = Field(default=None, ge=1, le=604_800)
    """How long a timed game, like NetHack, may spend in model calls and tools. Defaults to the preset's."""
    context_tokens: int | None = Field(default=None, ge=1000)
    """In a timed game, the context at which the actor writes notes and starts anew. Defaults to 100,000."""


class ReflectionSpec(Resource):
    method: Literal["paper", "playbook", "program"] = "paper"
    """How the inventory is revised: as in the paper, by edits to one short text, or by your program."""
    agent: Literal["builtin", "claude-code", "codex"] | None = None
    """What drives the model under `method: paper`. Defaults to Claude Code or Codex where it also plays."""
    program: ProgramSpec | None = None
    """Your own learning method, for `method: program`."""
    trial_games: int = Field(default=40, ge=0, le=10_000)
    """How many games your program may ask for in one round, to try out inventories."""
    active_seconds: int = Field(default=3600, ge=1, le=604_800)
    """How long your program may run in one attempt, apart from its trial games."""
    model: ModelSpec | None = None
    """The model that learns, with its own key and prices. Defaults to the one that plays."""
    max_calls: int | None = Field(default=None, ge=1, le=100_000)
    """How many model calls an attempt may make. Defaults to the preset's."""
    tool_timeout_seconds: Seconds | None = None
    """How long one Bash call may run. Defaults to the preset's."""
    max_attempts: int | None = Field(default=None, ge=1, le=20)
    """How many attempts a round gets to write a valid inventory. Defaults to the preset's."""
    evidence: Literal["training", "none"] = "training"
    """What reflection sees. With `none` it sees no game, which shows what thought alone can gain."""
    gate: Gate | None = None
    """Rejects a new inventory that plays clearly worse than the old one. Those games are learning cost."""

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        if self.gate and self.evidence == "none":
            raise ValueError("a gate is experience, so it cannot go with evidence: none")
        if (self.method == "program") != (self.program is not None):
            raise ValueError("method: program and program go together")
        if self.agent and self.method != "paper":
            raise ValueError("agent applies only to method: paper")
        return self


class Prompts(Resource):
    system: Template | None = None
    """The system prompt of every call."""
    actor: Template | None = None
    """Opens a game. May use `{side}`, `{state}`, `{max_calls}`, `{tool_seconds}` and `{active_minutes}`."""
    actor_clock: Template | None = None
    """Precedes each call of a timed game. May use `{used}`, `{maximum}` and `{remaining}`, in minutes."""
    handover: Template | None = None
    """Asks an actor for notes when its context is nearly full."""
    takeover: Template | None = None
    """Follows the actor prompt in the new context. May use `{notes}`."""
    guide: Template | None = None
    """Replaces the environment's guide, which each game finds in /session/GUIDE.md."""
    program_inventory: Template | None = None
    """Follows the system prompt for Claude Code and Codex. May use `{instruction_file}`."""
    program_resume: Template | None = None
    """Precedes the task when Claude Code or Codex is started again after an interruption."""
    actor_budget: Template | None = None
    """Precedes each actor call. May use `{used}`, `{maximum}` and `{remaining}`."""
    recovery: Template | None = None
    """Follows a tool time-out, in games that allow one recovery call."""
    reflection: Template | None = None
    """Opens a reflection. May use `{max_calls}` and `{tool_seconds}`."""
    reflection_budget: Template | None = None
    """Precedes each reflection call. May use `{used}`, `{maximum}` and `{remaining}`."""
    reflection_final: Template | None = None
    """Precedes the last reflection call instead. May use `{used}`, `{maximum}` and `{remaining}`."""
    no_evidence: Template | None = None
    """Follows the reflection prompt when `reflection.evidence` is `none`."""
    playbook: Template | None = None
    """Each call of the method `playbook`. May use `{setting}`, `{games}`, `{playbook}` and `{room}`."""
    instructions: Template | None = None
    """Precedes the actor prompt under any method but `paper`. `{instructions}` is the text of AGENTS.md."""
    preloaded: Template | None = None
    """Follows the actor prompt under `actor.preloadInventory`. May use `{loaded}` and `{artifacts}`."""
    retry: Template | None = None
    """Follows the reflection prompt after a rejected attempt. May use `{latest_error}`."""
    text_tool_calls: Template | None = None
    """Follows the system prompt when `model.textToolCalls` is on."""


class DiagnosisSpec(Resource):
    judge: ModelSpec
    """The language model that labels failures and reuse. Each judge's labels are kept apart."""
    budget: Budget
    """The limit on what all judges of this lineage spend. It is separate from `spec.budget`."""
    sample: int | None = Field(default=None, ge=1, le=10_000)
    """How many games of each checkpoint and split to label. Defaults to all. You can raise it later."""
    splits: list[Split] = Field(default=["train", "id"], min_length=1, max_length=3)
    """The splits to label."""
    checkpoints: list[Annotated[int, Field(ge=0, le=200)]] | None = Field(
        default=None, min_length=1, max_length=201
    )
    """The checkpoints to label. Defaults to all."""
    max_request_bytes: int = Field(default=400_000, ge=10_000, le=10_000_000)
    """The largest request to the judge. The longest texts are cut to fit, and marked."""
    settlements: list[SettlementSpec] | None = Field(default=None, max_length=200)
    """What you were billed for the judges' `unconfirmed` calls."""

    @model_validator(mode="after")
    def _check_judge(self) -> Self:
        if not self.judge.paid:
            raise ValueError("judge must be a language model, not a baseline")
        _check_times(self.settlements)
        return self

    @property
    def digest(self) -> str:
        """Newer fields count only once they are set, so that an upgrade leaves a diagnosis finished."""
        unset: dict[str, Any] = {
            name: True for name in (*SETTINGS, "api_key_env") if getattr(self.judge, name) is None
        }
        if not (self.judge.prices and self.judge.prices.flex_factor):
            unset["prices"] = {"flex_factor"}
        without: dict[str, Any] = {"judge": unset} | ({} if self.settlements else {"settlements": True})
        return hashlib.sha256(self.model_dump_json(exclude=without).encode()).hexdigest()[:16]


class Replicates(Resource):
    min: int = Field(ge=1, le=MAX_REPLICATES)
    """How many replicates are run, whatever they show."""
    max: int = Field(ge=1, le=MAX_REPLICATES)
    """How many are run if the comparison stays undecided."""

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.min > self.max:
            raise ValueError("min must not be above max")
        return self


class Membership(Resource):
    name: str = Field(pattern=NAME_PATTERN, max_length=63)
    """The Study."""
    arm: Label
    """This lineage's arm."""
    arms: list[Label] = Field(min_length=1, max_length=64)
    """All of the Study's arms, the control first."""
    environment: Label
    """What the Study calls this lineage's environment."""
    environments: int = Field(ge=1, le=16)
    """How many the Study has."""
    replicate: int = Field(ge=1, le=MAX_REPLICATES)
    """This lineage's replicate."""
    replicates: Replicates
    """How many the Study asks for."""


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
        _check_times(self.settlements)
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


class Metadata(Resource):
    name: str = Field(pattern=NAME_PATTERN)
    namespace: str | None = None
    labels: dict[str, str] = Field(default={})
    annotations: dict[str, str] = Field(default={})


class Lineage(Resource):
    """One frozen model that plays, reflects and hands its inventory from checkpoint to checkpoint."""

    api_version: Literal["plasticity.dev/v1alpha1"]
    kind: Literal["Lineage"]
    metadata: Metadata
    spec: LineageSpec
