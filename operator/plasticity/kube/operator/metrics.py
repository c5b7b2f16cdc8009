"""`/metrics` and `/healthz`. Figures are read from status, so they are right at once after a restart."""

import time
from collections.abc import Iterator

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from plasticity.kube.operator.cache import Cache
from plasticity.kube.operator.controlling import RESYNC_SECONDS, Controller
from plasticity.kube.operator.objects import LINEAGES, Object, name_of, namespace_of

METRICS_PORT = 9090

_LABELS = ["namespace", "lineage", "model", "environment"]
_FAMILIES = {
    "spend_usd": ("Spend by account. The sum counts against the budget.", ["account"]),
    "learning_cost_usd": ("What it cost to learn the latest checkpoint.", []),
    "forecast_usd": ("The expected final spend.", []),
    "budget_usd": ("The most that the lineage may spend.", []),
    "score": ("The latest score of a split, from 0 to 100, or in NetHack's points.", ["split"]),
    "plasticity": ("Points per $1,000 of learning cost.", ["measure"]),
    "checkpoint": ("The latest checkpoint whose inventory is settled.", []),
    "running_episodes": ("Games and reflections in progress.", []),
    "state": ("1, for the state that the lineage is in.", ["state"]),
}


def _samples(lineage: Object) -> Iterator[tuple[str, list[str], float | None]]:
    status = lineage.get("status", {})
    for account, usd in status.get("accountsUsd", {}).items():
        yield "spend_usd", [account], usd
    for split, latest in status.get("scores", {}).items():
        yield "score", [split], latest["score"]
    for measure, field in ("average", "average"), ("p_sat", "pSat"), ("p_to_date", "pToDate"):
        yield "plasticity", [measure], status.get("plasticity", {}).get(field)
    yield "learning_cost_usd", [], status.get("learningCostUsd")
    yield "forecast_usd", [], status.get("forecastUsd")
    yield "budget_usd", [], lineage["spec"].get("budget", {}).get("maxUsd")
    yield "checkpoint", [], status.get("checkpoint")
    yield "running_episodes", [], status.get("running")
    yield "state", [status.get("state", "Starting")], 1


def lineage_metrics(lineages: list[Object]) -> list[GaugeMetricFamily]:
    families = {
        name: GaugeMetricFamily(f"plasticity_lineage_{name}", meaning, labels=_LABELS + labels)
        for name, (meaning, labels) in _FAMILIES.items()
    }
    for lineage in lineages:
        spec = lineage["spec"]
        identity = [
            namespace_of(lineage),
            name_of(lineage),
            spec["model"]["name"],
            spec["environment"]["preset"],
        ]
        for name, labels, value in _samples(lineage):
            if value is not None:
                families[name].add_metric(identity + labels, value)
    return list(families.values())


class _Figures(Collector):
    def __init__(self, cache: Cache, controller: Controller) -> None:
        self._cache, self._controller = cache, controller

    def collect(self) -> Iterator[Metric]:
        cache, controller, now = self._cache, self._controller, time.monotonic()
        yield from lineage_metrics(
            [item for key in cache.keys(LINEAGES) for item in cache.get(LINEAGES, key)]
        )
        yield GaugeMetricFamily(
            "plasticity_operator_reconcile_age_seconds",
            "Time since a lineage was last reconciled.",
            now - controller.reconciled_at,
        )
        yield GaugeMetricFamily(
            "plasticity_operator_resync_age_seconds",
            "Time since everything was last listed.",
            now - controller.resynced_at,
        )
        yield CounterMetricFamily(
            "plasticity_operator_errors", "Failed reconciles and listings.", controller.errors
        )


async def serve_metrics(cache: Cache, controller: Controller) -> web.AppRunner:
    registry = CollectorRegistry()
    registry.register(_Figures(cache, controller))
    ProcessCollector(registry=registry)

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def health(_: web.Request) -> web.Response:
        fresh = time.monotonic() - controller.resynced_at < 5 * RESYNC_SECONDS
        return web.Response(status=200 if fresh else 503)

    app = web.Application()
    app.add_routes([web.get("/metrics", metrics), web.get("/healthz", health)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, port=METRICS_PORT).start()
    return runner
