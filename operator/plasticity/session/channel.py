"""The way to one of a lineage's models."""

from functools import cached_property
from typing import TYPE_CHECKING

from plasticity.api.model import ModelSpec
from plasticity.money.caller import Caller
from plasticity.store.records import Terms

if TYPE_CHECKING:
    from plasticity.models.relay.forwarder import Relay


class Channel:
    def __init__(self, model: ModelSpec, terms: Terms, caller: Caller, api_key: str | None) -> None:
        self.model, self.terms, self.caller, self._api_key = model, terms, caller, api_key

    @cached_property
    def relay(self) -> "Relay":
        from plasticity.models.relay.forwarder import Relay

        return Relay(self.model, self._api_key, self.terms.max_output_tokens)

    async def close(self) -> None:
        if "relay" in vars(self):
            await self.relay.close()
