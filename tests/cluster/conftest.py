"""The tests need kubectl, helm, a KUBECONFIG, the images loaded, and CLUSTER_NODE_IP: an address of this
machine that pods can reach. `tests/cluster/run` provides them all.
"""

import fcntl
import json
import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.cluster.installation import clear, forwarded_store, helm
from tests.cluster.kubectl import Namespace, run
from tests.cluster.scripted_model import ScriptedModel


@pytest.fixture(scope="session")
def run_folder(tmp_path_factory):
    """The same for every worker."""
    if "CLUSTER_NODE_IP" not in os.environ:
        pytest.skip("needs a cluster: use tests/cluster/run")
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="module", autouse=True)
def turn(request, run_folder):
    """Files share the installation, except one that sets `ALONE` because it needs the cluster to itself.

    One that also sets `INSTALLS` makes its own, and marks it as `installed` once the others can use it.
    """
    installed = run_folder / "installed"
    with (run_folder / "turns").open("a") as lock, (run_folder / "installing").open("a") as installing:
        fcntl.flock(lock, fcntl.LOCK_EX if getattr(request.module, "ALONE", False) else fcntl.LOCK_SH)
        if getattr(request.module, "INSTALLS", False):
            installed.unlink(missing_ok=True)
        else:
            fcntl.flock(installing, fcntl.LOCK_EX)
            if not (installed.exists() or os.environ.get("KEEP_INSTALLATION")):
                clear(Path(tempfile.mkdtemp(dir=run_folder)))
                helm("install")
                installed.touch()
            fcntl.flock(installing, fcntl.LOCK_UN)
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
