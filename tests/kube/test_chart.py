"""What the chart renders, and what the operator makes of its values."""

import json
import re
import shutil
import subprocess
from dataclasses import replace

import pytest
import yaml

from plasticity.kube.link import Want
from plasticity.kube.operator.keys import KeyOrder, KeySource
from plasticity.kube.operator.settings import Settings
from tests.kube.scenes import CHECKPOINT, ROOT, new_view
from tests.support.prometheus import tool

IMAGES = {part: {"image": f"{part}:1"} for part in ("operator", "engine", "sandbox")}


@pytest.fixture
def render(tmp_path):
    def objects(**values):
        (path := tmp_path / "values.yaml").write_text(json.dumps(IMAGES | values))
        text = tool("helm", "template", "one", ROOT / "charts/plasticity", "-n", "system", "--values", path)
        return [item for item in yaml.safe_load_all(text) if item]

    return objects


def outbound(**values):
    return {"engine": IMAGES["engine"] | {"outbound": values}}


def only(objects, kind, name):
    (found,) = (item for item in objects if (item["kind"], item["metadata"]["name"]) == (kind, name))
    return found


def settings_in(objects):
    (container,) = only(objects, "Deployment", "one-operator")["spec"]["template"]["spec"]["containers"]
    values = json.loads(container["env"][0]["value"])
    return Settings.model_validate_json(json.dumps(values | {"tokenKey": "k" * 32}))


def secret_rules(objects):
    return {
        (item["metadata"].get("namespace"), item["metadata"]["name"], *rule["resourceNames"]): rule["verbs"]
        for item in objects
        for rule in item.get("rules", [])
        if "secrets" in rule["resources"]
    }


def test_no_role_has_a_wildcard_or_exec_or_any_secret_but_the_charts_own(render):
    objects = render()
    rules = [rule for item in objects for rule in item.get("rules", [])]

    assert not [rule for rule in rules if "*" in str(rule) or "exec" in str(rule)]
    assert secret_rules(objects) == {
        ("lab", "plasticity-researcher", "plasticity-store"): ["get"],
        ("lab", "one-setup", "plasticity-store"): ["patch"],
        ("system", "one-setup", "one-store"): ["get", "patch"],
        ("system", "one-setup", "one-token-key"): ["get", "patch"],
    }


def test_the_chart_renders_the_same_twice_with_no_key_and_no_hook(render):
    objects = render()

    assert render() == objects
    assert [set(item) for item in objects if item["kind"] == "Secret"] == [
        {"apiVersion", "kind", "metadata"}
    ] * 3
    assert "helm.sh/hook" not in str(objects)


def test_secrets_that_the_admin_brings_are_used_and_only_read(render):
    objects = render(
        operator=IMAGES["operator"] | {"tokenKeySecret": "my-token"}, bundledStore={"keysSecret": "my-keys"}
    )
    setup = only(objects, "Deployment", "one-setup")["spec"]["template"]["spec"]["initContainers"][0]
    order = KeyOrder.model_validate_json(setup["env"][0]["value"])

    assert [item["metadata"]["namespace"] for item in objects if item["kind"] == "Secret"] == ["lab"]
    assert order.token == KeySource(name="my-token", brought=True)
    assert order.store == KeySource(name="my-keys", brought=True)
    assert [verbs for (space, *_), verbs in secret_rules(objects).items() if space == "system"] == [
        ["get"]
    ] * 2
    assert "my-token" in str(only(objects, "Deployment", "one-operator"))
    assert "my-keys" in str(only(objects, "StatefulSet", "one-store"))


@pytest.mark.parametrize("program", ["silo", "minio"])
def test_the_store_runs_whichever_server_its_image_has(render, tmp_path, program):
    (server,) = only(render(), "StatefulSet", "one-store")["spec"]["template"]["spec"]["containers"]
    (tmp_path / "bash").symlink_to(shutil.which("bash"))
    (tmp_path / program).symlink_to(shutil.which("echo"))

    assert subprocess.check_output(server["command"], env={"PATH": str(tmp_path)}).startswith(
        b"server /data/buckets"
    )
    assert re.fullmatch(r"docker.io/pgsty/silo:RELEASE\S+@sha256:[0-9a-f]{64}", server["image"])


def test_a_tenant_overrides_the_defaults_even_with_zero(render):
    tenants = [{"name": "a"}, {"name": "b", "maxUsd": 0, "createNamespace": False}]
    objects = render(tenants=tenants, tenantDefaults={"maxUsd": 2_500_000})

    assert {name: tenant.max_usd for name, tenant in settings_in(objects).tenants.items()} == {
        "a": 2_500_000,
        "b": 0,
    }
    assert [item["metadata"]["name"] for item in objects if item["kind"] == "Namespace"] == ["a"]


def test_another_s3_with_workload_identity_and_placement(render):
    role, nodes = {"eks.amazonaws.com/role-arn": "arn:aws:iam::1:role/a"}, {"nodeSelector": {"pool": "games"}}
    objects = render(
        tenants=[{"name": "default", "engineAnnotations": role}],
        store={"location": "s3://bucket/runs/", "credentialsSecret": ""},
        engine=IMAGES["engine"] | {"placement": nodes},
        sandbox=IMAGES["sandbox"] | {"placement": {"runtimeClassName": "gvisor"}},
    )
    blueprints = replace(new_view(), settings=settings_in(objects)).blueprints
    engine, sandbox = (
        blueprints.engine()["spec"],
        blueprints.sandbox(CHECKPOINT, "a", Want("actor", 0))["spec"],
    )
    variables = {variable["name"]: variable.get("value") for variable in engine["containers"][0]["env"]}

    assert not [item for item in objects if item["kind"] == "StatefulSet"]
    assert only(objects, "ServiceAccount", engine["serviceAccountName"])["metadata"]["annotations"] == role
    assert variables["PLASTICITY_STORE"] == "s3://bucket/runs/default"
    assert "AWS_ACCESS_KEY_ID" not in variables
    assert (engine["nodeSelector"], sandbox["runtimeClassName"]) == (nodes["nodeSelector"], "gvisor")
    assert "serviceAccountName" not in sandbox


def test_the_clusters_ranges_reach_the_operator(render):
    ranges = ["100.64.0.0/10", "198.51.100.255/32", "2001:db8::/32"]

    assert settings_in(render(clusterCidrs=ranges)).cluster_cidrs == ranges


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"tenants": [{"name": "a", "maxUSD": 5}]}, "maxUSD"),
        ({"tenants": [{"name": "a", "maxUsd": -1}]}, "maxUsd"),
        ({"tenants": [{"name": "a"}, {"name": "a"}]}, "listed twice"),
        ({"tenants": [{"name": "system"}]}, "the release's own namespace"),
        ({"store": {"location": "http://minio:9000"}}, "store/location"),
        ({"store": {"endpoint": "http://minio:9000"}}, "set store.location too"),
        ({"sandbox": {"image": "a", "placement": {"hostNetwork": True}}}, "hostNetwork"),
        ({"engine": {"image": ""}}, "Set engine.image"),
        (outbound(proxy="http://me:secret@proxy:3128"), "proxySecret names"),
        (outbound(proxy="proxy:3128"), "must read http://HOST:PORT"),
        (outbound(noProxy=["10.0.0.0/8"]), "noProxy"),
        (outbound(certificateAuthorities="ca.pem"), "--set-file"),
        ({"tenantDefaults": {"models": None}}, "models"),
        ({"imagePullSecrets": None}, "imagePullSecrets"),
        ({"clusterCidrs": ["100.64.0.1/10"]}, "100.64.0.1/10 is not a range"),
        ({"clusterCidrs": ["300.0.0.0/8"]}, "300.0.0.0/8 is not a range"),
    ],
)
def test_bad_values_are_refused_by_name(render, values, complaint):
    with pytest.raises(AssertionError, match=complaint):
        render(**values)
