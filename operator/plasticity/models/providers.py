"""From a manifest's `model` to something that can be called. Only the provider in use is imported."""

import re
from importlib import import_module

from plasticity.api.model import ModelSpec
from plasticity.errors import BadInput
from plasticity.models.interface import Model
from plasticity.models.prices import DATE_SUFFIX
from plasticity.models.wires.wire import Wire, profile_of

KEY_VARIABLES = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY", "google": "GEMINI_API_KEY"}
BASELINE_OUTPUT_LIMIT = 8192
_GPT_KINDS = "mini|nano|pro|codex|sol|terra|luna|astra|cyber|rosalind|healthcare|law"
# pydantic-ai knows the maxima of recent Claudes alone, and genai-prices knows none.
OUTPUT_LIMITS = {
    "anthropic": {r"claude-sonnet-4(-0)?": 64_000, r"claude-opus-4(-[01])?": 32_000},
    "openai": {
        r"gpt-5-pro": 272_000,
        rf"gpt-[56](\.\d)?(-({_GPT_KINDS}))*": 128_000,
        r"o[134](-pro)?|o[34]-mini": 100_000,
        r"gpt-4\.1(-mini|-nano)?": 32_768,
        r"gpt-4o(-mini)?": 16_384,
    },
    "google": {
        r"gemini-(2\.5|3(\.\d)?)-(pro|flash|flash-lite)(-preview)?": 65_536,
        # These can write more, but only over several requests.
        r"gemini-(4-(argon|carbon|hydrogen|neon)|helium)": 65_536,
    },
}


def key_variable(spec: ModelSpec) -> str | None:
    """A `baseUrl` has its own variable, so that a manifest cannot send a provider's key elsewhere."""
    if not spec.paid:
        return None
    return spec.api_key_env or ("PLASTICITY_API_KEY" if spec.base_url else KEY_VARIABLES[spec.provider])


def needs_key(spec: ModelSpec) -> bool:
    return spec.paid and (spec.base_url is None or spec.api_key_env is not None)


def checked_key(spec: ModelSpec, api_key: str | None) -> str:
    key = (api_key or "").strip()
    if needs_key(spec) and not key:
        raise BadInput(
            "MissingKey",
            f"{spec.provider} needs a key: set {key_variable(spec)}, "
            "or spec.model.apiKeySecretRef on a cluster.",
        )
    if not re.fullmatch(r"[!-~]*", key):
        raise BadInput("BadKey", "The API key holds a space, a line break or a character outside ASCII.")
    return key


def output_limit(spec: ModelSpec) -> int:
    """Never a guess: too low a limit forfeits games, and too high a one is refused."""
    limit = spec.max_output_tokens or _maximum_output(spec)
    if limit is None:
        raise BadInput(
            "UnknownOutputLimit",
            f"spec.model.maxOutputTokens is required: the output limit of {spec.name!r} is not known. "
            "Give it, unless that name is mistyped.",
        )
    return limit


def connect(
    spec: ModelSpec, api_key: str | None, max_output_tokens: int, *, stall_seconds: float | None = None
) -> Model:
    """Checks the key's form and the reasoning effort, and sends nothing."""
    if not spec.paid:
        raise ValueError("a baseline agent has no provider to connect to")
    key = checked_key(spec, api_key)

    from plasticity.models.provider_model import ProviderModel

    return ProviderModel(wire_of(spec), spec, key, max_output_tokens, stall_seconds)


def wire_of(spec: ModelSpec) -> Wire:
    wire: Wire = import_module(f"plasticity.models.wires.{spec.provider.replace('-', '_')}").WIRE
    return wire


def _maximum_output(spec: ModelSpec) -> int | None:
    if not spec.paid:
        return BASELINE_OUTPUT_LIMIT
    if spec.provider == "anthropic" and (
        known := profile_of("anthropic", spec.name).get("anthropic_max_output_tokens")
    ):
        return int(known)
    limits, name = OUTPUT_LIMITS.get(spec.provider, {}), DATE_SUFFIX.sub("", spec.name)
    return next((limit for names, limit in limits.items() if re.fullmatch(names, name)), None)
