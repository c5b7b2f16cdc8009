"""What a pod's status means."""

import re

from plasticity.kube.link import Ended
from plasticity.kube.operator.objects import ROLE, SANDBOX_ROLES, Object, Problem, is_deleting, labels_of
from plasticity.sandbox.guest.memory_guard import OVER_SHARE_STATUS

_OWN_STATUSES = range(128)
"""Higher ones stand for a signal, or a restart of the node."""
_IMAGE_FAULTS = {"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"}
_START_FAULTS = {"CreateContainerConfigError", "CreateContainerError", "RunContainerError"}
# The kubelet gives every eviction one reason. Only the message tells the pod's own limit from the node's.
_OWN_STORAGE = re.compile(
    "Usage of EmptyDir volume|ephemeral local storage usage exceeds|exceeded its local ephemeral storage"
)


def _main_status(pod: Object) -> Object:
    name = pod["spec"]["containers"][0]["name"]
    return next((found for found in _statuses(pod) if found["name"] == name), {"state": {}})


def _statuses(pod: Object) -> list[Object]:
    status = pod.get("status", {})
    return [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]


def _condition(pod: Object, kind: str, status: str) -> Object | None:
    conditions = pod.get("status", {}).get("conditions", [])
    return next((found for found in conditions if (found["type"], found["status"]) == (kind, status)), None)


def address_of(pod: Object) -> str | None:
    """Where the pod answers, while its main container runs."""
    return pod["status"].get("podIP") if "running" in _main_status(pod)["state"] else None


def ending_of(pod: Object) -> Ended | None:
    status = pod.get("status", {})
    message = status.get("message", "")
    if status.get("reason") == "Evicted" and _OWN_STORAGE.search(message):
        return Ended("out-of-storage", message)
    # Before the exit status, which says OOMKilled even if only some child was killed, long ago.
    if disruption := _condition(pod, "DisruptionTarget", "True"):
        return Ended("removed", disruption.get("message", "The pod was disrupted."))
    if is_deleting(pod):
        return Ended("removed", "The pod was deleted.")
    if status.get("phase") == "Failed" and "reason" in status:
        return Ended("removed", f"{status['reason']}: {message}")
    exited = _main_status(pod)["state"].get("terminated", {})
    if exited.get("exitCode") == OVER_SHARE_STATUS:
        return Ended("out-of-memory", "The sandbox took more memory than it was given.")
    if exited.get("reason") == "OOMKilled":
        return Ended("exited", "The pod or its node ran out of memory.", killed=True)
    # An eviction's reason arrives with the final phase, which can be later than the exit status.
    # But a sidecar that still waits for the main container holds that phase off for good.
    stranded = exited and any("running" in container["state"] for container in _statuses(pod))
    if status.get("phase") not in ("Failed", "Succeeded") and not stranded:
        return None
    last_words, code = exited.get("message", "").strip()[-500:], exited.get("exitCode", "unknown")
    message = f"The pod exited with status {code}. {last_words}".strip()
    return Ended("exited", message, killed=code not in _OWN_STATUSES)


def problem_of(pod: Object) -> Problem | None:
    """Why a pod has not started. The wording holds steady while the kubelet retries."""
    role = labels_of(pod).get(ROLE)
    part = "sandbox" if role in SANDBOX_ROLES else role
    for container in _statuses(pod):
        waiting = container["state"].get("waiting", {})
        reason, message = waiting.get("reason"), waiting.get("message", "")
        if reason in _IMAGE_FAULTS:
            image = container.get("image") or pod["spec"]["containers"][0]["image"]
            advice = "Check it and imagePullSecrets in the chart's values."
            return Problem("ImageUnavailable", f"The {part} image {image} cannot be pulled. {advice}")
        if reason == "CreateContainerConfigError" and "secret" in message.lower():
            return Problem(
                "SecretMissing", f"The {part} cannot start: {message}. It starts once that exists."
            )
        if reason in _START_FAULTS:
            return Problem("PodFailed", f"The {part} pod cannot start: {message}")
    if unscheduled := _condition(pod, "PodScheduled", "False"):
        message = f"No node has room for the {part} pod: {unscheduled.get('message', '')}"
        return Problem("WaitingForRoom", message, stalls=False)
    return None


def is_unschedulable(pod: Object) -> bool:
    return _condition(pod, "PodScheduled", "False") is not None


def repository_of(image: str) -> str:
    return re.sub(r"(:[^/@]+)?(@.*)?$", "", image, count=1)


def pinned_image(pod: Object) -> str:
    """By digest if it came from a registry. An image loaded straight into a node has none to pull by."""
    image: str = pod["spec"]["containers"][0]["image"]
    repository = repository_of(image)
    source, _, digest = _main_status(pod).get("imageID", "").partition("@")
    pulled = digest and (source == repository or source.endswith(f"/{repository}"))
    return f"{repository}@{digest}" if pulled else image
