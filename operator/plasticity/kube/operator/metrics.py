"""The metrics. Figures are read from status, so they are right at once after a restart."""

import time
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from decimal import Decimal
from itertools import accumulate
from typing import NamedTuple, get_args

from prometheus_client import ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from plasticity.api.baselines import is_paid
from plasticity.api.status import LineageStatus, Totals
from plasticity.api.study_status import StudyStatus
from plasticity.kube.link import START_BUCKETS
from plasticity.kube.operator.cache import Cache
from plasticity.kube.operator.controller import Controller
from plasticity.kube.operator.counts import of_all_engines
from plasticity.kube.operator.objects import WATCHED, Object, name_of, namespace_of
from plasticity.kube.operator.settings import Settings
from plasticity.kube.operator.spend import TenantSpend, period_end
from plasticity.models.interface import FailureCause
from plasticity.store.records import Forfeit

# A baseline's dollars go under other names than these, so that no sum can take them for real ones.
_IN_DOLLARS = {
    "spend_usd": ("gauge", "Spend by account. It moves between accounts when work is discarded."),
    "committed_usd": ("counter", "All spend that counts against the budget."),
    "budget_usd": ("gauge", "The most that the lineage may spend."),
    "budget_remaining_usd": ("gauge", "The budget less all spend."),
    "forecast_usd": ("gauge", "The expected final spend."),
    "learning_cost_usd": ("gauge", "What it cost to learn the latest checkpoint."),
    "scored_learning_cost_usd": ("gauge", "What it cost to learn the checkpoint of a split's latest score."),
    "plasticity": ("gauge", "Points per $1,000 of learning cost."),
}
_FAMILIES = {
    **_IN_DOLLARS,
    **{
        f"nominal_{name}": (kind, f"For a baseline, which nobody is billed for. {meaning}")
        for name, (kind, meaning) in _IN_DOLLARS.items()
    },
    "info": ("gauge", "1, with the lineage's provider and environment."),
    "state": ("gauge", "1, for the state that the lineage is in and the reason for it."),
    "score": ("gauge", "The latest score of a split, from 0 to 100, or in the game's own points."),
    "checkpoint": ("gauge", "The latest checkpoint whose inventory is settled."),
    "running_episodes": ("gauge", "Games and reflections in progress."),
    "model_calls": ("counter", "Model calls that were answered."),
    "tokens": ("counter", "Tokens by kind. No token is of two kinds."),
    "games": ("counter", "Finished games."),
    "forfeits": ("counter", "Games lost by the agent's own fault."),
    "reflection_attempts": ("counter", "Finished reflection attempts."),
    "reflection_rejections": ("counter", "Attempts whose inventory failed validation."),
    "provider_errors": ("counter", "Model calls that failed and were worth another try."),
    "sandbox_start_seconds": ("histogram", "From asking for a sandbox until it is sealed and set up."),
}

_OF_TENANTS = {
    "ceiling_usd": "The most that the tenant may spend in one period.",
    "period_end_timestamp_seconds": "When its spend starts again from zero.",
    "spend_usd": "What counts against the ceiling in this period, at the admin's prices.",
    "lost_usd": "The part of that which is unconfirmed: engines vanished, or calls broke off.",
    "held_usd": "Granted to engines and not spent yet.",
}


class _Sample(NamedTuple):
    family: str
    value: float | None
    labels: dict[str, str] = {}  # noqa: RUF012
    suffix: str = ""


def _dollars(status: LineageStatus, budget: float | None) -> Iterator[_Sample]:
    yield _Sample("budget_usd", budget)
    yield _Sample("forecast_usd", status.forecast_usd)
    yield _Sample("learning_cost_usd", status.learning_cost_usd)
    for account, usd in (status.accounts_usd or {}).items():
        yield _Sample("spend_usd", usd, {"account": account})
    for split, latest in (status.scores or {}).items():
        yield _Sample("scored_learning_cost_usd", latest.learning_cost_usd, {"split": split})
    for measure in "average", "p_sat", "p_to_date":
        yield _Sample("plasticity", getattr(status.plasticity, measure, None), {"measure": measure})
    if status.totals:
        yield _Sample("committed_usd", status.totals.committed_usd, suffix="_total")
        if budget is not None:
            yield _Sample("budget_remaining_usd", budget - status.totals.committed_usd)


def state_labels(status: LineageStatus | StudyStatus) -> dict[str, str]:
    reason = status.conditions[0].reason if status.conditions else "Starting"
    return {"state": status.state or "Starting", "reason": reason}


def _standing(status: LineageStatus, spec: Object) -> Iterator[_Sample]:
    facts = {"provider": spec["model"]["provider"], "environment": spec["environment"]["preset"]}
    yield _Sample("info", 1, facts)
    yield _Sample("state", 1, state_labels(status))
    yield _Sample("checkpoint", status.checkpoint)
    yield _Sample("running_episodes", status.running)
    for split, latest in (status.scores or {}).items():
        yield _Sample("score", latest.score, {"split": split})


def _counts(totals: Totals) -> Iterator[_Sample]:
    """Every cause starts at 0, or `rate` would miss its first time."""
    engines = of_all_engines(totals)
    yield _Sample("model_calls", totals.calls, suffix="_total")
    yield _Sample("reflection_attempts", totals.attempts, suffix="_total")
    yield _Sample("reflection_rejections", totals.rejections, suffix="_total")
    for kind, count in totals.tokens.items():
        yield _Sample("tokens", count, {"kind": kind}, "_total")
    for split, count in totals.games.items():
        yield _Sample("games", count, {"split": split}, "_total")
    for cause in get_args(Forfeit):
        yield _Sample("forfeits", totals.forfeits.get(cause, 0), {"cause": cause}, "_total")
    for cause in get_args(FailureCause):
        yield _Sample("provider_errors", engines.provider_errors.get(cause, 0), {"cause": cause}, "_total")
    within = list(accumulate(engines.sandbox_starts.get(bound, 0) for bound in START_BUCKETS))
    for bound, count in zip(START_BUCKETS, within, strict=True):
        yield _Sample("sandbox_start_seconds", count, {"le": bound}, "_bucket")
    yield _Sample("sandbox_start_seconds", within[-1], suffix="_count")
    yield _Sample("sandbox_start_seconds", engines.sandbox_start_seconds, suffix="_sum")


def lineage_metrics(lineages: Iterable[Object]) -> list[Metric]:
    """A counter is absent until an engine has read the store: a 0 would pass for a reset."""
    families = {
        name: Metric(f"plasticity_lineage_{name}", meaning, kind)
        for name, (kind, meaning) in _FAMILIES.items()
    }
    for lineage in lineages:
        spec, status = lineage["spec"], LineageStatus.model_validate(lineage.get("status", {}))
        model = spec["model"]
        identity = {"namespace": namespace_of(lineage), "lineage": name_of(lineage), "model": model["name"]}
        dollars = _dollars(status, spec.get("budget", {}).get("maxUsd"))
        for prefix, samples in (
            ("" if is_paid(model["provider"]) else "nominal_", dollars),
            ("", _standing(status, spec)),
            ("", _counts(status.totals) if status.totals else ()),
        ):
            for name, value, labels, suffix in samples:
                if value is not None:
                    family = families[prefix + name]
                    family.add_sample(family.name + suffix, identity | labels, value)
    return [family for family in families.values() if family.samples]


def tenant_metrics(
    settings: Settings, books: Mapping[str, TenantSpend | None], now: datetime
) -> list[Metric]:
    families = {
        name: GaugeMetricFamily(f"plasticity_tenant_{name}", meaning, labels=["namespace"])
        for name, meaning in _OF_TENANTS.items()
    }
    ends = period_end(now, settings.period).timestamp()
    for name, tenant in settings.tenants.items():
        figures: dict[str, float | Decimal] = {
            "ceiling_usd": tenant.max_usd,
            "period_end_timestamp_seconds": ends,
        }
        if spend := books.get(name):
            total = spend.spent_usd + spend.lost_usd
            figures |= {"spend_usd": total, "lost_usd": spend.lost_usd, "held_usd": spend.held_usd}
        for family, value in figures.items():
            families[family].add_metric([name], float(value))
    return list(families.values())


def operator_metrics(cache: Cache, controller: Controller) -> list[Metric]:
    objects = GaugeMetricFamily("plasticity_operator_objects", "Objects being watched.", labels=["resource"])
    for kind in WATCHED:
        objects.add_metric([kind.plural], len(cache.every(kind)))
    listed = GaugeMetricFamily(
        "plasticity_operator_last_resync_timestamp_seconds",
        "When everything was last listed.",
        time.time() - (time.monotonic() - controller.resynced_at),
    )
    errors = CounterMetricFamily(
        "plasticity_operator_errors", "Failed reconciles and listings.", controller.errors
    )
    process = ProcessCollector(registry=None)
    return [objects, listed, errors, *controller.durations.collect(), *process.collect()]
