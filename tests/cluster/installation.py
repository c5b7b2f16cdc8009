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

from tests.cluster.kubectl import OPERATOR_NAMESPACE, Namespace, run
from tests.support.model_server.server import MODELS
from tests.support.s3_server import client_environment

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
VALUES = yaml.safe_load((HERE / "values.yaml").read_text())
TENANTS = [tenant["name"] for tenant in VALUES["tenants"]]
UNSERVED = "unserved"
RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}

admin = Namespace(OPERATOR_NAMESPACE)


def helm(verb, *settings):
    host, local = os.environ["CLUSTER_NODE_IP"], MODELS["openai-compatible"]
    models = [{"host": host, "name": local["name"], "prices": local["prices"]}, {"host": host}]
    models.append({"host": "plasticity-store.plasticity:1"})
    options = [word for setting in settings for word in ("--set", setting)]
    options += ["--set-json", f"tenantDefaults.models={json.dumps(models)}"]
    chart = ["plasticity", ROOT / "charts/plasticity", "--values", HERE / "values.yaml", *options]
    run("helm", verb, *chart, "--namespace", OPERATOR_NAMESPACE, "--wait", "--timeout", "4m")


def uninstall(*options):
    run("helm", "uninstall", "plasticity", "--namespace", OPERATOR_NAMESPACE, "--wait", *options)


def install(folder):
    """Clears away an earlier run first, so that a kept cluster behaves as a new one."""
    if run("kubectl", "get", "crd", "lineages.plasticity.dev", "--ignore-not-found"):
        run("kubectl", "delete", "lineages", "--all", "--all-namespaces")
        for name in TENANTS:
            Namespace(name).kubectl("delete", "pods", "--all", "--grace-period=1", "--wait=false")
            Namespace(name).kubectl(
                "delete", "networkpolicies,resourcequotas,secrets", "--all", "--wait=false"
            )
        uninstall("--no-hooks", "--ignore-not-found")
        run("kubectl", "delete", "-f", ROOT / "crds")
        admin.kubectl("delete", "jobs,configmaps,persistentvolumeclaims", "--all")
        run("kubectl", "delete", "persistentvolume", "records", "--ignore-not-found")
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
    helm("install")


def credentials(namespace):
    return {
        name: b64decode(value).decode()
        for name, value in namespace.get("secret", "plasticity-store")["data"].items()
    }


def spend_of(tenant, reader=admin):
    return json.loads(reader.get("configmap", f"plasticity-spend-{tenant}")["data"]["spend"])


class Store:
    """The bundled server, used with each tenant's own credentials."""

    def __init__(self, endpoint):
        self.endpoint = endpoint

    def client(self, namespace):
        keys = {name.lower(): value for name, value in credentials(namespace).items()}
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
