"""One streamed call to a provider, through pydantic-ai."""

from dataclasses import replace
from typing import Any

import httpx2
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import InstructionPart, ModelResponse
from pydantic_ai.models import ModelRequestParameters

from plasticity.api.lineage import ModelSpec
from plasticity.errors import Stalled
from plasticity.models.failures import explain
from plasticity.models.history import to_definition, to_messages, well_formed
from plasticity.models.interface import CallFailed, Reply, Request, Usage
from plasticity.models.replies import is_finished, provider_stop, to_reply, to_usage
from plasticity.models.transport import Transport
from plasticity.models.wires.wire import Wire

SILENCE_SECONDS = 600
SLOWEST_TOKENS_PER_SECOND = 25
TEXT_FIELDS = ("parts", "content", "args", "tool_name", "model_name", "provider_details")
SHORTEST_SECRET = 12
"""Local servers take keys like `EMPTY`, which a reply may hold by chance."""


def silence_allowed(wire: Wire, spec: ModelSpec, max_output_tokens: int) -> float:
    """Without pings, a model may spend its whole output on thinking before it sends a byte."""
    if wire.pings and spec.base_url is None:
        return SILENCE_SECONDS
    return SILENCE_SECONDS + max_output_tokens / SLOWEST_TOKENS_PER_SECOND


def http_client(
    wire: Wire, spec: ModelSpec, key: str, max_output_tokens: int, stall_seconds: float | None
) -> httpx2.AsyncClient:
    credentials = {wire.key_header: wire.key_prefix + key} if key else {}
    silence = stall_seconds or silence_allowed(wire, spec, max_output_tokens)
    return httpx2.AsyncClient(transport=Transport(spec.base_url or wire.url, credentials, silence))


def without_key(text: str, key: str) -> str:
    return text.replace(key, "[key]") if len(key) >= SHORTEST_SECRET else text


class UsageCheck:
    """A reply without token counts is worth another try only from a server that has given them before."""

    def __init__(self) -> None:
        self._has_reported_usage = False

    def __call__(self, usage: Usage, produced: bool) -> None:
        if usage.all_input > 0 and usage.input >= 0 and (usage.output > 0 or not produced):
            self._has_reported_usage = True
            return
        message = "The reply came without usable token counts, so it cannot be priced."
        if self._has_reported_usage:
            raise CallFailed("server-error", message, maybe_billed=True)
        raise Stalled("NoUsage", f"{message} The server must report usage when it streams.")


class ProviderModel:
    def __init__(
        self, wire: Wire, spec: ModelSpec, key: str, max_output_tokens: int, stall_seconds: float | None
    ) -> None:
        self._http = http_client(wire, spec, key, max_output_tokens, stall_seconds)
        self._client = wire.open(spec, spec.base_url or wire.url, self._http)
        self._wire = wire
        self._spec = spec
        self._key = key
        self._max_output_tokens = max_output_tokens
        self._check_usage = UsageCheck()

    async def call(self, request: Request) -> Reply:
        response = await self._stream(request)
        if not is_finished(response):
            stop = self._cleaned(provider_stop(response))
            if stop is not None:
                raise CallFailed("server-error", f"The provider gave up: {stop}.", maybe_billed=True)
            raise CallFailed("connection", "The stream ended before the reply did.", maybe_billed=True)
        produced = bool(response.parts) and response.finish_reason != "content_filter"
        self._check_usage(to_usage(response.usage), produced)
        return to_reply(self._cleaned(response), request, text_calls=self._spec.text_tool_calls)

    async def close(self) -> None:
        await self._http.aclose()

    async def _stream(self, request: Request) -> ModelResponse:
        messages = to_messages(request, mark_cache=self._wire.marks_cache)
        settings = self._client.settings(request).copy()
        settings["max_tokens"] = self._max_output_tokens
        parameters = ModelRequestParameters(
            function_tools=[to_definition(tool) for tool in request.tools],
            instruction_parts=[InstructionPart(well_formed(request.system))] if request.system else [],
        )
        try:
            async with model_request_stream(
                self._client.model,
                messages,
                model_settings=settings,
                model_request_parameters=parameters,
                instrument=False,
            ) as stream:
                async for _ in stream:
                    pass
            return stream.get()
        except Exception as error:
            failure = explain(error, self._key, first_call=len(messages) == 1)
        # Raised out here, because a traceback would print the original, and a server may echo the key.
        raise failure

    def _cleaned(self, value: Any) -> Any:
        """The same, with text that can be stored and holds no key."""
        match value:
            case str():
                return without_key(well_formed(value), self._key)
            case list():
                return [self._cleaned(item) for item in value]
            case dict():
                return {self._cleaned(name): self._cleaned(item) for name, item in value.items()}
        names = [name for name in TEXT_FIELDS if hasattr(value, name)]
        return (
            replace(value, **{name: self._cleaned(getattr(value, name)) for name in names})
            if names
            else value
        )
