"""The cluster as a user sees it: through kubectl."""

import json
import subprocess
import time

from prometheus_client.parser import text_string_to_metric_families

OPERATOR_NAMESPACE = "plasticity"
HANG_SECONDS = 420
"""A wait ends only a hang. On a crowded machine one engine can take most of a minute to start."""

_PROBE = """
import socket, sys
from concurrent.futures import ThreadPoolExecutor
def reaches(target):
    host, _, port = target.rpartition(":")
    with socket.socket() as probe:
        probe.settimeout(2)
        return probe.connect_ex((host, int(port))) == 0
print(*map(int, ThreadPoolExecutor(16).map(reaches, sys.argv[1:])))
"""


class Failed(AssertionError):
    pass


def run(*command, stdin=None, env=None):
    done = subprocess.run(
        command, input=stdin, env=env, text=True, capture_output=True, timeout=HANG_SECONDS + 60
    )
    if done.returncode:
        raise Failed(f"{' '.join(map(str, command))}\n{done.stdout}{done.stderr}")
    return done.stdout


def until(check, seconds=HANG_SECONDS):
    """Returns the first true result. Until the time is up, a failed assertion counts as false."""
    deadline, pause = time.monotonic() + seconds, 0.25
    while True:
        try:
            result = check()
            assert result, f"still {result!r} after {seconds} s"
            return result
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        # Each kubectl takes a tenth of a second of CPU from the work that is awaited.
        time.sleep(pause := min(pause * 1.5, 2))


class Namespace:
    def __init__(self, name, *identity):
        self.name, self.command = name, ["kubectl", "--namespace", name, *identity]

    def kubectl(self, *arguments, stdin=None):
        return run(*self.command, *arguments, stdin=stdin)

    def apply(self, manifest, *options):
        return self.kubectl("apply", "-f", "-", *options, stdin=json.dumps(manifest))

    def get(self, *arguments):
        return json.loads(self.kubectl("get", *arguments, "-o", "json"))

    def key(self, name, key, model):
        """Makes a Secret that is marked for that model's endpoint, and returns the model with it."""
        entries = {"api-key": key, "endpoint": model["baseUrl"]}
        self.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": entries})
        return model | {"apiKeySecretRef": {"name": name}}

    def existing(self, name):
        return Lineage(self, name)

    def reached_from(self, pod, targets):
        """The names of those `targets` (each a `host:port`) to which the pod can connect."""
        answers = self.kubectl("exec", pod, "--", "python3", "-c", _PROBE, *targets.values()).split()
        return {name for name, answer in zip(targets, answers, strict=True) if answer == "1"}

    def lineage(self, name, model, environment, **spec):
        spec = {"model": model, "environment": environment, "rounds": 0, "parallelism": 2, **spec}
        self.apply(
            manifest(name, {"budget": {"maxUsd": 100}, "sandbox": {"cpu": 0.2, "memory": "200Mi"}} | spec)
        )
        return Lineage(self, name)


def manifest(name, spec):
    return {
        "apiVersion": "plasticity.dev/v1alpha1",
        "kind": "Lineage",
        "metadata": {"name": name},
        "spec": spec,
    }


class Lineage:
    def __init__(self, namespace, name):
        self.namespace, self.name = namespace, name
        self.selector = f"plasticity.dev/lineage={name}"

    @property
    def status(self):
        return self.namespace.get("lineage", self.name).get("status", {})

    def patch(self, **spec):
        self.namespace.kubectl(
            "patch", "lineage", self.name, "--type", "merge", "-p", json.dumps({"spec": spec})
        )

    def delete(self):
        self.namespace.kubectl("delete", "lineage", self.name, f"--timeout={HANG_SECONDS}s")

    def wait(self, condition, seconds=HANG_SECONDS):
        """Returns that condition, once it holds."""
        try:
            self.namespace.kubectl(
                "wait", f"--for=condition={condition}", f"--timeout={seconds}s", "lineage", self.name
            )
        except Failed as failure:
            raise Failed(f"{failure}\n{json.dumps(self.status, indent=1)}") from None
        return next(found for found in self.status["conditions"] if found["type"] == condition)

    def wait_for_stall(self, reason):
        """Returns its message, once both the condition and a warning Event give it."""

        def stalled():
            condition = self.wait("Stalled")
            assert condition["reason"] == reason, condition
            assert ("Warning", reason) in self.events()
            return condition["message"]

        return until(stalled)

    def wait_for_reason(self, reason):
        """Returns the message that goes with it."""

        def given():
            ready = self.status.get("conditions", [{}])[0]
            assert ready.get("reason") == reason, ready
            return ready["message"]

        return until(given)

    def events(self):
        uid = self.namespace.get("lineage", self.name)["metadata"]["uid"]
        found = self.namespace.get("events", "--field-selector", f"involvedObject.uid={uid}")["items"]
        return [(event["type"], event["reason"]) for event in found]

    def pods(self, role=None):
        selector = self.selector + (f",plasticity.dev/role={role}" if role else "")
        return {pod["metadata"]["name"]: pod for pod in self.namespace.get("pods", "-l", selector)["items"]}

    def checkpoints(self):
        return self.namespace.get("checkpoints", "-l", self.selector)["items"]

    def follow_engine_log(self):
        command = ["kubectl", "--namespace", self.namespace.name, "logs", "--follow", f"{self.name}-engine"]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    def wait_for_no_pods(self):
        until(lambda: not self.pods(), 120)  # Less than an engine's grace period.

    def metrics(self):
        """This lineage's samples, by name and by their own label if they have one."""
        text = run(
            "kubectl",
            "get",
            "--raw",
            f"/api/v1/namespaces/{OPERATOR_NAMESPACE}/services/plasticity-metrics:metrics/proxy/metrics",
        )
        return {
            (
                sample.name.removeprefix("plasticity_lineage_"),
                sample.labels.get("account") or sample.labels.get("split") or sample.labels.get("measure"),
            ): sample.value
            for family in text_string_to_metric_families(text)
            for sample in family.samples
            if (sample.labels.get("namespace"), sample.labels.get("lineage"))
            == (self.namespace.name, self.name)
        }
