"""`/metrics` and `/healthz`."""

import asyncio
import time
from collections import defaultdict
from datetime import UTC, datetime
from typing import NamedTuple

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from prometheus_client.core import Metric

from plasticity.kube.operator.cache import Cache
from plasticity.kube.operator.controller import RESYNC_SECONDS, Controller
from plasticity.kube.operator.metrics import lineage_metrics, operator_metrics, tenant_metrics
from plasticity.kube.operator.objects import LINEAGES, STUDIES, Object, uid_of
from plasticity.kube.operator.settings import Settings
from plasticity.kube.operator.study_metrics import study_metrics

METRICS_PORT = 9090
TURN_SECONDS = 0.03
"""How long a scrape may keep reconciles waiting."""


class _Collected(NamedTuple):
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


def exposition(families: list[Metric]) -> bytes:
    return generate_latest(_Collected(families))


class LineageText:
    """Keeps each lineage's lines until it changes, so that a scrape costs little more than what is new."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[Object, list[list[bytes]]]] = {}

    async def of(self, lineages: list[Object]) -> bytes:
        kept, by_family = {}, defaultdict[tuple[bytes, bytes], list[bytes]](list)
        pause_at = time.monotonic() + TURN_SECONDS
        for lineage in lineages:
            rendered, families = self._kept.get(uid_of(lineage), (None, []))
            if rendered is not lineage:  # The cache replaces an object, and never changes one.
                families = [exposition([family]).split(b"\n", 2) for family in lineage_metrics([lineage])]
                if time.monotonic() > pause_at:
                    await asyncio.sleep(0)
                    pause_at = time.monotonic() + TURN_SECONDS
            kept[uid_of(lineage)] = lineage, families
            for meaning, kind, samples in families:
                by_family[meaning, kind].append(samples)
        self._kept = kept
        return b"".join(b"\n".join([*header, b"".join(samples)]) for header, samples in by_family.items())


async def serve_metrics(settings: Settings, cache: Cache, controller: Controller) -> web.AppRunner:
    lineages, one_at_a_time = LineageText(), asyncio.Lock()

    async def metrics(_: web.Request) -> web.Response:
        async with one_at_a_time:
            body = await lineages.of(cache.every(LINEAGES))
        books = {name: tenancy.treasury.spend for name, tenancy in controller.tenancies.items()}
        body += exposition(
            study_metrics(cache.every(STUDIES), cache.every(LINEAGES))
            + tenant_metrics(settings, books, datetime.now(UTC))
            + operator_metrics(cache, controller)
        )
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def health(_: web.Request) -> web.Response:
        fresh = time.monotonic() - controller.resynced_at < 5 * RESYNC_SECONDS
        return web.Response(status=200 if fresh else 503)

    app = web.Application()
    app.add_routes([web.get("/metrics", metrics), web.get("/healthz", health)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    await web.TCPSite(runner, port=METRICS_PORT).start()
    return runner
