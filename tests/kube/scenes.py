"""Lineages and pods as the API server would show them, for the operator's pure decisions."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import yaml

from plasticity.api.lineage import Lineage
from plasticity.api.status import LineageStatus
from plasticity.kube.link import Want
from plasticity.kube.operator import pod_plan, status
from plasticity.kube.operator.pod_plan import View
from plasticity.kube.operator.settings import Settings
from plasticity.models.ledger import Spend
from plasticity.protocol.progress import Progress
from plasticity.store.summary import CheckpointSummary, Tally

ROOT = Path(__file__).parents[2]
SPEC = {
    "model": {"provider": "anthropic", "name": "claude-opus-5", "apiKeySecretRef": {"name": "anthropic"}},
    "environment": {"preset": "hex"},
    "budget": {"maxUsd": 5},
    "rounds": 1,
}
CHECKPOINT = {
    "apiVersion": "plasticity.dev/v1alpha1",
    "kind": "Checkpoint",
    "metadata": {"name": "one-000", "uid": "c"},
}


def settings(engine="engine:1", sandbox="sandbox:1", location="s3://bucket", token_key="k" * 32, **tenant):
    values = yaml.safe_load((ROOT / "charts/plasticity/values.yaml").read_text())
    values["engine"]["image"], values["sandbox"]["image"] = engine, sandbox
    limits = {name: value for name, value in values["tenantDefaults"].items() if name.startswith("max")}
    del limits["maxStorage"], values["store"]["location"]
    values["tenants"] = {"default": limits | {"models": [], "storeLocation": f"{location}/default"} | tenant}
    known = {field.alias: values.get(field.alias) for field in Settings.model_fields.values()}
    return Settings.model_validate_json(json.dumps(known | {"namespace": "system", "tokenKey": token_key}))


def new_view(**spec):
    manifest = {
        "apiVersion": "plasticity.dev/v1alpha1",
        "kind": "Lineage",
        "metadata": {"name": "one", "namespace": "default"},
        "spec": SPEC | spec,
    }
    lineage = manifest | {"metadata": manifest["metadata"] | {"uid": "lineage-uid", "generation": 1}}
    return View(
        lineage,
        Lineage.model_validate(manifest),
        LineageStatus(),
        settings(),
        datetime(2030, 1, 1, tzinfo=UTC),
    )


def edited(view, **spec):
    fresh = new_view(**view.lineage["spec"] | spec)
    fresh.lineage["metadata"]["generation"] = view.generation + 1
    return replace(view, lineage=fresh.lineage, manifest=fresh.manifest)


def later(view, seconds):
    return replace(view, now=view.now + timedelta(seconds=seconds))


def in_state(pod, uid, state=None, image_id="", **pod_status):
    container = {
        "name": pod["spec"]["containers"][0]["name"],
        "state": state or {"running": {}},
        "imageID": image_id,
    }
    addresses = {"podIP": "10.0.0.9", "hostIP": "10.1.0.1"}
    pod_status = {"phase": "Running", **addresses, "containerStatuses": [container]} | pod_status
    return pod | {"metadata": pod["metadata"] | {"uid": uid}, "status": pod_status}


def deleting(pod):
    return pod | {"metadata": pod["metadata"] | {"deletionTimestamp": "2030-01-01T00:00:00Z"}}


def with_engine(view, report=None, uid="engine-1", **state):
    return replace(view, engine=in_state(view.blueprints.engine(), uid, **state), report=report)


def without_engine(view):
    return replace(view, engine=None, report=None)


def with_sandbox(view, name, **state):
    pod = in_state(view.blueprints.sandbox(CHECKPOINT, name, Want("actor", 0)), f"uid-{name}", **state)
    return replace(view, sandboxes=view.sandboxes | {name: pod})


def progress(checkpoints=1, rounds=1, last_games=2):
    """Two games a split, one of them won. Each checkpoint's training costs a dollar."""
    summaries = [
        CheckpointSummary(
            index,
            "f" * 64,
            {
                split: Tally(last_games if index == checkpoints - 1 else 2, wins=1, points=1)
                for split in ("train", "id")
            },
            {"train": Spend(Decimal(1)), "evaluation": Spend(Decimal(2))},
        )
        for index in range(checkpoints)
    ]
    accounts = {"train": Spend(Decimal(checkpoints)), "unconfirmed": Spend(Decimal("0.5"))}
    return Progress(rounds, {"train": 2, "id": 2, "ood": 0}, summaries, accounts, Decimal(9), 2, {}, None)


def reconcile(view):
    """The plan, and the view once its status is written."""
    last = pod_plan.last_exit(view)
    written = status.lineage_status(view, last, status.standing(view, last, None))
    return pod_plan.plan(view, last, blocked=False), replace(view, status=written)


def true_conditions(view):
    return {
        condition.type: condition.reason for condition in view.status.conditions if condition.status == "True"
    }
