"""From a URL to the egress rule that lets an engine reach it, and little else."""

import asyncio
import re
import socket
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

from plasticity.errors import BadInput
from plasticity.kube.operator.api import Api
from plasticity.kube.operator.objects import SERVICES, Object, name_of, namespace_of
from plasticity.kube.operator.policies import pods_in, tcp

RESOLVE_SECONDS = 10

_INTERNAL = {
    "0.0.0.0/0": ["10.0.0.0/8", "100.64.0.0/10", "169.254.0.0/16", "172.16.0.0/12", "192.168.0.0/16"],
    "2000::/3": [],
}
_LABEL = "[a-z0-9][-a-z0-9]*"
_SERVICE_HOST = re.compile(rf"(?P<name>{_LABEL})(\.(?P<namespace>{_LABEL})(\.svc(\..*)?)?)?")


def internet_rule(port: int, cluster_cidrs: list[str]) -> Object:
    """A policy cannot name a host, and a public one changes its addresses at will."""
    blocks = []
    for cidr, internal in _INTERNAL.items():
        whole = ip_network(cidr)
        holes = internal + [hole for hole in cluster_cidrs if ip_network(hole).network_address in whole]
        blocks.append({"ipBlock": {"cidr": cidr} | ({"except": holes} if holes else {})})
    return {"to": blocks, "ports": tcp(port)}


def address_rule(addresses: list[str], port: int) -> Object:
    for address in map(ip_address, addresses):
        if address.is_link_local or address.is_loopback or address.is_unspecified:
            raise BadInput("EndpointRefused", f"An engine may not use the local address {address}.")
    return {"to": [{"ipBlock": {"cidr": str(ip_network(one))}} for one in addresses], "ports": tcp(port)}


def service_rule(service: Object, port: int) -> Object:
    """Policies see a connection after its Service is resolved, so this names the pods and their own port."""
    spec, name = service["spec"], f"{namespace_of(service)}/{name_of(service)}"
    if not spec.get("selector"):
        raise BadInput(
            "EndpointRefused", f"The Service {name} selects no pods. Use the server's own address."
        )
    targets = {entry["port"]: entry["targetPort"] for entry in spec.get("ports", [])}
    target = port if spec.get("clusterIP") == "None" else targets.get(port)
    if target is None:
        raise BadInput("EndpointNotFound", f"The Service {name} has no port {port}.")
    return {"to": [pods_in(namespace_of(service), spec["selector"])], "ports": tcp(target)}


async def endpoint_rule(url: str, namespace: str, cluster_cidrs: list[str], api: Api) -> Object:
    """An empty URL stands for a provider's own, or Amazon's."""
    if not url:
        return internet_rule(443, cluster_cidrs)
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError as error:
        raise BadInput("EndpointRefused", f"{url} is not a valid URL: {error}") from error
    if host.startswith("*."):
        return internet_rule(port, cluster_cidrs)
    match = _SERVICE_HOST.fullmatch(host)
    if match and (service := await api.get(SERVICES, match["namespace"] or namespace, match["name"])):
        if "externalName" not in service["spec"]:
            return service_rule(service, port)
        host = service["spec"]["externalName"]
    try:
        async with asyncio.timeout(RESOLVE_SECONDS):
            found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise BadInput("EndpointNotFound", f"The host of {url} is no Service and is not in DNS.") from error
    addresses = sorted({str(entry[4][0]) for entry in found})
    if host not in addresses and all(ip_address(address).is_global for address in addresses):
        return internet_rule(port, cluster_cidrs)
    return address_rule(addresses, port)
