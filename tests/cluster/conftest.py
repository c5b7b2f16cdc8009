"""The tests need kubectl, helm, a KUBECONFIG, the images loaded, and CLUSTER_NODE_IP: an address of this
machine that pods can reach. `tests/cluster/run` provides them all.
"""

import fcntl
import json
import os
from contextlib import ExitStack

import pytest

from tests.cluster.installation import forwarded_store, install
from tests.cluster.kubectl import Namespace, run
from tests.cluster.scripted_model import ScriptedModel


@pytest.fixture(scope="session")
def run_folder(tmp_path_factory):
    """The same for every worker."""
    if "CLUSTER_NODE_IP" not in os.environ:
        pytest.skip("needs a cluster: use tests/cluster/run")
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session")
def installed(run_folder):
    with (run_folder / "installed").open("a+") as record:
        fcntl.flock(record, fcntl.LOCK_EX)
        if not os.fstat(record.fileno()).st_size:
            install(run_folder)
            record.write("done")


@pytest.fixture(scope="module", autouse=True)
def turn(request, run_folder, installed):
    """Files share the installation, except one that sets `ALONE` because it needs the cluster to itself."""
    with (run_folder / "turns").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX if getattr(request.module, "ALONE", False) else fcntl.LOCK_SH)
        yield


@pytest.fixture(scope="module")
def store():
    with forwarded_store() as forwarded:
        yield forwarded


@pytest.fixture(scope="module")
def serve_model():
    with ExitStack() as servers:
        yield lambda **options: servers.enter_context(ScriptedModel(os.environ["CLUSTER_NODE_IP"], **options))


@pytest.fixture(scope="module")
def researcher(tmp_path_factory):
    """Gives a namespace as a tenant's researcher sees it: by default the tenant's own."""
    folder = tmp_path_factory.mktemp("kubeconfigs")

    def log_in(tenant, namespace=None):
        if not (path := folder / tenant).exists():
            config = json.loads(run("kubectl", "config", "view", "--minify", "--flatten", "-o", "json"))
            token = Namespace(tenant).kubectl("create", "token", "plasticity-researcher").strip()
            config["users"][0]["user"] = {"token": token}
            path.write_text(json.dumps(config))
        return Namespace(namespace or tenant, "--kubeconfig", path)

    return log_in
