"""Anthropic's Messages API."""

from typing import Any, cast

import httpx2
from anthropic import AsyncAnthropic
from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
from pydantic_ai.providers.anthropic import AnthropicProvider

from plasticity.api.lineage import ModelSpec
from plasticity.models.history import tools_changed
from plasticity.models.interface import Request
from plasticity.models.wires.wire import PLACEHOLDER_KEY, Client, Wire, check_effort


def _open(spec: ModelSpec, url: str, http: httpx2.AsyncClient) -> Client:
    sdk = AsyncAnthropic(api_key=PLACEHOLDER_KEY, base_url=url, http_client=http, max_retries=0)
    model = AnthropicModel(spec.name, provider=AnthropicProvider(anthropic_client=sdk))
    profile = cast(dict[str, Any], model.profile)
    check_effort(spec, _efforts(profile))
    usual = AnthropicModelSettings(anthropic_cache_instructions="5m")
    if spec.reasoning_effort is not None:
        usual["thinking"] = False if spec.reasoning_effort == "none" else spec.reasoning_effort
    binds_thinking = profile.get("anthropic_binds_thinking_blocks") and spec.reasoning_effort != "none"

    def settings(request: Request) -> AnthropicModelSettings:
        if not (binds_thinking and tools_changed(request)):
            return usual
        # These models refuse thinking that was done under another tool list, unless told to skip it.
        thinking: Any = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
        return {**usual, "anthropic_thinking": thinking}

    return Client(model, settings)


def _efforts(profile: dict[str, Any]) -> set[str]:
    adaptive = profile.get("anthropic_supports_adaptive_thinking")
    supported = {
        "none": not profile.get("thinking_always_enabled"),
        "minimal": not profile.get("anthropic_supports_effort"),
        "xhigh": profile.get("anthropic_supports_xhigh_effort"),
        "max": adaptive and profile.get("anthropic_supports_max_effort", True),
    }
    return {"low", "medium", "high", *(effort for effort, allowed in supported.items() if allowed)}


WIRE = Wire("https://api.anthropic.com", _open, "x-api-key", "", pings=True, marks_cache=True)
