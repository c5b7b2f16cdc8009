"""Where a program's libraries look for their provider."""

from plasticity.api.model import ModelSpec
from plasticity.models.providers import KEY_VARIABLES

PLACEHOLDER_KEY = "added-by-the-engine"


def variables(spec: ModelSpec, url: str) -> dict[str, str]:
    """`url` is the relay's, without a path. An SDK reads the first name, and LiteLLM the second."""
    places = {
        "anthropic": {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_BASE": url},
        "google": {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_BASE": f"{url}/v1beta"},
    }.get(spec.provider, dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), f"{url}/v1"))
    key = KEY_VARIABLES.get(spec.provider, KEY_VARIABLES["openai"])
    return {**places, key: PLACEHOLDER_KEY, "PLASTICITY_MODEL": spec.name}
