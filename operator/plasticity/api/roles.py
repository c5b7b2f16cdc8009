"""How a model plays, and how it learns. Field docstrings become the field reference."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from plasticity.api.model import ModelSpec
from plasticity.api.program import ProgramSpec
from plasticity.api.resource import Resource

Seconds = Annotated[int, Field(ge=1, le=86_400)]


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
