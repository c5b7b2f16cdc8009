"""What is kept of a lineage and of each finished episode. An episode is a game or a reflection attempt."""

import os
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct, convert, field

from plasticity.api.baselines import is_paid
from plasticity.api.path_options import CONTENTS, PATH_OPTIONS, SET
from plasticity.api.splits import Split
from plasticity.games.catalog import presets
from plasticity.games.interface import GameSetup, Limits, SplitPlan
from plasticity.models.ledger import LedgerLine, Phase, Role, Spend
from plasticity.models.prices import PriceList

if TYPE_CHECKING:
    from plasticity.api.lineage import LineageSpec
    from plasticity.api.membership import Membership

Forfeit = Literal[
    "calls-exhausted",
    "output-exhausted",
    "context-exhausted",
    "time-exhausted",
    "tool-timeout",
    "out-of-memory",
    "sandbox-wrecked",
    "grader-wrecked",
    "no-tool-call",
    "refusal",
    "crashed",
]


class Deal(Struct, frozen=True):
    """A lineage took so many training openings for each side, in the order of its seed."""

    preset: str
    """With the hash of its pool after a space, where `pairs` counts tasks from a pool."""
    seed: int
    pairs: int


class Origin(Struct, frozen=True):
    """Where the inventory of checkpoint 0 came from. Supplied files have no lineage, and no known cost."""

    inventory: str
    lineage: str | None
    checkpoint: int | None
    without: list[str]
    inherited: Spend | None
    """What it cost to learn, as billed, through every ancestor."""
    rounds: int = 0
    """The rounds of learning that it has been through, in every ancestor."""
    sequences: list[str] = []
    """Those of the training games in these rounds, as `Tally` hashes them."""
    deals: list[Deal] = []
    """The openings that these rounds used up, the oldest ancestor's first."""
    tasks: list[str] = []
    """Those that these rounds learned from, as `GameSetup.task` names them."""
    task_seed: int | None = None
    """The seed that dealt them."""


class Terms(Struct, frozen=True):
    """What is frozen of the model that a role calls."""

    role: Role
    model: str
    prices: PriceList
    max_output_tokens: int


class Experiment(Struct, frozen=True):
    """All that is frozen when a lineage starts."""

    name: str
    started: str
    release: str
    stored_spec: dict[str, Any] = field(name="spec")
    """The first manifest's spec, with its defaults."""
    splits: dict[Split, SplitPlan]
    limits: Limits
    raw_scores: bool
    prices: PriceList
    max_output_tokens: int
    prompts: dict[str, str]
    versions: dict[str, str]
    """Engines, rule sets and sandboxes."""
    departures: list[str]
    """Each way in which this run differs from the paper."""
    origin: Origin | None = None
    gate_games: int = 0
    shows_games: bool = True
    """False for the control whose reflections get no experience."""
    more_games: dict[int, dict[Split, int]] = {}
    """By checkpoint, the held-out splits that were enlarged. This alone can change later."""
    reflector: Terms | None = None
    """Where another model learns than plays."""
    shows_instructions: bool = False
    """The inventory's AGENTS.md is put in the actor's prompt."""
    trial_games: int = 0

    points_scale: str | None = None
    """As its preset said. Format 1 has none, and its built-in preset is asked."""

    @property
    def spec(self) -> "LineageSpec":
        """Fields newer than the lineage take their defaults. Those after `place` do without pydantic."""
        from plasticity.api.lineage import LineageSpec  # It would double the time that `results` takes.

        environment = self.stored_spec["environment"]
        if self.preset in presets() and presets()[self.preset].bank:
            environment = {"openings": "paper"} | environment  # Once there was no other way.
        return LineageSpec.model_validate(self.stored_spec | {"environment": environment})

    @property
    def place(self) -> "Membership | None":
        """The same as `spec.study`, at a small part of the cost."""
        if not (stored := self.stored_spec.get("study")):
            return None
        from plasticity.api.membership import Membership

        return Membership.model_validate(stored)

    @property
    def fresh_openings(self) -> bool:
        return bool(self.stored_spec["environment"].get("openings") == "fresh")

    @property
    def seed(self) -> int:
        return int(self.stored_spec["seed"])

    def terms(self, role: Role) -> Terms:
        if role == "reflection" and self.reflector:
            return self.reflector
        return Terms(role, self.stored_spec["model"]["name"], self.prices, self.max_output_tokens)

    @property
    def roles(self) -> list[Role]:
        """Those that have a model of their own."""
        return ["actor", "reflection"] if self.reflector else ["actor"]

    def games(self, checkpoint: int, split: Split) -> int:
        return self.more_games.get(checkpoint, {}).get(split, self.splits[split].games)

    @property
    def model_label(self) -> str:
        model = self.stored_spec["model"]
        if not is_paid(model["provider"]):
            return f"baseline {model['name']} (scripted, no language model)"
        return f"{model['name']}, with {self.reflector.model} reflecting" if self.reflector else model["name"]

    @property
    def main_split(self) -> Split:
        """The split that plasticity is measured on."""
        return "id" if self.splits["id"].games else "train"

    @property
    def preset(self) -> str:
        return str(self.stored_spec["environment"]["preset"])

    @property
    def scale(self) -> str:
        if not self.raw_scores:
            return "percent"
        return self.points_scale or (
            presets()[self.preset].points_scale if self.preset in presets() else "points"
        )

    @property
    def options(self) -> dict[str, Any]:
        return dict(self.stored_spec["environment"].get("options", {}))

    @property
    def task(self) -> str:
        """The preset with its options. Lineages play the same thing only if this is the same."""
        shown = self.options
        if contents := self.versions.get(CONTENTS):
            paths = shown.keys() & {*PATH_OPTIONS, SET}
            shown |= {name: f"{os.path.basename(shown[name])}#{contents[:8]}" for name in paths}
        options = ", ".join(f"{name}={value}" for name, value in sorted(shown.items()))
        return f"{self.preset} ({options})" if options else self.preset


class Reuse(Struct, frozen=True):
    decisions: int = 0
    reused: int = 0
    """Decisions with evidence that an artifact was used."""
    incomplete: int = 0
    """Decisions for which some evidence could not be recorded."""

    def __add__(self, other: "Reuse") -> "Reuse":
        return Reuse(
            self.decisions + other.decisions, self.reused + other.reused, self.incomplete + other.incomplete
        )


class GameResult(Struct, frozen=True, tag="game"):
    setup: GameSetup
    inventory: str
    score: float
    ending: str
    forfeit: Forfeit | None
    moves: list[str]
    details: dict[str, Any] = {}
    reuse: Reuse | None = None
    """None in a game without a board API."""
    task: str | None = None
    graded: bool = True
    """False if its grader gave no score. It is then counted apart, and `score` means nothing."""


class TrialGame(Struct, frozen=True, array_like=True):
    inventory: str
    game: int
    """The training game of its checkpoint that it repeats."""


class ReflectionResult(Struct, frozen=True, tag="reflection"):
    attempt: int
    """From 1."""
    parent: str
    evidence: dict[str, str]
    """The hash of each transcript that it was shown, by episode."""
    inventory: str | None
    """The inventory that passed the checks, or None. A gate may still turn it away."""
    error: str | None
    trials: list[TrialGame] = []
    """Those that it asked for. They are numbered on from those of the round's earlier attempts."""


Part = Split | Literal["reflection", "gate", "trial"]
_PHASES: dict[Part, Phase] = {
    "train": "train",
    "id": "evaluation",
    "ood": "evaluation",
    "reflection": "reflection",
    "gate": "reflection",
    "trial": "reflection",
}


class EpisodeKey(Struct, frozen=True):
    checkpoint: int
    part: Part
    number: int
    """A game's index, or an attempt."""

    @property
    def id(self) -> str:
        return f"checkpoint_{self.checkpoint:03d}_{self.part}_{self.number:03d}"

    @classmethod
    def of(cls, episode_id: str) -> "EpisodeKey":
        _, checkpoint, part, number = episode_id.split("_")
        return convert({"checkpoint": int(checkpoint), "part": part, "number": int(number)}, cls)

    @property
    def phase(self) -> Phase:
        return _PHASES[self.part]

    @property
    def is_read(self) -> bool:
        """Whether a reflection may be shown this game."""
        return self.part in ("train", "trial")

    @property
    def role(self) -> Role:
        return "reflection" if self.part == "reflection" else "actor"


class EpisodeRecord(Struct, frozen=True):
    key: EpisodeKey
    result: GameResult | ReflectionResult
    ledger: list[LedgerLine]
    cpu_seconds: float
    tool_seconds: float
    inexact_resumes: int
    transcript: str
    """The SHA-256 of its stored events."""
    image: str | None = None
