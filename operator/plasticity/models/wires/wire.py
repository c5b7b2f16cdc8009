"""What a provider's module supplies."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol

from plasticity.api.model import ModelSpec
from plasticity.errors import BadInput
from plasticity.models.interface import Reply, Request
from plasticity.models.safe_json import Json

Write = Callable[[Request, int], tuple[Json, Mapping[str, str]]]
"""From a request and its output limit to a body and headers."""


class Reader(Protocol):
    @property
    def has_output(self) -> bool:
        """The model has begun to think or write."""

    def add(self, event: Json) -> None: ...

    def whole(self) -> Json:
        """The events so far as one message, for `Wire.reply_of`. It has a `reason` and a `usage`."""


@dataclass(frozen=True)
class Wire:
    url: str
    path: Callable[[str], str]
    """From a model's name to its place below `url`."""
    writer: Callable[[ModelSpec], Write]
    """Refuses a reasoning effort that the model lacks."""
    reader: Callable[[], Reader]
    reply_of: Callable[[Json], Reply]
    """Its `native` is the provider's content. A call that the provider could not parse has no id."""
    key_header: str = "authorization"
    key_prefix: str = "Bearer "
    pings: bool = False
    """The provider's own endpoint keeps sending while the model thinks."""


def profile_of(provider: str, name: str) -> Mapping[str, Any]:
    """What pydantic-ai knows of a model. It is slow to import, so ask only where the answer matters."""
    if provider == "openai" and not re.match(r"gpt-|o\d", name):
        return {}
    if provider == "anthropic":
        name = re.sub(r"^([a-z-]+\.)?anthropic\.", "", name)  # As gateways to Bedrock name it.
    profiles = import_module(f"pydantic_ai.profiles.{provider}")
    return getattr(profiles, f"{provider}_model_profile")(name) or {}


def check_effort(spec: ModelSpec, supported: Collection[str]) -> None:
    if spec.reasoning_effort is None or spec.reasoning_effort in supported:
        return
    choices = f"Choose from {', '.join(sorted(supported))}" if supported else "Leave the field out"
    raise BadInput(
        "UnsupportedEffort",
        f"spec.model.reasoningEffort: {spec.name} does not support {spec.reasoning_effort!r}. {choices}.",
    )
