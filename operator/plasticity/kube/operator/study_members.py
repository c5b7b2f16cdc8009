"""The Lineages that a Study owns, as objects of the cluster. Nothing here does I/O."""

import hashlib
import json
from decimal import Decimal

from plasticity.api.expansion import with_share
from plasticity.api.lineage import GROUP, Lineage
from plasticity.kube.operator.objects import Object, annotations_of, reference_to

TEMPLATE_DIGEST = f"{GROUP}/template"

_STUDYS_OWN = {"budget", "suspend", "study"}
"""Not the template's. `study` stays as it began, since the verdict rests on what was first planned."""
_RESEARCHERS_OWN = {"settlements", "acceptChanges", "moreGames", "diagnosis"}


def study_uid(lineage: Object) -> str | None:
    owners = lineage["metadata"].get("ownerReferences", [])
    ours = (each for each in owners if each["kind"] == "Study" and each["apiVersion"].startswith(f"{GROUP}/"))
    return next((each["uid"] for each in ours if each.get("controller")), None)


def share_of(usd: float | None) -> Decimal:
    return Decimal("Infinity" if usd is None else str(usd))


def budget_of(item: Object) -> float | None:
    usd: float | None = (item["spec"].get("budget") or {}).get("maxUsd")
    return usd


def spend_of(status: Object) -> float:
    """Exact, which `spendUsd` is not, and lowered by a settlement, which `totals` never is."""
    return float(
        sum(share_of(usd) for account, usd in status["accountsUsd"].items() if account != "diagnosis")
    )


def within_share(manifest: Lineage, study: Object | None) -> Lineage:
    """An edit to a member's own budget is undone, but its engine must not act on it even for a moment."""
    entries = study.get("status", {}).get("lineages", []) if study else []
    share = next((each.get("shareUsd") for each in entries if each["name"] == manifest.metadata.name), None)
    if share is None or (manifest.spec.budget and manifest.spec.budget.max_usd <= share):
        return manifest
    return with_share(manifest, share_of(share))


def _written(wanted: Lineage, without: set[str] | None = None) -> Object:
    """Without defaults, so that a release which adds a field leaves every digest as it was."""
    return wanted.spec.model_dump(mode="json", exclude_defaults=True, exclude=without)


def template_digest(wanted: Lineage) -> str:
    written = _written(wanted, _STUDYS_OWN)
    return hashlib.sha256(json.dumps(written, sort_keys=True).encode()).hexdigest()[:16]


def new_member(study: Object, wanted: Lineage) -> Object:
    metadata = {
        "name": wanted.metadata.name,
        "namespace": wanted.metadata.namespace,
        "labels": wanted.metadata.labels,
        "annotations": {TEMPLATE_DIGEST: template_digest(wanted)},
        "ownerReferences": [reference_to(study) | {"controller": True}],
    }
    return {
        "apiVersion": wanted.api_version,
        "kind": "Lineage",
        "metadata": metadata,
        "spec": _written(wanted),
    }


def revision(member: Object, wanted: Lineage, digest: str) -> Object:
    """The fields to replace in a member whose template has changed since it was last written."""
    annotations = annotations_of(member)
    if annotations.get(TEMPLATE_DIGEST) == digest:
        return {}
    kept = {name: value for name, value in member["spec"].items() if name in _STUDYS_OWN | _RESEARCHERS_OWN}
    spec = kept | _written(wanted, _STUDYS_OWN)
    return {"spec": spec, "metadata/annotations": annotations | {TEMPLATE_DIGEST: digest}}
