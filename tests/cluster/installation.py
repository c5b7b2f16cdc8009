"""Installs the chart with its S3 server, and reads what lineages have stored there."""

import json
import os
import re
import subprocess
import sys
from base64 import b64decode
from contextlib import contextmanager
from pathlib import Path

import boto3
import yaml

from tests.cluster.kubectl import HANG_SECONDS, OPERATOR_NAMESPACE, Namespace, run
from tests.support.lab_proxy import DOMAIN
from tests.support.model_server.server import MODELS
from tests.support.s3_server import client_environment

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
CHART = ROOT / "charts/plasticity"
VALUES = yaml.safe_load((HERE / "values.yaml").read_text())
TENANTS = [tenant["name"] for tenant in VALUES["tenants"]]
INDEX_PORT = 8471
"""Of the one host that sandboxes may be allowed to reach."""
UNSERVED = "unserved"
RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}

admin = Namespace(OPERATOR_NAMESPACE)


def chart_options(settings=(), tenants=(), chart=CHART, values=HERE / "values.yaml"):
    host, local = os.environ["CLUSTER_NODE_IP"], MODELS["openai-compatible"]
    models = [{"host": host, "name": local["name"], "prices": local["prices"]}, {"host": host}]
    models += [
        {"host": "plasticity-store.plasticity:1"},
        {"host": f"model.{DOMAIN}", "prices": local["prices"]},
    ]
    options = [word for setting in settings for word in ("--set", setting)]
    options += ["--set-json", f"tenantDefaults.models={json.dumps(models)}"]
    if chart == CHART:
        options += ["--set", f"tenantDefaults.hosts={{{host}:{INDEX_PORT}}}"]
    if tenants:
        options += ["--set-json", f"tenants={json.dumps([{'name': name} for name in tenants])}"]
    return ["--values", str(values), *options]


def _chart(settings, tenants, chart=CHART, **files):
    return ["plasticity", chart, *chart_options(settings, tenants, chart, **files), "-n", OPERATOR_NAMESPACE]


def helm(verb, *settings, tenants=(), **files):
    run("helm", verb, *_chart(settings, tenants, **files), "--wait", "--timeout", f"{HANG_SECONDS}s")


def apply_template(*settings, tenants=()):
    """As Argo CD does it, with no Helm release. Returns what kubectl says."""
    objects = run("helm", "template", *_chart(settings, tenants))
    said = run("kubectl", "apply", "-f", "-", stdin=objects)
    admin.kubectl("rollout", "status", "deployments,statefulsets", f"--timeout={HANG_SECONDS}s")
    return said


def remove_installation():
    """With or without a Helm release, and with all its records."""
    if not run("kubectl", "get", "namespace", OPERATOR_NAMESPACE, "--ignore-not-found"):
        return
    run("kubectl", "delete", "crd", "studies.plasticity.dev", "--ignore-not-found")
    if run("kubectl", "get", "crd", "lineages.plasticity.dev", "--ignore-not-found"):
        run("kubectl", "delete", "lineages", "--all", "--all-namespaces")
    kinds = "deploy,statefulsets,services,serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings"
    kinds += ",configmaps"
    run("kubectl", "delete", kinds, "-A", "--wait=false", "-l", "app.kubernetes.io/instance=plasticity")
    for name in [OPERATOR_NAMESPACE, *TENANTS]:  # Helm keeps its release in a Secret.
        leftovers = "pods,networkpolicies,resourcequotas,secrets"
        Namespace(name).kubectl("delete", leftovers, "--all", "--grace-period=1", "--wait=false")
    run("kubectl", "delete", "-f", ROOT / "crds", "--ignore-not-found")
    admin.kubectl("delete", "jobs,configmaps,persistentvolumeclaims", "--all")
    run("kubectl", "delete", "persistentvolume", "records", "--ignore-not-found")


def clear(folder):
    """Makes a kept cluster behave as a new one, with an empty volume in that folder."""
    remove_installation()
    objects = [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": RESTRICTED}}
        for name in (UNSERVED, OPERATOR_NAMESPACE)
    ]
    if "CLUSTER_DIR" in os.environ:  # The built-in cluster provisions no volumes.
        (records := folder / "records").mkdir()
        records.chmod(0o777)
        spec = {
            "capacity": {"storage": "1Gi"},
            "accessModes": ["ReadWriteOnce"],
            "hostPath": {"path": str(records)},
        }
        objects.append(
            {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "records"}, "spec": spec}
        )
    Namespace("default").apply({"apiVersion": "v1", "kind": "List", "items": objects})


def credentials(namespace, secret="plasticity-store"):
    return {
        name: b64decode(value).decode() for name, value in namespace.get("secret", secret)["data"].items()
    }


def spend_of(tenant, reader=admin):
    return json.loads(reader.get("configmap", f"plasticity-spend-{tenant}")["data"]["spend"])


class Store:
    """The bundled server, used with each tenant's own credentials."""

    def __init__(self, endpoint):
        self.endpoint = endpoint

    def client(self, namespace):
        return self.client_with(credentials(namespace))

    def client_with(self, entries):
        keys = {name.lower(): value for name, value in entries.items()}
        return boto3.client("s3", "us-east-1", endpoint_url=self.endpoint, **keys)

    def command(self, verb, lineage):
        """What `plasticity VERB` says of the store that the lineage's status names."""
        program = Path(sys.executable).with_name("plasticity")
        arguments = [verb, lineage.name, "--store", lineage.status["store"], "--format", "json"]
        environment = os.environ | client_environment(self.endpoint) | credentials(lineage.namespace)
        return json.loads(run(program, *arguments, env=environment))

    def objects(self, lineage):
        client, bucket = self.client(lineage.namespace), f"plasticity-{lineage.namespace.name}"
        prefix = f"{lineage.name}/"
        pages = client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        return {
            item["Key"].removeprefix(prefix): client.get_object(Bucket=bucket, Key=item["Key"])["Body"].read()
            for page in pages
            for item in page.get("Contents", [])
        }


@contextmanager
def forwarded_store(visitor=admin):
    command = [*visitor.command, "port-forward", "--address", "127.0.0.1", "pod/plasticity-store-0", ":9000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as forwarder:
        try:
            yield Store("http://" + re.search(r"127\.0\.0\.1:\d+", forwarder.stdout.readline())[0])
        finally:
            forwarder.terminate()
