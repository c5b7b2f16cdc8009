"""What a tenant's sandboxes may be and reach, by the admin's settings."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from plasticity.api.lineage import LineageSpec
from plasticity.api.manifest import read_options
from plasticity.errors import BadInput
from plasticity.games.interface import is_plugin
from plasticity.kube.operator.pod_state import repository_of
from plasticity.kube.operator.settings import Tenant
from plasticity.sandbox.interface import Machine
from plasticity.sandbox.proxy import Proxy, parse_entry
from plasticity.tasks.harbor.task_set import TaskOptions

_UNPRIVILEGED = re.compile(r"([1-9]\d{0,8})(?::(\d{1,9}))?", re.ASCII)


def _mebibytes(text: str) -> int:
    return int(text[:-2]) << {"Mi": 0, "Gi": 10, "Ti": 20}[text[-2:]]


def check_size(tenant: Tenant, who: str, cpu: float, memory_bytes: int, storage_bytes: int = 0) -> None:
    for asked, most, unit, value in (
        (cpu, tenant.max_sandbox_cpu, " cores", "maxSandboxCpu"),
        (memory_bytes / 2**20, _mebibytes(tenant.max_sandbox_memory), "Mi of memory", "maxSandboxMemory"),
        (storage_bytes / 2**20, _mebibytes(tenant.max_sandbox_storage), "Mi of disk", "maxSandboxStorage"),
    ):
        if asked > most:
            message = f"{who} asks for {asked:g}{unit}, but this tenant's {value} allows at most {most:g}."
            raise BadInput("SandboxTooLarge", message)


def permitted_account(tenant: Tenant, machine: Machine) -> tuple[int, int | None]:
    """The user and any group of the machine's guest. Raises `BadInput` if the tenant may not have it."""
    image = machine.image
    if not any(fnmatchcase(name, each) for name in (image, repository_of(image)) for each in tenant.images):
        raise BadInput(
            "ImageNotAllowed",
            f"This tenant may not run {image}. The admin can add {repository_of(image)} to its `images`. "
            f"Allowed here: {', '.join(tenant.images) or 'none'}.",
        )
    check_size(tenant, f"The sandbox of {image}", machine.cpu, machine.memory_bytes, machine.storage_bytes)
    if tenant.allow_root:
        return 0, 0
    if not (numbers := _UNPRIVILEGED.fullmatch(machine.user)):
        raise BadInput(
            "RootNotAllowed",
            f"The sandbox of {image} needs root. Have it run as one user throughout, who is named by number "
            "as in `USER 1000`, or ask the admin to set this tenant's `allowRoot`.",
        )
    return int(numbers[1]), int(numbers[2]) if numbers[2] else None


def permitted_hosts(tenant: Tenant, spec: LineageSpec) -> Sequence[tuple[str, int]]:
    """Where the engine's proxy may connect for a sandbox. Raises `BadInput` if the tenant may not."""
    options = {} if is_plugin(spec.environment.preset) else spec.environment.options
    if "allowHosts" not in options:
        return []
    hosts = read_options(TaskOptions, {"folder": "any", "allowHosts": options["allowHosts"]}).allow_hosts
    entries = map(parse_entry, (*hosts.agent, *hosts.grader))
    wanted, allowed = sorted({(host, port) for host, ports in entries for port in ports}), Proxy(tenant.hosts)
    for host, port in wanted:
        if not allowed.lists(host, port):
            raise BadInput(
                "HostNotAllowed",
                f"spec.environment.options.allowHosts: this tenant may not reach {host}:{port}. The admin "
                f"can add it to the tenant's `hosts`. Allowed here: {', '.join(tenant.hosts) or 'none'}.",
            )
    return wanted
