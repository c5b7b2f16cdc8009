"""What the cluster's admin decides, through the chart's values."""

import hashlib
import hmac
from ipaddress import ip_network
from typing import Annotated, Any

from pydantic import AfterValidator, ConfigDict, Field, SecretStr

from plasticity.api.resource import Resource
from plasticity.api.status import StoreAccess
from plasticity.kube.operator.outbound import Outbound
from plasticity.kube.operator.spend import Period
from plasticity.kube.tariffs import Tariff


class Tenant(Resource):
    max_usd: float
    max_sandboxes: int
    max_lineages: int
    max_sandbox_cpu: float
    max_sandbox_memory: str
    max_sandbox_storage: str = "10Gi"
    images: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()
    allow_root: bool = False
    models: list[Tariff]
    store_location: str = Field(pattern=r"^s3://[^/]+")

    @property
    def permit(self) -> str:
        sizes = self.max_sandbox_cpu, self.max_sandbox_memory, self.max_sandbox_storage
        return hashlib.sha256(ascii((sizes, self.images, self.allow_root)).encode()).hexdigest()[:16]


class EngineSettings(Resource):
    image: str
    plugins: dict[str, str]
    """The engine's image for each plug-in's preset that is allowed."""
    resources: dict[str, Any]
    placement: dict[str, Any]
    extra_egress: list[dict[str, Any]]
    outbound: Outbound = Outbound()


class SandboxSettings(Resource):
    image: str
    agents_image: str
    storage: str
    allow_node_access: bool = False
    placement: dict[str, Any]


class Settings(Resource):
    model_config = ConfigDict(hide_input_in_errors=True)

    namespace: str
    """The operator's own."""
    tenants: dict[str, Tenant]
    """By namespace."""
    period: Period
    store: StoreAccess
    engine: EngineSettings
    sandbox: SandboxSettings
    image_pull_policy: str
    image_pull_secrets: list[str]
    cluster_cidrs: list[Annotated[str, AfterValidator(lambda cidr: str(ip_network(cidr)))]]
    token_key: SecretStr = Field(min_length=32)

    def location_of(self, namespace: str) -> str | None:
        return self.tenants[namespace].store_location if namespace in self.tenants else None

    def token(self, lineage_uid: str, pod_name: str) -> str:
        """Derived, so that a restarted operator knows every token without storing or reading any."""
        key = self.token_key.get_secret_value().encode()
        return hmac.digest(key, f"{lineage_uid}/{pod_name}".encode(), "sha256").hex()
