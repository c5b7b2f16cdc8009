"""Checks a coding agent's request, and makes one try at sending it."""

from collections.abc import Mapping
from importlib import import_module
from typing import cast

import msgspec

from plasticity.api.model import ModelSpec
from plasticity.models.endpoint import Endpoint
from plasticity.models.interface import Reply
from plasticity.models.providers import checked_key, wire_of
from plasticity.models.relay.interface import Api, Checked, Refused
from plasticity.models.room import within_context
from plasticity.models.safe_json import Json, cleaned


def event_bytes(event: Json) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (event["type"].encode(), msgspec.json.encode(event))


class Relay:
    def __init__(self, spec: ModelSpec, api_key: str | None, output_limit: int) -> None:
        self.api = cast(Api, import_module(f"plasticity.models.relay.{spec.provider}"))
        self._model, self._output_limit = spec.name, output_limit
        self._key = checked_key(spec, api_key)
        self._endpoint = Endpoint(wire_of(spec), spec, self._key, output_limit)

    def check(self, content: bytes, headers: Mapping[str, str]) -> Checked:
        """What is sent is written anew from what was checked, so the provider cannot read it differently."""
        try:
            body = msgspec.json.decode(content, type=Json)
            if body["model"] != self._model:
                raise Refused(f"The only model here is {self._model}.")
            if body.get("stream") is not True:
                raise Refused("Only streamed requests are allowed here.")
            return self.api.check(body, headers, self._output_limit)
        except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
            raise Refused(f"The request is malformed: {type(error).__name__} {error!s:.200}") from None

    async def send(self, content: bytes, headers: Mapping[str, str]) -> tuple[Reply, bytes]:
        """The reply, whose `native` lists its seals, and its whole stream. It fails as `Model.call` does."""
        stream: list[bytes] = []
        body = msgspec.json.decode(content, type=Json)

        def watch(event: Json) -> None:
            stream.append(event_bytes(cleaned(event, self._key)))

        async def ask(limit: int) -> Reply:
            stream.clear()
            body[self.api.LIMIT_FIELD] = limit
            if "budget_tokens" in (thinking := body.get("thinking") or {}):
                thinking["budget_tokens"] = min(thinking["budget_tokens"], limit - 1)
            return await self._endpoint.ask(msgspec.json.encode(body), headers, limit, watch)

        reply = await within_context(ask, body[self.api.LIMIT_FIELD])
        return msgspec.structs.replace(reply, native=self.api.seals_of(reply.native)), b"".join(stream)

    async def close(self) -> None:
        await self._endpoint.close()
