"""What a provider's module supplies."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import httpx2
from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

from plasticity.api.lineage import ModelSpec
from plasticity.errors import BadInput
from plasticity.models.interface import Request

PLACEHOLDER_KEY = "set-by-the-transport"
"""Given to each SDK, so that it neither looks for a key nor holds the real one."""


@dataclass(frozen=True)
class Client:
    model: Model
    settings: Callable[[Request], ModelSettings]


@dataclass(frozen=True)
class Wire:
    url: str
    open: Callable[[ModelSpec, str, httpx2.AsyncClient], Client]
    key_header: str = "authorization"
    key_prefix: str = "Bearer "
    pings: bool = False
    """The provider's own endpoint keeps sending while the model thinks."""
    marks_cache: bool = False
    """A prefix is cached only where the request marks it."""


def check_effort(spec: ModelSpec, supported: Collection[str]) -> None:
    """pydantic-ai would round an unsupported effort to a neighbour, or leave it out."""
    if spec.reasoning_effort is None or spec.reasoning_effort in supported:
        return
    choices = f"Choose from {', '.join(sorted(supported))}" if supported else "Leave the field out"
    raise BadInput(
        "UnsupportedEffort",
        f"spec.model.reasoningEffort: {spec.name} does not support {spec.reasoning_effort!r}. {choices}.",
    )
