"""Where a local run finds each model's key."""

import os
from urllib.parse import urlsplit

from plasticity.api.lineage import LineageSpec
from plasticity.api.model import ModelSpec
from plasticity.errors import BadInput
from plasticity.models.ledger import FIELDS
from plasticity.models.providers import key_variable


def keys_of(spec: LineageSpec) -> dict[str, str | None]:
    """By the path of their model under `spec`."""
    keys = {field: key_of(model, field) for field, model in spec.paid_models.items()}
    both = spec.model, spec.model_of("reflection")
    servers = {urlsplit(model.base_url).netloc for model in both if model.base_url and not model.api_key_env}
    if len(servers) > 1 and keys["model"]:
        raise BadInput(
            "InvalidSpec",
            "spec.model and spec.reflection.model are on different servers, and both would be sent "
            "PLASTICITY_API_KEY. Give one of them an apiKeyEnv.",
        )
    return keys


def key_of(model: ModelSpec, field: str) -> str | None:
    """A judge with a `baseUrl` has a variable of its own, which comes first."""
    has_own = field == FIELDS["judge"] and model.base_url and not model.api_key_env
    own = os.environ.get("PLASTICITY_JUDGE_API_KEY") if has_own else None
    return own or os.environ.get(key_variable(model) or "")
