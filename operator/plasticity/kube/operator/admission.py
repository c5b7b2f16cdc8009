"""What stops a lineage that can be told from its manifest and the admin's settings alone."""

from plasticity.api.model import ModelSpec
from plasticity.api.path_options import PATH_OPTIONS
from plasticity.errors import BadInput
from plasticity.games.interface import is_plugin
from plasticity.kube.operator.objects import Problem
from plasticity.kube.operator.permits import check_size, permitted_hosts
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
    try:
        check_size(tenant, "spec.sandbox", sandbox.cpu, sandbox.memory_bytes)
        permitted_hosts(tenant, view.spec)
    except BadInput as refusal:
        return Problem(refusal.reason, str(refusal))
    allowed = sorted(name for name, image in view.settings.engine.plugins.items() if image)
    preset, options = view.spec.environment.preset, view.spec.environment.options
    if is_plugin(preset) and preset not in allowed:
        return Problem(
            "PresetNotAllowed",
            f"spec.environment.preset is {preset}, which has no image in the chart's engine.plugins. "
            f"Plug-ins allowed here: {', '.join(allowed) or 'none'}.",
        )
    if not is_plugin(preset) and (paths := options.keys() & PATH_OPTIONS):
        return Problem(
            "SetNeeded",
            f"A cluster cannot read spec.environment.options.{min(paths)}. Run `plasticity tasks push PATH "
            f"--name NAME -n {namespace}`, and write `set: NAME` in its place, in a new Lineage.",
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
