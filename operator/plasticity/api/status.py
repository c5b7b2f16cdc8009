"""A Lineage's status: a summary of the store, whose size does not grow with its games or calls."""

from typing import Literal

from pydantic import Field, JsonValue

from plasticity.api.resource import Resource
from plasticity.api.splits import Split

State = Literal[
    "Queued",
    "Starting",
    "Running",
    "Pausing",
    "Suspended",
    "BudgetReached",
    "CeilingReached",
    "Stalled",
    "Complete",
]
Outcome = Literal["complete", "budget", "ceiling", "suspended", "stalled"]


class Condition(Resource):
    type: Literal["Ready", "Reconciling", "Stalled", "Paused", "Complete"]
    """What the condition is about."""
    status: Literal["True", "False"]
    """Whether it holds."""
    reason: str
    """The cause, as one CamelCase word."""
    message: str
    """The cause in plain words, with the fix if one is needed."""
    observed_generation: int
    """The generation of the spec that it describes."""
    last_transition_time: str
    """When `status` last changed."""


class Score(Resource):
    checkpoint: int
    """The latest checkpoint at which the split has finished."""
    score: float
    """Its score there, from 0 to 100. Where a game has its own points, their mean."""
    learning_cost_usd: float
    """What it cost to learn that checkpoint."""


class Plasticity(Resource):
    checkpoint: int
    """The latest checkpoint in the curve."""
    average: float | None = None
    """The gain since checkpoint 0, over its learning cost."""
    status: Literal["saturated", "extrapolated", "to-date", "no-rise"] | None = None
    """The outcome of the fit, once there are enough checkpoints for one."""
    p_sat: float | None = None
    """Plasticity to saturation. Absent if the status is `to-date`, and 0 if it is `no-rise`."""
    p_to_date: float | None = None
    """The fitted rise so far, over its learning cost."""


class Diagnosis(Resource):
    judge: str
    """The id under which this judge's model-labelled results are kept."""
    games: int
    """How many games are asked for."""
    labelled: int
    """Those that the judge has labelled."""
    unlabelled: int
    """Those that it failed to label, and that no rate includes."""
    spend_usd: float
    """All that counts against `spec.diagnosis.budget`, rounded."""


class Images(Resource):
    engine: str | None = None
    """The engine's image, by digest where the node reports one."""
    sandbox: str | None = None
    """The sandboxes' image."""


class PortForward(Resource):
    namespace: str
    """The release's namespace."""
    pod: str
    """The server's pod."""
    port: int
    """Its S3 port."""


class StoreAccess(Resource):
    endpoint: str = ""
    """The S3 server as engines reach it. Empty for Amazon's."""
    region: str = ""
    """Its region, if it needs one."""
    credentials_secret: str = ""
    """The Secret with its keys, in the Lineage's namespace. Empty with workload identity."""
    port_forward: PortForward | None = None
    """The way to the bundled server from outside the cluster."""


class EngineExit(Resource):
    pod_uid: str
    """The engine pod."""
    at: str
    """When the operator heard of it."""
    generation: int
    """The generation of the spec that the engine started with."""
    outcome: Outcome
    """How it ended."""
    reason: str
    """The cause, as one CamelCase word."""
    message: str
    """The cause in plain words."""
    rounds: int | None = None
    """The rounds that a complete lineage has finished."""
    diagnosed: str | None = None
    """A hash of the `spec.diagnosis` that it finished."""
    needed_usd: float | None = None
    """At the budget or the tenant's ceiling: what the next call could cost."""
    tries: int = 1
    """How many engines in a row have stalled."""
    retry: bool = True
    """False if another try could cost money, so that it waits for a change to the spec."""
    during_start: bool = False
    """Whether it stalled before it was ready to play."""


class EngineCounts(Resource):
    provider_errors: dict[str, int] = Field(default={})
    """Model calls that failed and were worth another try, by cause."""
    sandbox_starts: dict[str, int] = Field(default={})
    """Sandboxes started, by the seconds within which they were ready."""
    sandbox_start_seconds: float = 0
    """The time that they took together."""


class Totals(Resource):
    committed_usd: float
    """All that counts against the budget."""
    calls: int
    """Model calls that were answered."""
    tokens: dict[str, int]
    """By kind. No token is of two kinds."""
    games: dict[Split, int]
    """Finished games."""
    forfeits: dict[str, int]
    """Games lost by the agent's own fault, by cause."""
    attempts: int
    """Finished reflection attempts."""
    rejections: int
    """Attempts whose inventory failed validation."""
    engine_uid: str
    """The engine pod that reported last."""
    engine: EngineCounts
    """What that pod has counted, which the store does not hold."""
    earlier_engines: EngineCounts
    """The same for all pods before it."""


class LineageStatus(Resource):
    observed_generation: int | None = None
    """The generation of the spec that this status describes."""
    state: State | None = None
    """The conditions in one word."""
    conditions: list[Condition] = Field(default=[])
    """`Ready`, `Reconciling`, `Stalled`, `Paused` and `Complete`."""
    started_at: str | None = None
    """When the experiment was frozen, with its `store` and `images`."""
    store: str | None = None
    """Where the records are: the value for `--store`."""
    store_access: StoreAccess | None = None
    """How `-n` reaches the store."""
    images: Images | None = None
    """The images that the lineage began with, and keeps."""
    checkpoint: int | None = None
    """The latest checkpoint that has its inventory."""
    held_out_score: float | None = None
    """The latest score of `id`, rounded. Without `id` games, that of `train`."""
    scores: dict[Split, Score] | None = None
    """The latest score of each split."""
    plasticity: Plasticity | None = None
    """In points per $1,000, as `plasticity fit` gives it. That command adds the interval."""
    curve: list[dict[str, JsonValue]] | None = None
    """In a Study, once it is complete: the scores and learning costs from which the verdict is made."""
    spend_usd: float | None = None
    """All that counts against the budget, rounded."""
    accounts_usd: dict[str, float] | None = None
    """The spend by account, diagnosis included, as `plasticity costs` gives it."""
    learning_cost_usd: float | None = None
    """What it cost to learn the latest checkpoint."""
    forecast_usd: float | None = None
    """The expected final spend, once there is enough to go on."""
    diagnosis: Diagnosis | None = None
    """How far `spec.diagnosis` has come."""
    running: int | None = None
    """Games and reflections in progress."""
    totals: Totals | None = None
    """Counts that only rise, from which the operator makes its metrics."""
    last_exit: EngineExit | None = None
    """How the last engine ended, until another gets further."""
