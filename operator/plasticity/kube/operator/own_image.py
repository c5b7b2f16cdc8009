"""Makes a sandbox's pod run a user's image. It stays `restricted`, unless its guest is root."""

from copy import deepcopy

from plasticity.api.lineage import GROUP
from plasticity.kube.operator.objects import Object
from plasticity.sandbox.guest.memory_guard import headroom
from plasticity.sandbox.interface import Machine
from plasticity.sandbox.mounted_guest import CAPABILITIES, GUEST_FOLDERS, guest_command

OWN_IMAGE = f"{GROUP}/own-image"
"""The annotation of such a pod."""
_SPARE_DISK_BYTES = 1 << 30
"""For the guest, any coding agent, the inventory, and what is written before the guest sees a full disk."""
_TOP_FOLDERS = ("/logs", "/tests", "/solution", "/program", "/session")
"""The engine writes these, and only root could make them."""
_COPY_GUEST = "cp -R /usr/. {0} && cp -R /opt/. {1} && cd {0}/lib && ln -s ld-linux* loader".format(
    *GUEST_FOLDERS.values()
)


def in_own_image(usual: Object, machine: Machine, user: int, group: int | None) -> Object:
    """The usual image stays for what is ours: copying the guest in, and taking the inventory."""
    pod = deepcopy(usual)
    spec, main = pod["spec"], pod["spec"]["containers"][0]
    guest = [_mount(folder) for folder in GUEST_FOLDERS.values()]
    room = {
        "cpu": f"{round(machine.cpu * 1000)}m",
        "memory": str(machine.memory_bytes + headroom(machine.memory_bytes)),
    }
    copier: Object = {"name": "guest", "command": ["/usr/bin/bash", "-c", _COPY_GUEST], "env": []}
    copier |= {"volumeMounts": guest, "resources": {"requests": room, "limits": room}}
    spec["initContainers"] = [deepcopy(main) | copier]

    kept = [mount for mount in main["volumeMounts"] if mount["readOnly"]]
    writable = {mount["mountPath"] for mount in main["volumeMounts"] if not mount["readOnly"]} - {"/tmp"}
    made = map(_mount, sorted({*writable, *_TOP_FOLDERS}) if user else ())
    main["volumeMounts"] = [*kept, *made, *(mount | {"readOnly": True} for mount in guest)]
    spec["volumes"] = [{"name": mount["name"], "emptyDir": {}} for mount in main["volumeMounts"]]
    main["image"], main["command"] = machine.image, guest_command("loader", "listen-in-task")
    main["env"].append({"name": "LD_PRELOAD", "value": ""})
    disk = machine.storage_bytes + _SPARE_DISK_BYTES
    main["resources"] = {
        "requests": room | {"ephemeral-storage": str(disk)},
        "limits": room | {"ephemeral-storage": str(disk + machine.storage_bytes)},  # The grader has as much.
    }
    main["securityContext"]["readOnlyRootFilesystem"] = False
    if user:  # The sidecar's too, or the guest could not use its socket.
        spec["securityContext"] |= {"runAsUser": user, "runAsGroup": group}
    else:
        main["securityContext"] |= {"runAsNonRoot": False, "runAsUser": 0, "runAsGroup": 0}
        main["securityContext"]["capabilities"]["add"] = CAPABILITIES.split()
    pod["metadata"]["annotations"][OWN_IMAGE] = "true"
    return pod


def _mount(folder: str) -> Object:
    return {"name": folder.lstrip("/."), "mountPath": folder}
