"""A real API server and etcd with no node, and the chart's operator as a process beside them."""

import json
import os
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]
TOOLS = Path(os.environ.get("CLUSTER_TOOLS", "/tmp/test-cluster-tools")) / "bin"
HOST, ADDRESS = "kubernetes.default.svc", "10.200.0.1"
POD_RANGE = "10.244.0.0/16"
ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


def run(*command: object, stdin: str | None = None) -> str:
    done = subprocess.run(list(map(str, command)), input=stdin, text=True, capture_output=True)
    if done.returncode:
        raise RuntimeError(f"{command[:3]} failed: {done.stderr}")
    return done.stdout


def isolate() -> None:
    """Starts over with a network and mounts of its own, in which it can take a cluster's ports and paths."""
    if "SCALE_IS_ISOLATED" not in os.environ:
        unshare = ["unshare", "--map-root-user", "--net", "--mount", *sys.orig_argv]
        os.execvpe("unshare", unshare, os.environ | {"SCALE_IS_ISOLATED": "1"})
    run("ip", "link", "set", "lo", "up")
    run("ip", "address", "add", ADDRESS, "dev", "lo")
    run("ip", "route", "add", "local", POD_RANGE, "dev", "lo")
    run("mount", "-t", "tmpfs", "tmpfs", "/var/run")
    Path("/var/run/hosts").write_text(f"127.0.0.1 localhost\n{ADDRESS} {HOST} store.example\n")
    run("mount", "--bind", "/var/run/hosts", "/etc/hosts")
    ACCOUNT.mkdir(parents=True)


@contextmanager
def daemon(log: Path, *command: object, **environment: str) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("w") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, env=environment)
        try:
            yield process
        finally:
            process.kill()
            process.wait()


class ControlPlane(ExitStack):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder, self.token, self.certificate = folder, secrets.token_hex(), ACCOUNT / "ca.crt"

    def start(self) -> None:
        folder, key = self.folder, self.folder / "key"
        run(
            *("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={HOST}"),
            *("-addext", f"subjectAltName=DNS:{HOST}", "-keyout", key, "-out", self.certificate),
        )
        (folder / "tokens").write_text(f"{self.token},admin,admin,system:masters\n")
        etcd = TOOLS / "etcd", f"--data-dir={folder}/etcd", "--unsafe-no-fsync"
        self.enter_context(daemon(folder / "etcd.log", *etcd))
        options = [
            "--etcd-servers=http://127.0.0.1:2379",
            f"--advertise-address={ADDRESS}",
            "--secure-port=443",
            "--service-cluster-ip-range=10.96.0.0/16",
            f"--tls-cert-file={self.certificate}",
            f"--tls-private-key-file={key}",
            f"--token-auth-file={folder}/tokens",
            "--authorization-mode=RBAC",
            "--disable-admission-plugins=ServiceAccount",  # No controller makes a namespace's default one.
            f"--service-account-issuer=https://{HOST}",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
        ]
        self.enter_context(daemon(folder / "apiserver.log", TOOLS / "kube-apiserver", *options))
        for _ in range(120):
            try:
                self.kubectl("get", "--raw", "/readyz")
                return
            except RuntimeError:
                time.sleep(1)
        raise RuntimeError(f"The API server did not start: {(folder / 'apiserver.log').read_text()[-2000:]}")

    def kubectl(self, *arguments: object, stdin: str | None = None) -> str:
        access = f"--server=https://{HOST}", f"--token={self.token}", f"--cache-dir={self.folder}/cache"
        trust = "--kubeconfig=/dev/null", f"--certificate-authority={self.certificate}"
        return run(TOOLS / "kubectl", *access, *trust, *arguments, stdin=stdin)

    def install(self, values: object) -> None:
        render = "template", "plasticity", ROOT / "charts/plasticity", "--namespace=plasticity", "--values=-"
        objects = run(TOOLS / "helm", *render, "--no-hooks", stdin=json.dumps(values))
        self.kubectl("apply", "-f", "-", stdin=objects)

    def start_operator(self) -> subprocess.Popen[bytes]:
        """With the chart's settings and service account."""
        ours = "--namespace=plasticity"
        (ACCOUNT / "token").write_text(self.kubectl(ours, "create", "token", "plasticity-operator").strip())
        deployment = json.loads(self.kubectl(ours, "get", "deployment/plasticity-operator", "-o=json"))
        variables = deployment["spec"]["template"]["spec"]["containers"][0]["env"]
        environment = {variable["name"]: variable.get("value", secrets.token_hex()) for variable in variables}
        environment |= {"KUBERNETES_SERVICE_HOST": HOST, "KUBERNETES_SERVICE_PORT": "443", "USER": "operator"}
        command = sys.executable, "-m", "plasticity.kube.operator"
        return self.enter_context(daemon(self.folder / "operator.log", *command, **environment))
