"""Finds a cluster lineage's store and reaches it, through kubectl and with the caller's own rights."""

import base64
import json
import os
import re
import shutil
import subprocess
from collections.abc import Collection
from contextlib import ExitStack, closing
from fnmatch import fnmatchcase
from typing import Any

from plasticity.api.lineage import GROUP
from plasticity.errors import BadInput
from plasticity.kube.port_forward import PortForward
from plasticity.store.interface import Store
from plasticity.store.reader import StoredLineage
from plasticity.store.s3 import S3Store
from plasticity.store.studies import lineages_named

REQUEST_SECONDS = 30


def _is_configured() -> bool:
    """Otherwise kubectl would try whatever listens on this machine's port 8080."""
    context = subprocess.run(["kubectl", "config", "current-context"], capture_output=True)
    return context.returncode == 0 or "KUBERNETES_SERVICE_HOST" in os.environ


class ClusterStores(ExitStack):
    """Port-forwards last until this is closed."""

    def __init__(self, namespace: str) -> None:
        super().__init__()
        if not re.fullmatch(r"[a-z0-9][-a-z0-9]{0,62}", namespace):
            raise BadInput("InvalidNamespace", f"-n: {namespace!r} is not the name of a namespace")
        if not shutil.which("kubectl") or not _is_configured():
            raise BadInput("NoCluster", "-n needs kubectl on PATH, and a kubeconfig with a current context.")
        self._namespace = namespace
        self._stores: dict[str, Store] = {}
        self._lineages = self._all("lineages")

    def lineages_named(self, name: str) -> list[StoredLineage]:
        try:
            return lineages_named(self.store_of(name), name)
        except BadInput as unknown:
            if unknown.reason == "UnknownLineage":
                self._refuse_if_waiting(name)
            raise

    def refuse_if_in_use(self, names: Collection[str]) -> None:
        """The operator would run one of these again from the start, or find a fork's parent gone."""
        for name, item in self._lineages.items():
            if name in names or item["spec"].get("startFrom", {}).get("lineage") in names:
                study = item["spec"].get("study")
                what = f"study {study['name']}" if study else f"lineage {name}"
                remedy = f"First run: kubectl -n {self._namespace} delete {what}"
                raise BadInput("StillInCluster", f"The Lineage {name} needs these records. {remedy}")

    def store_of(self, name: str | None) -> Store:
        """The records of a deleted Lineage stay, beside the others'. None asks where a new one's would go."""
        items = [] if name is None else [*self._named(name), *self._lineages.values()]
        status = next((item["status"] for item in items if item.get("status", {}).get("store")), None)
        status = status or json.loads(self._get("configmap", "plasticity-store")["data"]["status"])
        if status["store"] not in self._stores:
            self._stores[status["store"]] = self._reach(status["store"], status.get("storeAccess", {}))
        return self._stores[status["store"]]

    def _all(self, plural: str) -> dict[str, dict[str, Any]]:
        return {item["metadata"]["name"]: item for item in self._get(f"{plural}.{GROUP}")["items"]}

    def _named(self, name: str) -> list[dict[str, Any]]:
        return [
            item
            for other, item in self._lineages.items()
            if fnmatchcase(other, name) or item["spec"].get("study", {}).get("name") == name
        ]

    def _refuse_if_waiting(self, name: str) -> None:
        item = next(iter(self._named(name)), None) or self._all("studies").get(name)
        if item and "startedAt" not in (status := item.get("status", {})):
            why = "The operator has not taken it up."
            if status.get("conditions"):
                why = f"It is {status['state']}: {status['conditions'][0]['message']}"
            what = f"{item['kind']} {item['metadata']['name']} in namespace {self._namespace}"
            raise BadInput("NotStarted", f"{what} has not started yet. {why}")

    def _reach(self, location: str, access: dict[str, Any]) -> Store:
        forward = access.get("portForward")
        endpoint = (
            self.enter_context(closing(PortForward(**forward))).url if forward else access.get("endpoint")
        )
        keys = None
        if secret := access.get("credentialsSecret"):
            entries = self._get("secret", secret).get("data", {})
            key, password = (entries.get(name, "") for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"))
            keys = base64.b64decode(key).decode(), base64.b64decode(password).decode()
        return S3Store(
            location, endpoint=endpoint, region=access.get("region"), keys=keys, direct=bool(forward)
        )

    def _get(self, *what: str) -> dict[str, Any]:
        options = [
            "--namespace",
            self._namespace,
            "--output",
            "json",
            f"--request-timeout={REQUEST_SECONDS}s",
        ]
        done = subprocess.run(["kubectl", "get", *options, "--", *what], capture_output=True, text=True)
        if done.returncode:
            said = done.stderr.strip().splitlines()[-1:]
            raise BadInput("ClusterRefused", f"kubectl could not get {' '.join(what)}: {''.join(said)}")
        return dict(json.loads(done.stdout))
