"""The Gemini API."""

from base64 import b64encode
from functools import cache
from typing import Any, cast

import httpx2
from google import genai
from google.genai.types import HttpOptions, HttpRetryOptions
from pydantic.alias_generators import to_camel
from pydantic_ai.models.google import GoogleModel, GoogleModelSettings
from pydantic_ai.profiles.google import GOOGLE_THINKING_LEVELS
from pydantic_ai.providers.google import GoogleProvider

from plasticity.api.lineage import ModelSpec
from plasticity.models.wires.wire import PLACEHOLDER_KEY, Client, Wire, check_effort

_field_name = cache(to_camel)


def _open(spec: ModelSpec, url: str, http: httpx2.AsyncClient) -> Client:
    options = HttpOptions(
        base_url=url,
        api_version="v1beta",
        httpx_async_client=http,
        retry_options=HttpRetryOptions(attempts=1),
    )
    sdk = genai.Client(vertexai=False, api_key=PLACEHOLDER_KEY, http_options=options)
    _send_directly(sdk.aio.models)
    model = GoogleModel(spec.name, provider=GoogleProvider(client=sdk))
    check_effort(spec, _efforts(cast(dict[str, Any], model.profile)))
    settings = GoogleModelSettings()
    if spec.reasoning_effort is not None:
        settings["thinking"] = False if spec.reasoning_effort == "none" else spec.reasoning_effort
    return Client(model, lambda _: settings)


def _send_directly(models: Any) -> None:
    generate = models.generate_content_stream

    async def generate_once(*, model: str, contents: list[Any], config: dict[str, Any]) -> Any:
        # The SDK would validate and rebuild the whole history on every call, at several times our cost.
        history = [
            {**content, "parts": [_on_the_wire(part) for part in content["parts"]]} for content in contents
        ]
        config = config | {
            "http_options": {**config["http_options"], "extra_body": {"contents": history}},
            # A continuation is another paid request, which the budget has not reserved.
            "automatic_continuation": False,
            "automatic_function_calling": {"disable": True},
        }
        return await generate(model=model, contents="replaced by extra_body", config=config)

    models.generate_content_stream = generate_once


def _on_the_wire(part: dict[str, Any]) -> dict[str, Any]:
    return {
        _field_name(name): b64encode(value).decode() if isinstance(value, bytes) else value
        for name, value in part.items()
    }


def _efforts(profile: dict[str, Any]) -> set[str]:
    if not profile.get("supports_thinking"):
        return set()
    if profile.get("google_supports_thinking_level"):
        return {level.lower() for level in profile.get("google_thinking_levels") or GOOGLE_THINKING_LEVELS}
    budgets = {"minimal", "low", "medium", "high"}
    return budgets if profile.get("thinking_always_enabled") else {"none", *budgets}


WIRE = Wire("https://generativelanguage.googleapis.com", _open, "x-goog-api-key", "")
