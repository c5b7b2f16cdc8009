"""Checks a coding agent's request, and makes one try at sending it."""

from collections.abc import Mapping
from importlib import import_module
from typing import cast

import httpx2
import msgspec

from plasticity.api.lineage import ModelSpec
from plasticity.models.calling import UsageCheck, http_client, without_key
from plasticity.models.failures import explain
from plasticity.models.interface import CallFailed, Reply
from plasticity.models.providers import checked_key, wire_of
from plasticity.models.relay.interface import Api, Checked, Json, Refused

MAX_EVENT_BYTES = 32 << 20


def event_bytes(event: Json) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (event["type"].encode(), msgspec.json.encode(event))


class Relay:
    def __init__(self, spec: ModelSpec, api_key: str | None, output_limit: int) -> None:
        wire = wire_of(spec)
        self.api = cast(Api, import_module(f"plasticity.models.relay.{spec.provider}"))
        self._model, self._output_limit = spec.name, output_limit
        self._key = checked_key(spec, api_key)
        self._url = (spec.base_url or wire.url).rstrip("/") + self.api.PATH
        self._http = http_client(wire, spec, self._key, output_limit, None)
        self._check_usage = UsageCheck()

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
        """The reply, and its whole stream for the program. It fails as `Model.call` does."""
        headers = {**headers, "content-type": "application/json", "accept": "text/event-stream"}
        try:
            async with self._http.stream("POST", self._url, content=content, headers=headers) as response:
                source = httpx2.EventSource(response, MAX_EVENT_BYTES)
                events = [self._event(each.data) async for each in source if each.data not in ("", "[DONE]")]
            reply, stream = self.api.reply_of(events), b"".join(map(event_bytes, events))
        except Exception as error:
            failure = explain(error, self._key, first_call=False)
        else:
            if reply:
                self._check_usage(reply.usage, bool(reply.text or reply.calls) and reply.stop != "refused")
                return reply, stream
            failure = CallFailed("connection", "The stream ended before the reply did.", maybe_billed=True)
        # Raised out here, because a traceback would print the original, and a server may echo the key.
        raise failure

    async def close(self) -> None:
        await self._http.aclose()

    def _event(self, data: str) -> Json:
        event = msgspec.json.decode(without_key(data, self._key), type=Json)
        if event["type"] in ("error", "response.failed"):
            # The rest of a response repeats the request, whose words must not pass for the provider's.
            raise ValueError(event["response"]["error"] if "response" in event else event)
        return event
