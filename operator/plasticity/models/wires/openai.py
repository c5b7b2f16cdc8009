"""OpenAI's Responses API, with nothing stored on its side."""

from collections.abc import AsyncIterator
from functools import partial
from typing import Any, cast

import httpx2
from openai import AsyncOpenAI
from openai.types.responses import ResponseFunctionToolCall
from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
from pydantic_ai.providers.openai import OpenAIProvider

from plasticity.api.lineage import ModelSpec
from plasticity.models.wires.wire import PLACEHOLDER_KEY, Client, Wire, check_effort


def provider(url: str, http: httpx2.AsyncClient) -> OpenAIProvider:
    sdk: Any = AsyncOpenAI(api_key=PLACEHOLDER_KEY, base_url=url, http_client=http, max_retries=0)
    sdk.responses.create = partial(_create_response, sdk.responses.create)
    sdk.chat.completions.create = partial(_create_directly, sdk.chat.completions.create, "messages")
    return OpenAIProvider(openai_client=sdk)


async def _create_directly(create: Any, field: str, **arguments: Any) -> Any:
    """Sends the history as it is. The SDK would walk it against its type hints again on every call."""
    body = {**(arguments.get("extra_body") or {}), field: arguments[field]}
    return await create(**{**arguments, field: [], "extra_body": body})


async def _create_response(create: Any, **arguments: Any) -> Any:
    # OpenAI infers a message's type. llama.cpp does not.
    arguments["input"] = [{"type": "message", **item} for item in arguments["input"]]
    stream = await _create_directly(create, "input", **arguments)
    stream._iterator = _with_item_ids(stream._iterator)
    return stream


async def _with_item_ids(events: AsyncIterator[Any]) -> AsyncIterator[Any]:
    """llama.cpp gives a call no item id, and pydantic-ai would then lose its arguments without a word."""
    async for event in events:
        item = getattr(event, "item", None)
        if isinstance(item, ResponseFunctionToolCall) and not item.id:
            item.id = item.call_id
        yield event


def _open(spec: ModelSpec, url: str, http: httpx2.AsyncClient) -> Client:
    model = OpenAIResponsesModel(spec.name, provider=provider(url, http))
    profile = cast(dict[str, Any], model.profile)
    check_effort(spec, _efforts(profile))
    # The account's default tier may be priority, which costs more than the list price.
    usual = OpenAIResponsesModelSettings(openai_store=False, openai_service_tier="default")
    if spec.reasoning_effort is not None:
        usual["openai_reasoning_effort"] = spec.reasoning_effort
    if profile.get("openai_responses_supports_reasoning_context"):
        # Each budget message starts a new turn, and by default the reasoning of earlier turns is ignored.
        usual["openai_reasoning_context"] = "all_turns"
    return Client(model, lambda _: usual)


def _efforts(profile: dict[str, Any]) -> set[str]:
    if not profile.get("openai_supports_reasoning"):
        return set()
    supported = {
        "none": profile.get("openai_supports_reasoning_effort_none"),
        "minimal": profile.get("openai_supports_minimal_reasoning_effort", True),
        "max": profile.get("openai_responses_supports_max_reasoning_effort"),
    }
    usual = {"low", "medium", "high", "xhigh", *(effort for effort, allowed in supported.items() if allowed)}
    return set(profile.get("openai_reasoning_efforts") or usual)


WIRE = Wire("https://api.openai.com/v1", _open)
