"""The terms on which an engine may call a model: where its key may go, and what its tenant is charged."""

from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from plasticity.api.model import ModelSpec
from plasticity.errors import BadInput
from plasticity.kube.engine.purse import Purse
from plasticity.kube.tariffs import Tariff, find_tariff
from plasticity.models.interface import Usage
from plasticity.models.prices import PriceList, freeze_prices


class Key(NamedTuple):
    value: str | None = None
    endpoint: str = ""
    """What its Secret is marked for."""


def check_destination(field: str, model: ModelSpec, key: Key) -> None:
    destination = (model.base_url or model.provider).rstrip("/")
    if key.value is not None and key.endpoint.rstrip("/") != destination:
        # The mark is not quoted: its Secret is none that a researcher may read.
        raise BadInput(
            "KeyNotForEndpoint",
            f"The Secret of spec.{field}.apiKeySecretRef is not marked for {destination}, so its key was not "
            "sent. Name another Secret, or ask the cluster's admin to set this one's entry `endpoint`.",
        )


def tenant_prices(field: str, model: ModelSpec, tariffs: list[Tariff]) -> PriceList:
    tariff = find_tariff(tariffs, model)
    if tariff is None:
        raise BadInput("EndpointNotAllowed", f"The cluster's admin has not allowed spec.{field}.baseUrl.")
    priced = model.model_copy(update={"prices": tariff.prices})
    with suppress(BadInput):
        return freeze_prices(priced)
    try:  # Without a flex price of the admin's or the list's, the tenant pays the standard one.
        return freeze_prices(priced.model_copy(update={"service_tier": None}))
    except BadInput:
        raise BadInput(
            "UnknownPrices",
            f"The price list lacks {model.name}, and a manifest's own prices do not count towards a tenant's "
            f"ceiling. Check spec.{field}.name, or ask the admin to price it in the tenant's `models`.",
        ) from None


@dataclass(frozen=True)
class TenantAllowance:
    purse: Purse
    prices: PriceList

    async def reserve(self, input_tokens: int, output_tokens: int) -> Decimal:
        if min(input_tokens, output_tokens) <= 0:  # Both come from records, which a tenant can edit.
            raise BadInput("RecordsDamaged", "This lineage's records give a call no limit of tokens.")
        worst = self.prices.worst_case(input_tokens, output_tokens)
        await self.purse.reserve(worst)
        return worst

    def settle(
        self, worst: Decimal, usage: Usage | None, *, confirmed: bool = True, flex: bool = False
    ) -> None:
        spent = worst if usage is None else self.prices.cost(usage, flex)
        self.purse.settle(worst, spent, confirmed=confirmed and usage is not None)
