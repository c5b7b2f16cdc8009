"""Prometheus' programs, and the chart as Helm renders it."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]


def find_tool(name):
    tools = Path(os.environ.get("CLUSTER_TOOLS", "/tmp/test-cluster-tools")) / "bin"
    if binary := shutil.which(name, path=tools) or shutil.which(name):
        return binary
    reason = f"{name} is neither in {tools} nor on PATH"
    return pytest.fail(reason) if os.environ.get("CI") == "true" else pytest.skip(reason)


def tool(name, *arguments, stdin=None):
    done = subprocess.run([find_tool(name), *arguments], input=stdin, text=True, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def rendered(*options):
    """The monitoring objects, by kind and name."""
    chart = ROOT / "charts/plasticity", "--values", ROOT / "tests/cluster/values.yaml"
    text = tool("helm", "template", "lab", *chart, "--show-only", "templates/monitoring.yaml", *options)
    return {(item["kind"], item["metadata"]["name"]): item for item in yaml.safe_load_all(text) if item}
