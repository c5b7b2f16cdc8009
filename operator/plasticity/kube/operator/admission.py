"""What stops a lineage that can be told from its manifest and the admin's settings alone."""

from plasticity.api.lineage import SandboxSpec
from plasticity.api.model import ModelSpec
from plasticity.games.interface import is_plugin
from plasticity.kube.operator.objects import Problem
from plasticity.kube.operator.pod_plan import View
from plasticity.kube.operator.settings import Tenant
from plasticity.kube.tariffs import find_tariff


def find_misfit(view: View) -> Problem | None:
    namespace, sandbox = view.lineage["metadata"]["namespace"], view.spec.sandbox
    tenant = view.settings.tenants.get(namespace)
    if tenant is None:
        message = f"The namespace {namespace} is no tenant. The admin can add it to the chart's `tenants`."
        return Problem("NamespaceNotServed", message)
    for field, model in view.spec.paid_models.items():
        if problem := _model_misfit(field, model, tenant, view.settings.store.credentials_secret):
            return problem
    if view.spec.environment.preset == "tasks":
        return Problem("PresetNotAllowed", "A pod cannot run a task's image. Use `plasticity run` for tasks.")
    largest = SandboxSpec(cpu=tenant.max_sandbox_cpu, memory=tenant.max_sandbox_memory)
    if sandbox.cpu > largest.cpu or sandbox.memory_bytes > largest.memory_bytes:
        return Problem(
            "SandboxTooLarge",
            f"spec.sandbox asks for {sandbox.cpu:g} cores and {sandbox.memory}, but this tenant's "
            f"sandboxes may have at most {largest.cpu:g} and {largest.memory}.",
        )
    allowed = sorted(name for name, image in view.settings.engine.plugins.items() if image)
    preset, reads_a_file = view.spec.environment.preset, "file" in view.spec.environment.options
    if (is_plugin(preset) or reads_a_file) and preset not in allowed:
        return Problem(
            "PresetNotAllowed",
            f"spec.environment.preset is {preset}, which has no image in the chart's engine.plugins"
            f"{' to hold its file' * reads_a_file}. Plug-ins allowed here: {', '.join(allowed) or 'none'}.",
        )
    if not view.blueprints.image("actor"):
        return Problem(
            "AgentsImageMissing",
            f"It needs {' and '.join(view.spec.coding_agents)}. Build images/agents, and set the chart's "
            "sandbox.agentsImage.",
        )
    return None


def _model_misfit(field: str, model: ModelSpec, tenant: Tenant, store_secret: str) -> Problem | None:
    key = model.api_key_secret_ref
    if model.base_url is None and key is None:
        message = f"Set spec.{field}.apiKeySecretRef to a Secret with your {model.provider} key."
        return Problem("KeyMissing", message)
    if key and key.name == store_secret:
        message = f"spec.{field}.apiKeySecretRef names the store's Secret, which is never sent to a model."
        return Problem("KeyNotForEndpoint", message)
    if find_tariff(tenant.models, model) is None:
        return Problem(
            "EndpointNotAllowed",
            f"This tenant may not use {model.base_url} for {model.name}. The admin can add its host "
            "to the tenant's `models`.",
        )
    return None
