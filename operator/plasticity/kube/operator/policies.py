"""A lineage's NetworkPolicies, and the search for other policies that would undo them.

Each spec is written as the API server would store it, so that comparing the two finds drift.
"""

from collections.abc import Iterable

from plasticity.kube.link import CANARY_PORT, LINK_PORT
from plasticity.kube.operator.objects import (
    LINEAGE_UID,
    ROLE,
    SANDBOX_ROLES,
    Object,
    Problem,
    child_labels,
    child_metadata,
    labels_of,
    name_of,
    uid_of,
)
from plasticity.kube.operator.settings import Settings
from plasticity.sandbox.remote import PORT as SANDBOX_PORT


def tcp(port: int | str) -> list[Object]:
    return [{"protocol": "TCP", "port": port}]


def pods_in(namespace: str, labels: dict[str, str]) -> Object:
    return {
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "podSelector": {"matchLabels": labels},
    }


def lineage_policies(lineage: Object, endpoints: list[Object], settings: Settings) -> list[Object]:
    engine = {"matchLabels": {LINEAGE_UID: uid_of(lineage), ROLE: "engine"}}
    sandboxes = {
        "matchLabels": {LINEAGE_UID: uid_of(lineage)},
        "matchExpressions": [{"key": ROLE, "operator": "In", "values": SANDBOX_ROLES}],
    }
    operator = pods_in(settings.namespace, {ROLE: "operator"})
    dns = {
        "to": [pods_in("kube-system", {"k8s-app": "kube-dns"})],
        "ports": [{"protocol": "UDP", "port": 53}, *tcp(53)],
    }
    specs = {
        "sandboxes": {
            "podSelector": sandboxes,
            "ingress": [{"from": [{"podSelector": engine}], "ports": tcp(SANDBOX_PORT)}],
        },
        "engine": {
            "podSelector": engine,
            "ingress": [
                {"from": [operator], "ports": tcp(LINK_PORT)},
                # Open to all, so that only a sandbox's own lack of egress can stop its probe. A rule that
                # named sandboxes could lag behind a new pod and pass for a seal. The canary only hangs up.
                {"ports": tcp(CANARY_PORT)},
            ],
            "egress": [
                dns,
                {"to": [{"podSelector": sandboxes}], "ports": tcp(SANDBOX_PORT)},
                *endpoints,
                *settings.engine.extra_egress,
            ],
        },
    }
    return [
        {
            "apiVersion": "networking.k8s.io/v1",
            "kind": "NetworkPolicy",
            "metadata": child_metadata(lineage, f"{name_of(lineage)}-{part}"),
            "spec": spec | {"policyTypes": ["Ingress", "Egress"]},
        }
        for part, spec in specs.items()
    ]


def selects(selector: Object, labels: dict[str, str]) -> bool:
    def holds(term: Object) -> bool:
        found = labels.get(term["key"]) in term["values"] if term.get("values") else term["key"] in labels
        return found == (term["operator"] in ("In", "Exists"))

    matched = selector.get("matchLabels", {}).items() <= labels.items()
    return matched and all(holds(term) for term in selector.get("matchExpressions", []))


def find_opening(lineage: Object, policies: Iterable[Object], pods: Iterable[Object]) -> Problem | None:
    """Policies add up, so one egress rule that selects a sandbox opens it, wherever the canary is."""
    sandboxes = [child_labels(lineage, role) for role in SANDBOX_ROLES] + [labels_of(pod) for pod in pods]
    names = sorted(
        name_of(policy)
        for policy in policies
        if policy["spec"].get("egress")
        and "Egress" in policy["spec"]["policyTypes"]
        and any(selects(policy["spec"].get("podSelector", {}), labels) for labels in sandboxes)
    )
    if not names:
        return None
    return Problem(
        "SandboxEgressAllowed",
        f"The NetworkPolicy {', '.join(names)} gives sandbox pods a way out. Delete it, or add this to its "
        f"podSelector.matchExpressions: {{key: {ROLE}, operator: NotIn, values: [actor, reflection]}}",
    )
