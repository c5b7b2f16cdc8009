"""What the operator makes of a wish for a sandbox in a user's image."""

from dataclasses import replace

import pytest

from plasticity.errors import BadInput
from plasticity.kube.link import Want
from plasticity.kube.operator.admission import find_misfit
from plasticity.sandbox.interface import Machine
from tests.kube.scenes import CHECKPOINT, new_view, settings

IMAGE = "registry.lab:5000/vision/tasks@sha256:" + "a" * 64


def pod_of(tenant, **asked):
    machine = Machine(**{"image": IMAGE, "cpu": 1, "memory_bytes": 1 << 30, "storage_bytes": 1 << 30} | asked)
    view = replace(new_view(), settings=settings(**{"images": ["registry.lab:5000/vision/*"]} | tenant))
    return view.blueprints.sandbox(CHECKPOINT, "a", Want("actor", 0, machine))["spec"]


@pytest.mark.parametrize(
    ("tenant", "asked", "reason"),
    [
        ({"images": []}, {}, "ImageNotAllowed"),
        ({"images": ["registry.lab:5000/vision"]}, {}, "ImageNotAllowed"),
        ({}, {"image": "elsewhere.lab/registry.lab:5000/vision/tasks"}, "ImageNotAllowed"),
        *(
            ({}, {"user": user}, "RootNotAllowed")
            for user in ("0", "00", "0:5", "root", "nobody", "4294967296")
        ),
        ({"allowRoot": True}, {"cpu": 2.5}, "SandboxTooLarge"),
        ({"allowRoot": True}, {"memory_bytes": 5 << 30}, "SandboxTooLarge"),
        ({"allowRoot": True, "maxSandboxStorage": "1023Mi"}, {}, "SandboxTooLarge"),
    ],
)
def test_what_is_not_allowed_is_refused_by_name(tenant, asked, reason):
    with pytest.raises(BadInput) as refusal:
        pod_of(tenant, **asked)
    assert refusal.value.reason == reason


def test_only_the_users_container_is_root_and_its_guest_is_read_only():
    spec = pod_of({"allowRoot": True, "images": ["registry.lab:5000/vision/tasks"]})
    main, *ours = *spec["containers"], *spec["initContainers"]
    assert (main["image"], main["securityContext"]["runAsUser"]) == (IMAGE, 0)
    assert all(mount["readOnly"] for mount in main["volumeMounts"])
    assert spec["securityContext"]["runAsNonRoot"]
    for container in ours:
        assert container["image"] == "sandbox:1"
        assert container["securityContext"]["capabilities"] == {"drop": ["ALL"]}
        assert "runAsUser" not in container["securityContext"]


@pytest.mark.parametrize(
    ("asked", "reason"),
    [
        ({"grader": ["files.cdn.lab", "*.eu.cdn.lab:443"], "agent": ["10.0.0.7:8080"]}, None),
        ({"agent": ["cdn.lab"]}, "HostNotAllowed"),
        ({"agent": ["*.lab"]}, "HostNotAllowed"),
        ({"grader": ["files.cdn.lab:22"]}, "HostNotAllowed"),
        ({"grader": ["10.0.0.7"]}, "HostNotAllowed"),
        ({"grader": ["http://files.cdn.lab"]}, "InvalidSpec"),
        (["files.cdn.lab"], "InvalidSpec"),
    ],
)
def test_a_manifest_opens_only_hosts_that_the_admin_lists(asked, reason):
    view = new_view(environment={"preset": "tasks", "options": {"set": "mine", "allowHosts": asked}})
    misfit = find_misfit(replace(view, settings=settings(hosts=["*.cdn.lab", "10.0.0.7:8080"])))
    assert (misfit and misfit.reason) == reason
