"""A provider's model, as the built-in agent calls it."""

import re

import msgspec

from plasticity.api.model import ModelSpec
from plasticity.errors import BadInput
from plasticity.models.endpoint import Endpoint
from plasticity.models.history import LEAST_COUNTED, NO_NATIVE_CALL, counted_before, to_native
from plasticity.models.interface import CallFailed, ContextOverflow, CountFell, Reply, Request, ToolCall
from plasticity.models.room import within_context
from plasticity.models.settings import check_settings, with_settings
from plasticity.models.text_calls import find_text_call
from plasticity.models.wires.wire import Wire

COUNTS_OUTPUT = r"max_tokens|max_completion_tokens|(in|for) the (completion|output)|output tokens"


class ProviderModel:
    def __init__(
        self, wire: Wire, spec: ModelSpec, key: str, max_output_tokens: int, stall_seconds: float | None
    ) -> None:
        self._write, self._spec = wire.writer(spec), spec
        check_settings(spec)
        self._endpoint = Endpoint(wire, spec, key, max_output_tokens, stall_seconds)
        self._text_calls = spec.text_tool_calls
        self._max_output_tokens = max_output_tokens

    async def call(self, request: Request) -> Reply:
        reply = await self._ask_within_context(request)
        if request.output_limit is None:  # A trial may shorten the history.
            _check_all_was_read(request, reply)
        own_id = f"{NO_NATIVE_CALL}{len(request.messages)}"
        calls = [call for call in reply.calls if call.id]
        if not calls and self._text_calls and (written := find_text_call(reply.text, own_id)):
            calls.append(written)
        elif len(calls) < len(reply.calls):
            calls.append(ToolCall(own_id, "", None))
        native = to_native(reply.native, request.tools)
        return msgspec.structs.replace(reply, calls=tuple(calls), native=native)

    async def close(self) -> None:
        await self._endpoint.close()

    async def _ask_within_context(self, request: Request) -> Reply:
        async def ask(limit: int) -> Reply:
            body, headers = self._write(request, limit)
            content = msgspec.json.encode(with_settings(body, self._spec))
            return await self._endpoint.ask(content, headers, limit, has_tools=bool(request.tools))

        try:
            return await within_context(ask, request.output_limit or self._max_output_tokens)
        except ContextOverflow as overflow:
            if len(request.messages) > 1 or not re.search(COUNTS_OUTPUT, str(overflow)):
                raise
            # Every game would be forfeited before its first move.
            message = f"The first prompt leaves no room for spec.model.maxOutputTokens. {overflow}"
            raise BadInput("RequestRefused", message) from None


def _check_all_was_read(request: Request, reply: Reply) -> None:
    now = reply.usage.all_input
    # Mostly no earlier count is higher at all, and then it does not matter which of them bind.
    if all(earlier.usage.all_input <= now for earlier in request.messages if isinstance(earlier, Reply)):
        return
    if now < (before := counted_before(request)) * LEAST_COUNTED:
        message = (
            f"The server counted {now:,} tokens of a conversation that had {before:,} when it was shorter."
        )
        remedy = (
            "It cuts long prompts without saying so: raise its context length, which is num_ctx in Ollama."
        )
        verdict = CountFell(f"{message} {remedy}", now)
        raise CallFailed("server-error", message, maybe_billed=True, counted=reply.usage, verdict=verdict)
