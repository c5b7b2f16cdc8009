"""Chat completions, as vLLM, llama.cpp and gateways serve them."""

import httpx2
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.profiles.openai import OpenAIModelProfile, openai_model_profile
from pydantic_ai.settings import ModelSettings

from plasticity.api.lineage import ModelSpec
from plasticity.models.wires.openai import provider
from plasticity.models.wires.wire import Client, Wire


def _open(spec: ModelSpec, url: str, http: httpx2.AsyncClient) -> Client:
    profile = OpenAIModelProfile(
        # Some servers ignore max_completion_tokens, which would void the budget's bound.
        # Only OpenAI's own reasoning models refuse max_tokens.
        openai_chat_supports_max_completion_tokens=bool(
            openai_model_profile(spec.name).get("openai_supports_reasoning")
        ),
        openai_chat_streaming_requires_finish_reason=True,
        openai_chat_streaming_repeats_usage_totals=True,
        openai_chat_completion_tokens_omit_reasoning=True,
    )
    model = OpenAIChatModel(spec.name, provider=provider(url, http), profile=profile)
    # Only the server knows which efforts its model has.
    effort = spec.reasoning_effort
    settings = ModelSettings(extra_body={"reasoning_effort": effort}) if effort else ModelSettings()
    return Client(model, lambda _: settings)


WIRE = Wire("", _open)
