"""Installs the chart and an S3 server, and reads what lineages have stored there."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import boto3
import yaml

from tests.cluster.kubectl import OPERATOR_NAMESPACE, Namespace, run
from tests.support.s3_server import ACCESS_KEY, SECRET_KEY, client_environment

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
VALUES = yaml.safe_load((HERE / "values.yaml").read_text())
BUCKET = "plasticity"
UNSERVED = "unserved"
RESTRICTED = {"pod-security.kubernetes.io/enforce": "restricted"}


def helm(verb, *settings):
    options = [word for setting in settings for word in ("--set", setting)]
    chart = ["plasticity", ROOT / "charts/plasticity", "--values", HERE / "values.yaml", *options]
    run("helm", verb, *chart, "--namespace", OPERATOR_NAMESPACE, "--wait", "--timeout", "2m")


def install():
    """Clears away an earlier run first, so that a kept cluster behaves as a new one."""
    if run("kubectl", "get", "crd", "lineages.plasticity.dev", "--ignore-not-found"):
        run("kubectl", "delete", "lineages", "--all", "--all-namespaces")
        for name in VALUES["namespaces"]:
            Namespace(name).kubectl("delete", "pods", "--all", "--grace-period=1", "--wait=false")
            Namespace(name).kubectl(
                "delete", "networkpolicies,resourcequotas,secrets", "--all", "--wait=false"
            )
        run(
            "helm",
            "uninstall",
            "plasticity",
            "--namespace",
            OPERATOR_NAMESPACE,
            "--ignore-not-found",
            "--wait",
        )
        run("kubectl", "delete", "-f", ROOT / "crds")
        Namespace("s3").kubectl("delete", "deployment", "--all", "--cascade=foreground")
    run("kubectl", "apply", "-f", HERE / "s3.yaml")
    namespaces = [
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": RESTRICTED}}
        for name in [*VALUES["namespaces"], UNSERVED, OPERATOR_NAMESPACE]
    ]
    Namespace("default").apply({"apiVersion": "v1", "kind": "List", "items": namespaces})
    for name in VALUES["namespaces"]:
        Namespace(name).secret(
            "plasticity-store", {"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY}
        )
    helm("install")
    Namespace("s3").kubectl("rollout", "status", "deployment/s3", "--timeout=2m")
    with forwarded_store() as store:
        store.client.create_bucket(Bucket=BUCKET)


class Store:
    def __init__(self, endpoint):
        self._environment = os.environ | client_environment(endpoint)
        self.client = boto3.client(
            "s3",
            "us-east-1",
            endpoint_url=endpoint,
            aws_access_key_id=ACCESS_KEY,
            aws_secret_access_key=SECRET_KEY,
        )

    def command(self, verb, lineage):
        """What `plasticity VERB` says of the store that the lineage's status names."""
        program = Path(sys.executable).with_name("plasticity")
        arguments = [verb, lineage.name, "--store", lineage.status["store"], "--format", "json"]
        return json.loads(run(program, *arguments, env=self._environment))

    def objects(self, lineage):
        prefix = f"runs/{lineage.namespace.name}/{lineage.name}/"
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket=BUCKET, Prefix=prefix)
        return {
            item["Key"].removeprefix(prefix): self.client.get_object(Bucket=BUCKET, Key=item["Key"])[
                "Body"
            ].read()
            for page in pages
            for item in page.get("Contents", [])
        }


@contextmanager
def forwarded_store():
    command = [
        "kubectl",
        "--namespace",
        "s3",
        "port-forward",
        "--address",
        "127.0.0.1",
        "service/s3",
        ":9000",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as forwarder:
        try:
            yield Store("http://" + re.search(r"127\.0\.0\.1:\d+", forwarder.stdout.readline())[0])
        finally:
            forwarder.terminate()
