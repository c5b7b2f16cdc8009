"""Checks a program's request, and makes one try at sending it."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import unquote

import msgspec

from plasticity.api.model import ModelSpec
from plasticity.models.endpoint import MISSHAPEN, Endpoint
from plasticity.models.interface import Prompt, Reply, Request
from plasticity.models.providers import checked_key, wire_of
from plasticity.models.relay import anthropic, chat, google, openai
from plasticity.models.relay.interface import Api, Checked, Refused
from plasticity.models.room import within_context
from plasticity.models.safe_json import Json, cleaned, given
from plasticity.models.settings import with_settings

APIS: dict[str, tuple[Api, ...]] = {
    "anthropic": (anthropic,),
    "openai": (chat, openai),
    "openai-compatible": (chat,),
    "google": (google,),
}


class NoSuchPath(Refused):
    pass


class Relay:
    def __init__(self, spec: ModelSpec, api_key: str | None, output_limit: int) -> None:
        self.apis = APIS[spec.provider]
        self._spec, self.output_limit = spec, output_limit
        self._key = checked_key(spec, api_key)
        self._writers = {api: api.WIRE.writer(spec) for api in self.apis}
        at_provider = {api: replace(api.WIRE, url=wire_of(spec).url) for api in self.apis}
        self._endpoints = {
            api: Endpoint(wire, spec, self._key, output_limit) for api, wire in at_provider.items()
        }

    def check(self, target: str, content: bytes, headers: Mapping[str, str]) -> Checked:
        """What is sent is written anew from what was checked, so the provider cannot read it differently."""
        api, in_path = self._route(target)
        try:
            body = given(msgspec.json.decode(content, type=Json)) | in_path
            if body.pop("model") != self._spec.name:
                raise Refused(f"The only model here is {self._spec.name}.")
            request = Checked(api, body, bool(body.pop("stream", False)), self.output_limit)
            api.check(request, headers)
            asked = msgspec.json.encode([api.TARGET, request.limit, request.body], order="sorted")
        except (*MISSHAPEN, RecursionError, OverflowError) as error:
            raise Refused(f"The request is malformed: {type(error).__name__} {error!s:.200}") from None
        asked = request.volatile.sub(b"", asked) if request.volatile else asked
        request.digest = hashlib.sha256(asked).hexdigest()[:32]
        return request

    def content(self, request: Checked, limit: int) -> bytes:
        """The request, laid over what the built-in agent would send: its model, limit, tier and effort."""
        body, _ = self._writers[request.api](Request("", (), [Prompt((), "")], seed=0), limit)
        for name, value in request.body.items():
            joins = isinstance(value, dict) and isinstance(body.get(name), dict) and name != "thinking"
            body[name] = body[name] | value if joins else value
        if "budget_tokens" in (thinking := body.get("thinking", {})):
            body["thinking"] = thinking | {"budget_tokens": min(thinking["budget_tokens"], limit - 1)}
        return msgspec.json.encode(with_settings(body, self._spec))

    async def send(self, request: Checked) -> tuple[Reply, Json]:
        """The reply, and the program's answer. It fails as `Model.call` does."""
        events: list[Json] = []

        async def ask(limit: int) -> Reply:
            events.clear()
            content, has_tools = self.content(request, limit), bool(request.body.get("tools"))
            endpoint = self._endpoints[request.api]
            return await endpoint.ask(content, request.headers, limit, events.append, has_tools=has_tools)

        reply = await within_context(ask, request.limit)
        return reply, cleaned(request.api.answer_of(events, reply.native), self._key)

    async def close(self) -> None:
        for endpoint in self._endpoints.values():
            await endpoint.close()

    def _route(self, target: str) -> tuple[Api, Json]:
        for api in self.apis:
            if found := re.fullmatch(api.TARGET, unquote(target)):
                return api, found.groupdict()
        raise NoSuchPath(f"Only calls that generate text are served here, and not {target:.200}.")
