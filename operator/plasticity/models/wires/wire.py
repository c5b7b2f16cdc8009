"""What a provider's module supplies."""

import hashlib
import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import version
from typing import Any, Protocol

from msgspec import DecodeError, json

from plasticity.api.model import ModelSpec
from plasticity.errors import BadInput
from plasticity.files import cache_folder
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


@cache
def profile_of(provider: str, name: str) -> Mapping[str, Any]:
    """What pydantic-ai knows of a model. It takes a second to import, so its answers are kept on disk."""
    if provider == "openai" and not re.match(r"gpt-|o\d", name):
        return {}
    if provider == "anthropic":
        name = re.sub(r"^([a-z-]+\.)?anthropic\.", "", name)  # As gateways to Bedrock name it.
    question = json.encode([version("pydantic-ai-slim"), provider, name])
    kept = cache_folder() / "profiles" / hashlib.sha256(question).hexdigest()
    with suppress(OSError, DecodeError, UnicodeDecodeError):
        return json.decode(kept.read_bytes(), type=dict[str, Any])
    profiles = import_module(f"pydantic_ai.profiles.{provider}")
    # Its classes and functions are for its own clients.
    facts = json.encode(getattr(profiles, f"{provider}_model_profile")(name) or {}, enc_hook=lambda _: None)
    with suppress(OSError):
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(facts)
    return json.decode(facts, type=dict[str, Any])


def check_effort(spec: ModelSpec, supported: Collection[str]) -> None:
    if spec.reasoning_effort is None or spec.reasoning_effort in supported:
        return
    choices = f"Choose from {', '.join(sorted(supported))}" if supported else "Leave the field out"
    raise BadInput(
        "UnsupportedEffort",
        f"spec.model.reasoningEffort: {spec.name} does not support {spec.reasoning_effort!r}. {choices}.",
    )
