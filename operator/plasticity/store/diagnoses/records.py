"""What is kept of a judge and of each game that it was asked about."""

import hashlib
from typing import Any, Literal

from msgspec import Struct, json

from plasticity.models.ledger import LedgerLine, Payer
from plasticity.models.prices import PriceList
from plasticity.store.layout import Keys
from plasticity.store.records import EpisodeKey

FailureClass = Literal["absent", "missed", "used"]


class Judge(Struct, frozen=True):
    """All that is frozen when a judge is first asked about a lineage."""

    model: dict[str, Any]
    """The fields of the manifest's `judge` that bear on its answers."""
    prompts: dict[str, str]
    max_request_bytes: int
    prices: PriceList
    versions: dict[str, str]
    """Of the engines that gave the evidence."""

    @property
    def id(self) -> str:
        identity = json.encode([self.model, self.prompts, self.max_request_bytes], order="sorted")
        return hashlib.sha256(identity).hexdigest()[:10]

    @property
    def label(self) -> str:
        return f"{self.model['name']} ({self.id})"

    @property
    def payer(self) -> Payer:
        return "judge", self.model["name"]


class Failure(Struct, frozen=True):
    source: Literal["recorded", "candidate", "added"]
    name: str
    description: str
    evidence: str
    covering: list[str] = []
    used: list[str] = []
    """Those of `covering` whose use the judge claimed and the execution evidence shows."""

    @property
    def kind(self) -> FailureClass:
        return "used" if self.used else "missed" if self.covering else "absent"


class DecisionLabel(Struct, frozen=True, omit_defaults=True):
    ply: int
    move: str
    failures: list[Failure] = []
    relevant: list[str] = []
    used: list[str] = []
    overruled: int = 0
    """Claims of use that the execution evidence does not show."""


class Verdict(Struct, frozen=True):
    decisions: list[DecisionLabel]
    """Empty if the game is unlabelled."""
    problem: str | None
    """Why it is unlabelled."""
    rejected_replies: int
    cut_requests: int


class DiagnosisRecord(Struct, frozen=True):
    key: EpisodeKey
    number: int
    """From 1. Only an unlabelled game is ever taken up again."""
    verdict: Verdict
    ledger: list[LedgerLine]
    served_model: str | None
    transcript: str
    journal_end: int
    """Its events are all in earlier segments."""


def diagnosis_keys(lineage: str) -> Keys:
    """Its lease is shared by all judges, since their budget is."""
    return Keys(f"{lineage}/diagnosis")


def judges_folder(lineage: str) -> str:
    return f"{diagnosis_keys(lineage).name}/judges/"


def settlements_key(lineage: str) -> str:
    return f"{diagnosis_keys(lineage).name}/settlements.json.gz"


def judge_key(lineage: str, judge_id: str) -> str:
    return f"{judges_folder(lineage)}{judge_id}.json.gz"


def judge_keys(lineage: str, judge_id: str) -> Keys:
    return Keys(f"{diagnosis_keys(lineage).name}/{judge_id}")


def records_folder(keys: Keys) -> str:
    return f"{keys.name}/games/"


def record_key(keys: Keys, game: EpisodeKey, number: int) -> str:
    return f"{records_folder(keys)}{game.id}.{number}.json.gz"
