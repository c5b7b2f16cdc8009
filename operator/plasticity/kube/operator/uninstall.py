"""Runs before `helm uninstall`, and has the operator wind down: no pod and no finalizer may outlast it."""

import asyncio
import logging
import sys

from plasticity.kube.logs import log_as_json
from plasticity.kube.operator.api import Api, Refused, in_cluster
from plasticity.kube.operator.cache import Cache
from plasticity.kube.operator.deletion import is_held
from plasticity.kube.operator.objects import (
    LINEAGES,
    PODS,
    STUDIES,
    Kind,
    Object,
    is_deleting,
    name_of,
    namespace_of,
)

logger = logging.getLogger("plasticity.uninstalling")


async def wind_down(tenants: list[str]) -> None:
    cache = Cache()
    api = Api(in_cluster(), cache)

    async def listed(kind: Kind) -> list[Object]:
        await api.resync(kind)
        return [item for item in cache.every(kind) if namespace_of(item) in tenants]

    # First, as a Study lifts its lineages' suspension and makes new ones.
    try:
        studies = await listed(STUDIES)
    except Refused as refusal:
        if refusal.status != 404:  # Its CRD was never applied.
            raise
        studies = []
    for study in studies:
        if study.get("status", {}).get("state") != "Complete":
            await api.replace(STUDIES, study, "spec/suspend", True)
    for lineage in await listed(LINEAGES):
        if is_deleting(lineage):
            continue
        if lineage["spec"].get("deletionPolicy") == "Delete":
            await api.replace(LINEAGES, lineage, "spec/deletionPolicy", "Retain")
        if lineage.get("status", {}).get("state") != "Complete":
            await api.replace(LINEAGES, lineage, "spec/suspend", True)
            logger.info("Suspended.", extra={"tenant": namespace_of(lineage), "lineage": name_of(lineage)})
    while await listed(PODS) or any(map(is_held, await listed(LINEAGES))):
        await asyncio.sleep(1)


if __name__ == "__main__":
    log_as_json()
    asyncio.run(wind_down(sys.argv[1:]))
