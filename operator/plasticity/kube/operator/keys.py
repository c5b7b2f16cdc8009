"""Fills the chart's Secrets, which are rendered empty so that the chart renders the same every time.

An entry that is there is never replaced. A Secret that the admin brought is only read.
"""

import json
import os
import re
import secrets
import sys
from base64 import b64decode, b64encode
from pathlib import Path
from typing import Any

from kubernetes.client import ApiClient, ApiException, CoreV1Api

from plasticity.api.lineage import GROUP
from plasticity.api.resource import Resource
from plasticity.errors import BadInput
from plasticity.kube.operator.api import in_cluster
from plasticity.kube.operator.objects import ROLE

FOLDER = Path("/keys")
"""Where set-up-store.sh finds the store's entries, and which tenants have pods at work."""

_ROOT = ("MINIO_ROOT_USER", "MINIO_ROOT_PASSWORD")
_ID, _PASSWORD = "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"


class KeySource(Resource):
    name: str
    brought: bool


class KeyOrder(Resource):
    namespace: str
    token: KeySource
    store: KeySource | None = None
    tenant_secret: str = ""
    tenants: tuple[str, ...] = ()


def completed(source: KeySource, found: dict[str, str], lengths: dict[str, int]) -> dict[str, str]:
    """`lengths` has the least length of each entry. Some servers take an access key of 20 at most."""
    entries = {}
    for entry, length in lengths.items():
        made = "" if source.brought else secrets.token_hex(length // 2)
        entries[entry] = found.get(entry, made)
        if not re.fullmatch(rf"[!-~]{{{length},}}", entries[entry]):
            raise BadInput(
                "BadKey",
                f"The Secret {source.name} needs an entry {entry} of at least {length} random ASCII "
                "characters, without a space or a line break.",
            )
    if len(set(entries.values())) < len(entries):
        raise BadInput("BadKey", f"No two entries of the Secret {source.name} may be the same.")
    return entries


def _read(api: Any, namespace: str, name: str) -> tuple[dict[str, str], str]:
    secret = api.read_namespaced_secret(name, namespace)
    entries = {key: b64decode(value).decode(errors="replace") for key, value in (secret.data or {}).items()}
    return entries, secret.metadata.resource_version


def _write(api: Any, namespace: str, name: str, entries: dict[str, str], version: str | None = None) -> None:
    """The mark tells the chart that these entries are not Helm's to carry over."""
    data = {key: b64encode(value.encode()).decode() for key, value in entries.items()}
    metadata = {"annotations": {f"{GROUP}/filled": "true"}, "resourceVersion": version}
    patch = {"metadata": {key: value for key, value in metadata.items() if value}, "data": data}
    api.patch_namespaced_secret(name, namespace, patch, _content_type="application/merge-patch+json")


def _fill(api: Any, namespace: str, source: KeySource, lengths: dict[str, int]) -> dict[str, str]:
    found, version = _read(api, namespace, source.name)
    entries = completed(source, found, lengths)
    if entries.keys() - found.keys():
        _write(api, namespace, source.name, entries, version)
    return entries


def fill_all(api: Any, order: KeyOrder) -> None:
    _fill(api, order.namespace, order.token, {"key": 32})
    if not order.store:
        return
    lengths = dict(zip(_ROOT, (20, 32), strict=True))
    for tenant in order.tenants:
        lengths |= {f"{tenant}.{_ID}": 20, f"{tenant}.{_PASSWORD}": 32}
    entries = _fill(api, order.namespace, order.store, lengths)
    for entry, value in entries.items():
        (FOLDER / entry).write_text(value)
    for tenant in order.tenants:
        _write(
            api, tenant, order.tenant_secret, {key: entries[f"{tenant}.{key}"] for key in (_ID, _PASSWORD)}
        )
        # Only now, so that any pod which is not seen has the keys that were just written.
        if api.list_namespaced_pod(tenant, label_selector=f"{ROLE} in (engine, eraser)", limit=1).items:
            (FOLDER / f"{tenant}.at-work").touch()


if __name__ == "__main__":
    try:
        fill_all(
            CoreV1Api(ApiClient(in_cluster())), KeyOrder.model_validate_json(os.environ["PLASTICITY_KEYS"])
        )
    except BadInput as problem:
        sys.exit(str(problem))
    except ApiException as refusal:
        sys.exit(json.loads(refusal.body or "{}").get("message", refusal.reason))
