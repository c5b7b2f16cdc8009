from ipaddress import ip_address, ip_network

import pytest

from plasticity.errors import BadInput
from plasticity.kube.operator.endpoints import address_rule, internet_rule, service_rule
from plasticity.kube.operator.policies import find_opening, lineage_policies
from tests.kube.scenes import new_view, with_sandbox

ROLE = "plasticity.dev/role"


def policy(selector, egress=({},), types=("Egress",)):
    return {
        "metadata": {"name": "other"},
        "spec": {"podSelector": selector, "egress": list(egress), "policyTypes": list(types)},
    }


def term(operator, *values):
    return {"matchExpressions": [{"key": ROLE, "operator": operator, "values": list(values)}]}


@pytest.mark.parametrize(
    ("other", "opens"),
    [
        (policy({}), True),
        (policy({"matchLabels": {ROLE: "reflection"}}), True),
        (policy(term("Exists")), True),
        (policy(term("NotIn", "actor")), True),
        (policy(term("NotIn", "actor", "reflection")), False),
        (policy(term("DoesNotExist")), False),
        (policy({"matchLabels": {"app": "web"}}), False),
        (policy({}, egress=[]), False),
        (policy({}, types=["Ingress"]), False),
    ],
)
def test_any_egress_rule_that_selects_a_sandbox_is_found(other, opens):
    view = new_view()
    own = lineage_policies(view.lineage, [], view.settings)
    assert bool(find_opening(view.lineage, [*own, other], [])) == opens


def test_a_label_added_to_a_live_sandbox_counts():
    view = with_sandbox(new_view(), "a")
    view.sandboxes["a"]["metadata"]["labels"]["app"] = "web"
    assert find_opening(view.lineage, [policy({"matchLabels": {"app": "web"}})], view.sandboxes.values())


@pytest.mark.parametrize(
    ("address", "allowed"),
    [
        ("203.0.113.9", True),
        ("10.96.0.1", False),
        ("169.254.0.9", False),
        ("198.51.100.9", False),
        ("fd00::1", False),
    ],
)
def test_the_way_to_the_internet_leaves_the_cluster_out(address, allowed):
    def within(cidr):
        return ip_address(address) in ip_network(cidr)

    blocks = [peer["ipBlock"] for peer in internet_rule(443, ["198.51.100.0/24"])["to"]]
    assert (
        any(within(block["cidr"]) and not any(map(within, block.get("except", []))) for block in blocks)
        == allowed
    )


def test_a_local_address_is_no_endpoint():
    with pytest.raises(BadInput, match="local address"):
        address_rule(["127.0.0.1"], 80)


def test_a_service_is_reached_at_its_pods_own_port():
    spec = {"selector": {"app": "vllm"}, "ports": [{"port": 80, "targetPort": 8000}]}
    service = {"metadata": {"name": "vllm", "namespace": "lab"}, "spec": spec}

    assert service_rule(service, 80)["ports"] == [{"protocol": "TCP", "port": 8000}]
    with pytest.raises(BadInput, match="lab/vllm has no port 8000"):
        service_rule(service, 8000)
