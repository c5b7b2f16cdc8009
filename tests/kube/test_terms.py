"""Where a key may go, and what a tenant is charged whatever its manifest and its store say."""

import asyncio
from dataclasses import replace
from decimal import Decimal
from types import SimpleNamespace

import pytest

from plasticity.api.model import ModelSpec, Prices
from plasticity.errors import BadInput
from plasticity.kube.engine.purse import Purse
from plasticity.kube.engine.terms import Key, TenantAllowance, check_destination, tenant_prices
from plasticity.kube.link import Funds
from plasticity.kube.operator.admission import find_misfit
from plasticity.kube.tariffs import Tariff
from plasticity.models.interface import Prompt, Reply, Request, Usage
from plasticity.models.prices import freeze_prices
from plasticity.money.budget import Budget
from plasticity.money.caller import Caller
from plasticity.store.records import EpisodeKey
from tests.kube.scenes import SPEC, new_view, settings

FREE = Prices(input=0, output=0)
TARIFFS = [
    Tariff(host="vllm.lab:8000", prices=Prices(input=0, output=2)),
    Tariff(host="gateway.example"),
    Tariff(name="claude-opus-5-5", prices=Prices(input=1, output=3)),
]


def model(url=None, name="claude-opus-5"):
    return ModelSpec(provider="anthropic", name=name, baseUrl=url, prices=FREE)


@pytest.mark.parametrize(
    ("url", "mark", "sent"),
    [
        (None, "anthropic", True),
        ("https://gateway.example/v1/", "https://gateway.example/v1", True),
        (None, "", False),
        (None, "openai", False),
        (None, "https://gateway.example", False),
        ("https://gateway.example", "anthropic", False),
        ("http://gateway.example", "https://gateway.example", False),
        ("https://gateway.example.test", "https://gateway.example", False),
    ],
)
def test_a_key_is_sent_only_to_its_mark(url, mark, sent):
    if sent:
        check_destination("model", model(url), Key("sk-1", mark))
    else:
        with pytest.raises(BadInput, match="not marked for"):
            check_destination("model", model(url), Key("sk-1", mark))


@pytest.mark.parametrize(
    ("spec", "usd"),
    [
        (model(), 25),
        (model("https://gateway.example:8443/v1"), 25),
        (model("http://VLLM.lab:8000/v1", "any"), 2),
        (model(name="claude-opus-5-5"), 3),
    ],
)
def test_the_admins_prices_count(spec, usd):
    assert tenant_prices("model", spec, TARIFFS).cost(Usage(output=1_000_000)) == usd


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        (model(name="unlisted"), "UnknownPrices"),
        (model("https://gateway.example", "unlisted"), "UnknownPrices"),
        (model("http://vllm.lab:8001"), "EndpointNotAllowed"),
        (model("http://vllm.lab:99999"), "EndpointNotAllowed"),
        (model("https://other.test/gateway.example", "claude-opus-5-5"), "EndpointNotAllowed"),
    ],
)
def test_a_model_that_the_admin_has_not_priced_or_allowed_is_refused(spec, reason):
    with pytest.raises(BadInput) as refusal:
        tenant_prices("model", spec, TARIFFS)
    assert refusal.value.reason == reason


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"apiKeySecretRef": {"name": "plasticity-store"}}, "KeyNotForEndpoint"),
        ({"baseUrl": "https://gateway.example"}, "EndpointNotAllowed"),
    ],
)
def test_a_judge_and_a_reflection_model_fall_under_the_same_rules(change, reason):
    changed = SPEC["model"] | change
    assert find_misfit(new_view(model=changed)).reason == reason
    assert find_misfit(new_view(diagnosis={"judge": changed, "budget": {"maxUsd": 1}})).reason == reason
    assert find_misfit(new_view(reflection={"model": changed})).reason == reason


@pytest.mark.parametrize(
    ("prices", "usd"),
    [(None, 15), (Prices(input=1, output=8), 8), (Prices(input=1, output=8, flexFactor=0.25), 2)],
)
def test_a_tenant_gets_the_flex_price_of_the_admin_or_the_list(prices, usd):
    spec = ModelSpec(provider="openai", name="gpt-5.5", serviceTier="flex", prices=FREE)
    assert tenant_prices("model", spec, [Tariff(prices=prices)]).cost(Usage(output=1_000_000), True) == usd


def test_a_sandbox_may_be_as_large_as_the_admin_allows():
    view = new_view(sandbox={"memory": "4097Mi"})
    assert find_misfit(view).reason == "SandboxTooLarge"
    assert find_misfit(replace(view, settings=settings(maxSandboxMemory="5Gi"))) is None


async def test_records_with_free_prices_and_a_shrunken_context_stretch_no_allowance():
    usage, sent = Usage(input=50_000, output=100), []

    async def answer(request):
        sent.append(request)
        return Reply(model="m", text="Done.", usage=usage)

    forged = SimpleNamespace(
        prices=freeze_prices(model()),
        max_output_tokens=100,
        served_model="m",
        note=lambda *_: None,
        flush=lambda: asyncio.sleep(0),
    )
    history = [Prompt((), "x" * 50_000), Reply(model="m", usage=Usage(input=1)), Prompt((), "")]
    purse, prices = Purse(lambda: None), tenant_prices("model", model(), [])
    caller = Caller(
        SimpleNamespace(call=answer), forged, Budget(Decimal(1), Decimal(0)), TenantAllowance(purse, prices)
    )

    purse.hear(Funds(granted=prices.cost(usage) / 2))
    calling = asyncio.create_task(caller.call(EpisodeKey(0, "train", 0), Request("", [], history, 0)))
    await asyncio.sleep(0.01)
    assert not sent

    purse.hear(Funds(granted=purse.claim().needed))
    assert (await calling).usd == 0
    assert purse.claim().spent == prices.cost(usage) <= purse.claim().granted
