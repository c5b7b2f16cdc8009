"""What many lineages cost the operator. Run it as `python -m benchmarks.operator_scale`.

The API server, etcd, the chart's objects and the operator are real. Pods and engines are simulated. Every
lineage is one of 50 in a Study, and has 20 Checkpoints and an engine on its link. First nothing changes; then
a tenth of the engines play while lineages are edited. `/metrics` is scraped throughout. By default each phase
holds a resync.
"""

import argparse
import asyncio
import json
import math
import os
import random
import ssl
import subprocess
import tempfile
import time
from decimal import Decimal
from pathlib import Path

import aiohttp
import psutil
import yaml

from benchmarks.scale.control_plane import HOST, ROOT, ControlPlane, isolate
from benchmarks.scale.simulation import CALLS_A_GAME, CHECKPOINTS_EACH, Client, Node, history
from plasticity.api.expansion import replicates_of, with_share
from plasticity.api.lineage import GROUP, VERSION, Lineage
from plasticity.api.study import Study
from plasticity.kube.operator.controller import RESYNC_SECONDS
from plasticity.kube.operator.http_server import METRICS_PORT
from plasticity.kube.operator.objects import (
    CHECKPOINTS,
    LINEAGES,
    STUDIES,
    Object,
    child_metadata,
    name_of,
    namespace_of,
    uid_of,
)
from plasticity.kube.operator.status import checkpoint_statuses
from plasticity.kube.operator.study_members import new_member

TENANTS = [f"team-{number}" for number in range(5)]
EDITS_A_SECOND = 4
SCRAPE_SECONDS = 15
VALUES = {
    "tenants": [{"name": name} for name in TENANTS],
    "tenantDefaults": {"createNamespace": False, "maxUsd": 1e6, "maxLineages": 1000, "maxSandboxes": 1000},
    "store": {"location": "s3://bucket", "endpoint": "http://store.example:9000"},
    **{part: {"image": f"simulated/{part}"} for part in ("operator", "engine", "sandbox")},
}
ARMS, REPLICATES, SHARE = 5, 10, 100
SPEC = {
    "template": {
        "model": {"provider": "anthropic", "name": "claude-opus-5", "apiKeySecretRef": {"name": "unused"}},
        "environment": {"preset": "hex"},
        "rounds": CHECKPOINTS_EACH,
    },
    "arms": [{"name": f"arm-{number}"} for number in range(ARMS)],
    "replicates": REPLICATES,
    "budget": {"maxUsd": ARMS * REPLICATES * SHARE},
}
Figures = dict[str, float]


async def populate(plane: ControlPlane, client: Client, count: int) -> list[Object]:
    """Checkpoints have no status subresource meanwhile, so that one call makes each with its status."""
    for path in (ROOT / "crds").glob("*.yaml"):
        definition = yaml.safe_load(path.read_text())
        if path.stem == CHECKPOINTS.plural:
            del definition["spec"]["versions"][0]["subresources"]
        plane.kubectl("apply", "-f", "-", stdin=json.dumps(definition))
    plane.kubectl("wait", "--for=condition=Established", "crd", "--all")
    for namespace in "plasticity", *TENANTS:
        plane.kubectl("create", "namespace", namespace)
    statuses = [status.model_dump(exclude_none=True) for status in checkpoint_statuses(history())]

    version = f"{GROUP}/{VERSION}"

    async def create(study: Object, wanted: Lineage) -> Object:
        member, namespace = new_member(study, with_share(wanted, Decimal(SHARE))), namespace_of(study)
        lineage: Object = await client.send("POST", LINEAGES.path(namespace), member)
        name = name_of(lineage)
        for index, status in enumerate(statuses):
            checkpoint = {
                "apiVersion": version,
                "kind": "Checkpoint",
                "metadata": child_metadata(lineage, f"{name}-{index:03d}"),
                "spec": {"lineage": name, "index": index},
                "status": status,
            }
            await client.send("POST", CHECKPOINTS.path(namespace), checkpoint)
        return lineage

    lineages: list[Object] = []
    for number in range(count // (ARMS * REPLICATES)):
        metadata = {"name": f"study-{number}", "namespace": TENANTS[number % len(TENANTS)]}
        manifest = {"apiVersion": version, "kind": "Study", "metadata": metadata, "spec": SPEC}
        study = await client.send("POST", STUDIES.path(metadata["namespace"]), manifest)
        replicates = replicates_of(Study.model_validate(manifest))
        lineages += await asyncio.gather(*(create(study, one) for each in replicates for one in each))
    plane.kubectl("apply", "-f", ROOT / "crds")
    plane.install(VALUES)
    return lineages


class Onlooker:
    """Sees status as `kubectl get --watch` would."""

    def __init__(self, client: Client) -> None:
        self.running: set[str] = set()
        self._client = client
        self._shown: dict[str, list[tuple[int, float]]] = {}

    async def work(self) -> None:
        async for lineage in self._client.watch(LINEAGES):
            status = lineage.get("status", {})
            seen = status.get("observedGeneration", 0), time.monotonic()
            self._shown.setdefault(uid_of(lineage), []).append(seen)
            if status.get("state") == "Running":
                self.running.add(uid_of(lineage))

    async def time_edit(self, lineage: Object, number: int) -> float:
        await asyncio.sleep(number / EDITS_A_SECOND)
        began, path = time.monotonic(), LINEAGES.path(namespace_of(lineage), name_of(lineage))
        edited = await self._client.send("PATCH", path, {"spec": {"parallelism": 17 + number % 1000}})
        generation, shown = edited["metadata"]["generation"], self._shown[uid_of(lineage)]
        async with asyncio.timeout(300):
            while shown[-1][0] < generation:
                await asyncio.sleep(1)
        return next(at for observed, at in shown if observed >= generation) - began


async def time_scrape(delay: float) -> tuple[float, int]:
    await asyncio.sleep(delay)
    began = time.monotonic()
    async with aiohttp.request("GET", f"http://127.0.0.1:{METRICS_PORT}/metrics") as answer:
        answer.raise_for_status()
        body = await answer.read()
    return time.monotonic() - began, body.count(b"\n") - body.count(b"\n#") - 1


def cpu_seconds(operator: subprocess.Popen[bytes]) -> float:
    if operator.poll() is not None:
        raise RuntimeError("The operator has exited. See operator.log.")
    return sum(psutil.Process(operator.pid).cpu_times()[:2])


def starved_seconds(operator: subprocess.Popen[bytes]) -> float:
    """How long its event loop has been ready to run while others had the cores."""
    return int(Path(f"/proc/{operator.pid}/schedstat").read_text().split()[1]) / 1e9


async def measure(plane: ControlPlane, session: aiohttp.ClientSession, count: int, seconds: int) -> Figures:
    lineages = await populate(plane, Client(session), count)
    node, onlooker = Node(Client(session)), Onlooker(Client(session))  # No edit queues behind a pod.
    async with asyncio.TaskGroup() as tasks:
        background = [tasks.create_task(node.work()), tasks.create_task(onlooker.work())]
        began, operator = time.monotonic(), plane.start_operator()
        print(f"{count} lineages are in place, and the operator is process {operator.pid}.", flush=True)
        async with asyncio.timeout(900):
            while len(onlooker.running) < count:
                cpu_seconds(operator)
                await asyncio.sleep(0.2)
        figures = {"all Running after, s": time.monotonic() - began}
        await asyncio.sleep(10)  # The watches are still delivering the operator's own writes.
        figures["CPU to get there, s"] = used = cpu_seconds(operator)
        print(figures, flush=True)

        _, *scrapes = await asyncio.gather(
            asyncio.sleep(seconds), *map(time_scrape, range(1, seconds, SCRAPE_SECONDS))
        )
        figures["CPU at rest, % of a core"] = 100 * (cpu_seconds(operator) - used) / seconds

        began, used, busy = time.monotonic(), cpu_seconds(operator), node.engines[::10]
        starved = starved_seconds(operator)
        for number, engine in enumerate(busy):
            background.append(tasks.create_task(engine.play(number * (CALLS_A_GAME + 1) / len(busy))))
        edited = random.Random(0).choices(lineages, k=seconds * EDITS_A_SECOND)
        scraping = asyncio.gather(*map(time_scrape, range(1, seconds, SCRAPE_SECONDS)))
        edits = sorted(await asyncio.gather(*map(onlooker.time_edit, edited, range(len(edited)))))
        scrapes += await scraping
        peak = Path(f"/proc/{operator.pid}/status").read_text().partition("VmHWM:")[2].split()[0]
        took = time.monotonic() - began
        figures |= {
            "CPU at work, % of a core": 100 * (cpu_seconds(operator) - used) / took,
            "waiting for a core at work, %": 100 * (starved_seconds(operator) - starved) / took,
            "peak memory, MB": int(peak) * 1024 / 1e6,
            "edits": len(edits),
            "edit to status, median, s": edits[len(edits) // 2],
            "edit to status, p99, s": edits[math.ceil(0.99 * len(edits)) - 1],
            "/metrics, first, s": scrapes[0][0],
            "/metrics, slowest after that, s": max(scrapes[1:])[0],
            "series": scrapes[-1][1],
            "tracebacks in its log": (plane.folder / "operator.log").read_text().count("Traceback"),
            "load average": os.getloadavg()[0],
        }
        for task in background:
            task.cancel()
    return figures


async def at_size(count: int, seconds: int, folder: Path) -> Figures:
    folder.mkdir()
    with ControlPlane(folder) as plane:
        plane.start()
        async with aiohttp.ClientSession(
            f"https://{HOST}",
            headers={"Authorization": f"Bearer {plane.token}"},
            connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=plane.certificate)),
            timeout=aiohttp.ClientTimeout(),
        ) as session:
            return await measure(plane, session, count, seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lineages", type=int, nargs="+", default=[50, 500])
    parser.add_argument("--seconds", type=int, default=RESYNC_SECONDS + 5, help="of each phase")
    options = parser.parse_args()
    if any(count < 1 or count % (ARMS * REPLICATES) for count in options.lineages):
        parser.error(f"--lineages takes multiples of {ARMS * REPLICATES}, which is one Study")
    isolate()
    folder = Path(tempfile.mkdtemp(prefix="operator-scale-"))
    print(f"Logs go to {folder}.", flush=True)
    sizes = [asyncio.run(at_size(count, options.seconds, folder / str(count))) for count in options.lineages]
    rows = [[name, *(f"{figures[name]:,.2f}".removesuffix(".00") for figures in sizes)] for name in sizes[0]]
    for row in [["lineages", *map(str, options.lineages)], ["---"] * len(rows[0]), *rows]:
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
