"""The pods of a lineage. None can use the API server, and all but one of root are `restricted`."""

import hashlib
import json
from dataclasses import dataclass

from plasticity.api.lineage import GROUP, LineageSpec
from plasticity.api.status import Images, LineageStatus
from plasticity.games.interface import is_plugin
from plasticity.kube.link import KEY_VARIABLES, Want
from plasticity.kube.operator.objects import (
    ROLE,
    SECOND,
    Object,
    annotations_of,
    child_metadata,
    engine_name,
    labels_of,
    name_of,
    namespace_of,
    uid_of,
)
from plasticity.kube.operator.own_image import in_own_image
from plasticity.kube.operator.permits import permitted_account
from plasticity.kube.operator.settings import Settings
from plasticity.sandbox import remote
from plasticity.sandbox.guest.limits import WRITABLE
from plasticity.sandbox.guest.memory_guard import headroom
from plasticity.sandbox.interface import INVENTORY

LANDING_SECONDS = 900
"""How long a deleted engine may wait for calls in flight. A long answer takes minutes."""
SANDBOX_LIFETIME_SECONDS = 3 * 24 * 3600
ENGINE_USER = 10_001
ENGINE_ACCOUNT = "plasticity-engine"

# Annotations, since an admission webhook may rewrite the fields themselves.
_IMAGE = f"{GROUP}/image"
_ENVIRONMENT = f"{GROUP}/environment-sha256"
_SIDECAR_ROOM = {"cpu": "50m", "memory": "64Mi"}
_ERASER_RESOURCES = {"requests": {"cpu": "10m", "memory": "128Mi"}, "limits": {"cpu": "1", "memory": "512Mi"}}


@dataclass(frozen=True)
class Blueprints:
    lineage: Object
    spec: LineageSpec
    status: LineageStatus
    settings: Settings

    def engine(self) -> Object:
        name = engine_name(self.lineage)
        container = self._container("engine", self.image("engine"), {"/tmp": False}) | {
            "command": self.settings.engine.outbound.command("python", "-m", "plasticity.kube.engine"),
            "env": self._environment("engine", name),
            "resources": self.settings.engine.resources,
        }
        spec = self._trusted() | {"terminationGracePeriodSeconds": LANDING_SECONDS}
        return self._pod(child_metadata(self.lineage, name, "engine"), ENGINE_USER, [container], spec)

    def eraser(self) -> Object:
        """It has no owner, since the garbage collector may already be removing all that its Lineage owns."""
        metadata = child_metadata(self.lineage, f"{name_of(self.lineage)}-eraser", "eraser")
        del metadata["ownerReferences"]
        container = self._container("eraser", self.settings.engine.image, {"/tmp": False}) | {
            "command": self.settings.engine.outbound.command(
                "python", "-m", "plasticity.kube.engine.eraser", name_of(self.lineage)
            ),
            "env": self._store_environment(),
            "resources": _ERASER_RESOURCES,
        }
        return self._pod(metadata, ENGINE_USER, [container], self._trusted() | {"restartPolicy": "OnFailure"})

    def sandbox(self, checkpoint: Object, name: str, want: Want) -> Object:
        """Only its machine depends on the game, so nothing in it can tell of a split or a level."""
        role, tenant = want.role, self.settings.tenants[namespace_of(self.lineage)]
        pod_name, image, sandbox = f"{role}-{name}", self.image(role), self.spec.sandbox
        shared = [INVENTORY, remote.HANDOVER_FOLDER] if role == "actor" else []
        mounts = dict.fromkeys(WRITABLE[role], False) | dict.fromkeys(shared, True)
        room = {
            "cpu": f"{round(sandbox.cpu * 1000)}m",
            "memory": str(sandbox.memory_bytes + headroom(sandbox.memory_bytes)),
            "ephemeral-storage": self.settings.sandbox.storage,
        }
        containers = [
            self._container("sandbox", image, mounts)
            | {
                "command": list(remote.GUEST_COMMAND),
                "env": self._environment(role, pod_name),
                "resources": _guaranteed(room),
            }
        ]
        if shared:
            sidecar = {"command": list(remote.SIDECAR_COMMAND), "resources": _guaranteed(_SIDECAR_ROOM)}
            containers.append(self._container("inventory", image, dict.fromkeys(shared, False)) | sidecar)
        spec = self.settings.sandbox.placement | {
            "hostname": "sandbox",
            "dnsPolicy": "None",
            "dnsConfig": {"nameservers": ["127.0.0.1"]},
            "activeDeadlineSeconds": SANDBOX_LIFETIME_SECONDS,
            # With 0 the pod would leave the API, and so its policy, before its processes had ended.
            "terminationGracePeriodSeconds": 1,
        }
        metadata = child_metadata(self.lineage, pod_name, role, checkpoint)
        pod = self._pod(metadata, remote.USER_ID, containers, spec)
        if want.second:
            pod["metadata"]["annotations"][SECOND] = "true"
        if want.machine:
            return in_own_image(pod, want.machine, *permitted_account(tenant, want.machine))
        return pod

    def is_outdated(self, pod: Object) -> bool:
        """True after a change of key, store or token, or of an image that is not frozen yet."""
        role, annotations = labels_of(pod).get(ROLE, ""), annotations_of(pod)
        if annotations.get(_ENVIRONMENT) != _digest(self._environment(role, name_of(pod))):
            return True
        return not self.status.started_at and annotations.get(_IMAGE) != self.image(role)

    def image(self, role: str) -> str:
        frozen = (self.status.started_at and self.status.images) or Images()
        if role == "engine":
            engine, preset = self.settings.engine, self.spec.environment.preset
            return frozen.engine or engine.plugins.get(preset) or ("" if is_plugin(preset) else engine.image)
        sandbox = self.settings.sandbox
        return frozen.sandbox or (sandbox.agents_image if self.spec.coding_agents else sandbox.image)

    def _trusted(self) -> Object:
        return self.settings.engine.placement | {"serviceAccountName": ENGINE_ACCOUNT}

    def _environment(self, role: str, pod_name: str) -> list[Object]:
        token = self.settings.token(uid_of(self.lineage), pod_name)
        variables: Object = {remote.TOKEN_VARIABLE: remote.token_digest(token)}
        if role != "engine":
            return _variables(variables)
        variables |= {
            "PLASTICITY_TENANT": namespace_of(self.lineage),
            "PLASTICITY_LINEAGE": name_of(self.lineage),
            "PLASTICITY_SEAT": uid_of(self.lineage),
            "POD_IP": {"fieldRef": {"fieldPath": "status.podIP"}},
            "POD_UID": {"fieldRef": {"fieldPath": "metadata.uid"}},
        }
        for field, model in self.spec.paid_models.items():
            if key := model.api_key_secret_ref:
                variables[KEY_VARIABLES[field]] = _secret(key.name, key.key)
                variables[f"{KEY_VARIABLES[field]}_ENDPOINT"] = _secret(key.name, "endpoint", optional=True)
        return _variables(variables) + self._store_environment()

    def _store_environment(self) -> list[Object]:
        store, frozen = self.settings.store, self.status.started_at and self.status.store
        variables: Object = {
            "PLASTICITY_STORE": frozen or self.settings.location_of(namespace_of(self.lineage)),
            "AWS_ENDPOINT_URL": store.endpoint,
            "AWS_REGION": store.region,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        if secret := store.credentials_secret:
            # Key by key: taking in a whole Secret would let its author set any variable of a trusted process.
            variables |= {
                name: _secret(secret, name) for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY")
            }
            variables["AWS_SESSION_TOKEN"] = _secret(secret, "AWS_SESSION_TOKEN", optional=True)
        return _variables(variables | self.settings.engine.outbound.variables())

    def _container(self, name: str, image: str, read_only_by_folder: dict[str, bool]) -> Object:
        return {
            "name": name,
            "image": image,
            "imagePullPolicy": self.settings.image_pull_policy,
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "securityContext": {
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"]},
            },
            "volumeMounts": [
                {"name": folder.rpartition("/")[2], "mountPath": folder, "readOnly": read_only}
                for folder, read_only in read_only_by_folder.items()
            ],
        }

    def _pod(self, metadata: Object, user: int, containers: list[Object], spec: Object) -> Object:
        main = containers[0]
        annotations = {
            _IMAGE: main["image"],
            _ENVIRONMENT: _digest(main["env"]),
            "kubectl.kubernetes.io/default-container": main["name"],
        }
        return {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": metadata | {"annotations": annotations},
            "spec": {
                "restartPolicy": "Never",
                "automountServiceAccountToken": False,
                "enableServiceLinks": False,
                "imagePullSecrets": [{"name": name} for name in self.settings.image_pull_secrets],
                "securityContext": {
                    "runAsNonRoot": True,
                    "runAsUser": user,
                    "runAsGroup": user,
                    "seccompProfile": {"type": "RuntimeDefault"},
                },
                "containers": containers,
                "volumes": [{"name": mount["name"], "emptyDir": {}} for mount in main["volumeMounts"]],
                **spec,
            },
        }


def _guaranteed(room: dict[str, str]) -> Object:
    """If every container asks for its limits, a node that is short of memory takes this pod last."""
    return {"requests": room, "limits": room}


def _variables(values_or_sources: Object) -> list[Object]:
    return [
        {"name": name, "value" if isinstance(value, str) else "valueFrom": value}
        for name, value in values_or_sources.items()
        if value
    ]


def _secret(name: str, key: str, *, optional: bool = False) -> Object:
    return {"secretKeyRef": {"name": name, "key": key, "optional": optional}}


def _digest(environment: list[Object]) -> str:
    return hashlib.sha256(json.dumps(environment).encode()).hexdigest()
