"""The kinds of object that the operator handles, and the names and labels that tie them to a Lineage."""

from typing import Any, NamedTuple

from plasticity.api.lineage import GROUP, VERSION

Object = dict[str, Any]

MANAGED_BY = "app.kubernetes.io/managed-by"
ROLE = f"{GROUP}/role"
LINEAGE_NAME = f"{GROUP}/lineage"
LINEAGE_UID = f"{GROUP}/lineage-uid"
SECOND = f"{GROUP}/second-sandbox"
SANDBOX_ROLES = ["actor", "reflection"]
WAITING_FOR_TURN = "WaitingForTurn"


class Kind(NamedTuple):
    group: str
    version: str
    plural: str
    selector: str = ""
    """Which objects of the kind are watched."""

    def path(self, namespace: str | None = None, *rest: str) -> str:
        root = f"/apis/{self.group}" if self.group else "/api"
        scope = ["namespaces", namespace] if namespace else []
        return "/".join([root, self.version, *scope, self.plural, *rest])


LINEAGES = Kind(GROUP, VERSION, "lineages")
STUDIES = Kind(GROUP, VERSION, "studies")
CHECKPOINTS = Kind(GROUP, VERSION, "checkpoints")
PODS = Kind("", "v1", "pods", f"{MANAGED_BY}=plasticity")
POLICIES = Kind("networking.k8s.io", "v1", "networkpolicies")
SERVICES = Kind("", "v1", "services")
CONFIG_MAPS = Kind("", "v1", "configmaps")
EVENTS = Kind("", "v1", "events")
WATCHED = (STUDIES, LINEAGES, CHECKPOINTS, PODS, POLICIES)


class Problem(NamedTuple):
    reason: str
    message: str
    stalls: bool = True
    """False for one that passes by itself, such as a wait for room."""


def name_of(item: Object) -> str:
    return str(item["metadata"]["name"])


def namespace_of(item: Object) -> str:
    return str(item["metadata"]["namespace"])


def uid_of(item: Object) -> str:
    return str(item["metadata"]["uid"])


def labels_of(item: Object) -> dict[str, str]:
    return item["metadata"].get("labels") or {}


def annotations_of(item: Object) -> dict[str, str]:
    return item["metadata"].get("annotations") or {}


def is_deleting(item: Object) -> bool:
    return "deletionTimestamp" in item["metadata"]


def is_eraser(pod: Object) -> bool:
    return labels_of(pod).get(ROLE) == "eraser"


def engine_name(lineage: Object) -> str:
    """Always the same, so that the API server itself refuses a second engine."""
    return f"{name_of(lineage)}-engine"


def sandbox_name(pod: Object) -> str:
    return name_of(pod).rpartition("-")[2]


def child_labels(lineage: Object, role: str | None = None) -> dict[str, str]:
    labels = {MANAGED_BY: "plasticity", LINEAGE_NAME: name_of(lineage), LINEAGE_UID: uid_of(lineage)}
    return labels | ({ROLE: role} if role else {})


def config_map(namespace: str, name: str, data: dict[str, str]) -> Object:
    return {
        "metadata": {"name": name, "namespace": namespace, "labels": {MANAGED_BY: "plasticity"}},
        "data": data,
    }


def reference_to(item: Object) -> Object:
    return {
        "apiVersion": item["apiVersion"],
        "kind": item["kind"],
        "name": name_of(item),
        "uid": uid_of(item),
    }


def child_metadata(
    lineage: Object, name: str, role: str | None = None, owner: Object | None = None
) -> Object:
    return {
        "name": name,
        "namespace": namespace_of(lineage),
        "labels": child_labels(lineage, role),
        "ownerReferences": [reference_to(owner or lineage) | {"controller": True}],
    }
