import json

import pytest
from pydantic import ValidationError

from plasticity.api.diagnosis import DiagnosisSpec
from plasticity.api.model import ModelSpec, Prices
from plasticity.diagnosis.selection import settled_judge
from plasticity.errors import BadInput
from plasticity.models.interface import Usage
from plasticity.models.prices import completed, freeze_prices
from plasticity.models.providers import connect
from plasticity.models.relay.forwarder import Relay
from tests.models.conftest import TOOLS

SAMPLED = {"anthropic": {"name": "claude-sonnet-4-5"}, "openai": {"reasoningEffort": "none"}}
HALVED = {"input": 2, "cacheRead": 0.2, "output": 12, "flexFactor": 0.5}


def spec(provider="openai-compatible", name="m", **fields):
    return ModelSpec.model_validate({"provider": provider, "name": name, "baseUrl": "http://lab"} | fields)


async def test_settings_reach_the_server_in_its_own_format(start, server, provider):
    url = server.model(provider)["baseUrl"]
    extra = {"seed": 7, "generationConfig": {"topK": 20}}
    settings = {"temperature": 0.0, "extraBody": extra, "headers": {"X-Team": "vision"}}
    await start(provider, **SAMPLED.get(provider, {}), **settings, baseUrl=f"{url}/?api-version=1%262").step()

    (request,) = server.requests
    config = request.body["generationConfig"]
    assert (config if provider == "google" else request.body)["temperature"] == 0
    assert (request.body["seed"], config["topK"], request.headers["x-team"]) == (7, 20, "vision")
    assert request.target.endswith(
        "?alt=sse&api-version=1%262" if provider == "google" else "s?api-version=1%262"
    )


async def test_a_beta_of_the_manifest_joins_ours(start, server):
    episode = start("anthropic", name="claude-opus-5-5", headers={"Anthropic-Beta": "new-2027-01-01"})
    await episode.step()
    await episode.step(tools=TOOLS[:1])
    first, second = (request.headers["anthropic-beta"].split(",") for request in server.requests)
    assert first == second[1:] == ["new-2027-01-01"]


async def test_a_field_that_a_request_needs_cannot_be_an_extra(start, server, provider):
    await start(provider).step()
    body = server.requests[0].body
    nested = [{"generationConfig": {name: 1}} for name in body.pop("generationConfig", ())]
    for extra in [*({name: 1} for name in body), *nested]:
        with pytest.raises(ValidationError, match=r"cannot set|must be a mapping"):
            spec(extraBody=extra)


@pytest.mark.parametrize(
    "fields",
    [
        {"extraBody": {"n": 2}},
        {"extraBody": {"Max_Tokens": 9}},
        {"extraBody": {"generation_config": {"candidate_count": 2}}},
        {"extraBody": {"generationConfig": None}},
        {"extraBody": {"options": {"num_predict": 9}}},
        {"extraBody": {"extra_body": {"google": {"cached_content": "sk-1234"}}}},
        {"extraBody": {"reasoning": {"mode": "pro"}}},
        {"extraBody": {"plugins": [{"id": "web"}]}},
        {"extraBody": {"mcp_servers": []}},
        {"extraBody": {"speed": "fast"}},
        {"extraBody": {"api_key": "sk-1234"}},
        {"headers": {"Authorization": "sk-1234"}},
        {"headers": {"api-key": "sk-1234"}},
        {"headers": {"HOST": "elsewhere"}},
        {"headers": {"Content-Length": "1"}},
        {"headers": {"X-Team": "a\r\nHost: b"}},
        {"headers": {"X-Team": "a\n"}},
        {"headers": {"X Team": "a"}},
        {"baseUrl": "https://lab/v1?key=sk-1234"},
        {"baseUrl": "https://lab/v1?model=other"},
        {"apiKeyEnv": "HOME"},
        {"provider": "baseline", "name": "random", "temperature": 1},
    ],
)
def test_what_would_void_the_budget_or_store_a_key_is_refused(fields):
    with pytest.raises(ValidationError) as refusal:
        spec(**fields)
    assert "sk-1234" not in refusal.value.errors()[0]["msg"]


def test_a_reserved_name_is_free_deeper_in_another_field():
    spec(extraBody={"provider": {"max_price": {"prompt": 1}}, "reasoning": {"max_tokens": 2000}})


@pytest.mark.parametrize(
    ("provider", "name", "fields", "said"),
    [
        ("anthropic", "claude-opus-5", {"temperature": 1}, "temperature: claude-opus-5 takes no"),
        ("anthropic", "claude-sonnet-4-5", {"temperature": 1.5}, "at most 1"),
        ("anthropic", "claude-sonnet-4-5", {"temperature": 0.5, "topP": 0.9}, "not both"),
        ("anthropic", "claude-sonnet-4-5", {"topP": 0.9, "reasoningEffort": "low"}, "while it thinks"),
        ("anthropic", "claude-opus-5", {"serviceTier": "flex"}, "no flex tier"),
        ("openai", "gpt-5.5", {"topP": 0.9}, "topP: gpt-5.5 takes no temperature or topP while it reasons"),
        ("google", "gemini-4-argon", {"temperature": 0.5}, "takes no"),
    ],
)
def test_what_the_provider_would_reject_is_refused_first(provider, name, fields, said):
    with pytest.raises(BadInput, match=said):
        connect(spec(provider, name, **fields), None, 64_000)


@pytest.mark.parametrize(
    ("provider", "prices"),
    [
        ("openai", None),
        ("google", HALVED),
        ("openai-compatible", {"input": 0.3, "cacheRead": 0.03, "output": 1.2, "flexFactor": 0.5}),
    ],
)
async def test_a_call_costs_what_the_tier_that_served_it_does(start, server, provider, prices):
    episode = start(provider, serviceTier="flex", prices=prices)
    await episode.step("Your move. " * 900)
    server.has_flex = False
    await episode.step()

    assert [reply.flex for reply in episode.replies] == [True, False]
    assert episode.cost == server.bill
    standard = freeze_prices(episode.spec.model_copy(update={"service_tier": None}))
    assert freeze_prices(episode.spec).worst_case(9000, 100) == standard.worst_case(9000, 100)


@pytest.mark.parametrize(
    ("name", "prices", "said"),
    [("gpt-4.1", None, "no flex price"), ("gpt-5.5", {"input": 1, "output": 1}, "flexFactor is required")],
)
def test_a_flex_price_is_not_guessed(name, prices, said):
    with pytest.raises(BadInput, match=said):
        freeze_prices(spec("openai", name, serviceTier="flex", prices=prices))


def test_a_late_cache_price_holds_for_flex_too_and_the_factor_stays():
    frozen = freeze_prices(spec(serviceTier="flex", prices=HALVED | {"cacheRead": None}))
    whole = completed(frozen, Prices.model_validate(HALVED), "it")
    assert float(whole.cost(Usage(cache_read=1_000_000), True)) == 0.1
    with pytest.raises(BadInput, match=r"flexFactor is 0\.4, but it began with 0\.5"):
        completed(frozen, Prices.model_validate(HALVED | {"flexFactor": 0.4}), "it")


async def test_the_manifests_settings_replace_those_of_a_program(server):
    settings = {"topP": 0.5, "serviceTier": "flex", "headers": {"X-Team": "vision"}}
    relay = Relay(ModelSpec.model_validate(server.model("openai-compatible", **settings)), server.key, 99)
    body = {
        "model": "local-model",
        "messages": [{"role": "user", "content": "Hi."}],
        "top_p": 1,
        "temperature": 2,
    }
    reply, _ = await relay.send(relay.check("/v1/chat/completions", json.dumps(body).encode(), {}))
    await relay.close()

    (request,) = server.requests
    assert (request.body["top_p"], request.body["temperature"], request.headers["x-team"]) == (
        0.5,
        2,
        "vision",
    )
    assert reply.flex


def test_a_judge_with_other_settings_is_another_judge_and_one_without_is_as_it_was():
    def asked(**fields):
        judge = {"provider": "openai", "name": "gpt-5.5", "prices": {"input": 1, "output": 2}} | fields
        return DiagnosisSpec.model_validate({"judge": judge, "budget": {"maxUsd": 1}})

    assert asked().digest == "0ee8dcf687939351" != asked(topP=0.5).digest  # As 0.1.0 computed it.
    plain, keyed, sampled = (
        settled_judge(each, [], {}).id for each in (asked(), asked(apiKeyEnv="PLASTICITY_K"), asked(topP=0.5))
    )
    assert plain == keyed != sampled
