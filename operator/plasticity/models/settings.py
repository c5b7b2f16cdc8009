"""A manifest's sampling, tier, extra fields and headers, as they go into each request."""

from collections.abc import Mapping

from plasticity.api.model import ModelSpec
from plasticity.errors import BadInput
from plasticity.models.safe_json import Json, given
from plasticity.models.wires.wire import profile_of

LEAST_TOP_P_WHILE_THINKING = 0.95


def with_settings(body: Json, spec: ModelSpec) -> Json:
    """The manifest has the last word, also over a program's own request."""
    if spec.provider == "google":
        own = given({"generationConfig": _sampling(spec) or None, "serviceTier": spec.service_tier})
    else:
        own = given({"temperature": spec.temperature, "top_p": spec.top_p, "service_tier": spec.service_tier})
    return _merged(_merged(body, spec.extra_body or {}), own)


def with_headers(headers: Mapping[str, str], spec: ModelSpec) -> dict[str, str]:
    """A header that both have, such as a list of betas, gets both values."""
    merged = dict(headers)
    for name, value in (spec.headers or {}).items():
        merged[name.lower()] = f"{merged[name.lower()]},{value}" if name.lower() in merged else value
    return merged


def check_settings(spec: ModelSpec) -> None:
    """Refuses what the provider is known to reject, or to ignore."""
    if spec.service_tier and spec.provider == "anthropic":
        raise BadInput("UnsupportedSetting", "spec.model.serviceTier: Anthropic has no flex tier.")
    if spec.provider == "google" and "generation_config" in (spec.extra_body or {}):
        raise BadInput(
            "UnsupportedSetting", "spec.model.extraBody: write generation_config as generationConfig."
        )
    if (sampling := _sampling(spec)) and (why := _objection(spec)):
        raise BadInput("UnsupportedSetting", f"spec.model.{next(iter(sampling))}: {spec.name} {why}.")


def _sampling(spec: ModelSpec) -> Json:
    return given({"temperature": spec.temperature, "topP": spec.top_p})


def _objection(spec: ModelSpec) -> str | None:
    if spec.provider == "openai-compatible":
        return None
    profile, effort = profile_of(spec.provider, spec.name), spec.reasoning_effort
    thinks = effort != "none" if effort else profile.get("thinking_enabled_by_default")
    if profile.get("anthropic_disallows_sampling_settings") or profile.get("google_ignores_sampling_params"):
        return "takes no temperature or topP. Leave them out"
    if profile.get("openai_supports_reasoning") and (thinks or profile.get("thinking_always_enabled")):
        return "takes no temperature or topP while it reasons, as it does without reasoningEffort: none"
    if profile.get("anthropic_disallows_temperature_with_top_p") and len(_sampling(spec)) == 2:
        return "takes temperature or topP, but not both"
    narrowed = spec.temperature not in (None, 1) or (spec.top_p or 1) < LEAST_TOP_P_WHILE_THINKING
    if profile.get("anthropic_restricts_sampling_with_thinking"):
        if thinks and narrowed:
            return f"takes only temperature 1, and topP from {LEAST_TOP_P_WHILE_THINKING}, while it thinks"
        if (spec.temperature or 0) > 1:
            return "takes a temperature of at most 1"
    return None


def _merged(under: Json, over: Json) -> Json:
    return under | {
        name: _merged(under[name], value)
        if isinstance(value, dict) and isinstance(under.get(name), dict)
        else value
        for name, value in over.items()
    }
