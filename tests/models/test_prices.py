from datetime import UTC, date, datetime, time
from decimal import Decimal

import genai_prices
import msgspec
import pytest
from genai_prices import data, types
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.api.model import ModelSpec
from plasticity.errors import BadInput
from plasticity.models.interface import Usage
from plasticity.models.prices import PriceList, freeze_prices

CLAUDES = ("fable-5", "opus-4-6", "opus-4-8", "opus-5", "opus-5-5", "sonnet-5")
PAPER_MODELS = [
    *(("anthropic", f"claude-{name}") for name in CLAUDES),
    *(("openai", f"gpt-{name}") for name in ("5.5", "5.6-luna", "5.6-sol")),
    ("google", "gemini-3.1-pro-preview"),
]
tokens = st.sampled_from([0, 1, 200_000, 272_000]) | st.integers(0, 150_000)
usages = st.builds(Usage, tokens, tokens, tokens, tokens, tokens)
days = st.dates(date(2026, 1, 1), date(2027, 6, 1))


def spec(provider, name, **fields):
    return ModelSpec.model_validate({"provider": provider, "name": name, **fields})


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.sampled_from(PAPER_MODELS), usages, days)
def test_costs_equal_those_of_genai_prices(model, usage, day):
    nested = genai_prices.Usage(
        input_tokens=usage.all_input,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write_5m + usage.cache_write_1h,
        cache_write_1h_tokens=usage.cache_write_1h,
        output_tokens=usage.output,
    )
    moment = datetime.combine(day, time(15), UTC)
    theirs = genai_prices.calc_price(nested, model[1], provider_id=model[0], genai_request_timestamp=moment)
    assert freeze_prices(spec(*model), day).cost(usage) == theirs.total_price


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.sampled_from(PAPER_MODELS), usages, tokens, days)
def test_no_usage_costs_more_than_the_worst_case(model, usage, slack, day):
    prices = freeze_prices(spec(*model), day)
    assert prices.cost(usage) <= prices.worst_case(usage.all_input + slack, usage.output)
    assert prices.uncached().cost(usage) == prices.cost(Usage(input=usage.all_input, output=usage.output))


def test_a_list_is_stored_exactly_and_names_its_source():
    prices = freeze_prices(spec("openai", "gpt-5.6-luna"), date(2026, 7, 29))
    assert msgspec.json.decode(msgspec.json.encode(prices), type=PriceList) == prices
    assert prices.source.endswith("openai/gpt-5.6-luna on 2026-07-29")


def test_the_manifest_wins_and_a_cache_price_that_it_lacks_is_known_to_be_missing():
    prices = freeze_prices(
        spec("anthropic", "claude-opus-5", prices={"input": 0.1, "cacheRead": 0, "output": 3})
    )
    assert prices.source == "manifest"
    assert prices.cost(Usage(input=1, cache_read=1, output=1)) == Decimal("0.0000031")
    assert prices.lacks(Usage(input=1, cache_read=1, output=1)) == []
    assert prices.lacks(Usage(cache_write_1h=1)) == ["cacheWrite"]


def test_where_input_is_free_so_is_the_cache():
    assert freeze_prices(spec("openai", "gpt-5.5", prices={"input": 0, "output": 0})).unpriced == ()


def test_a_baseline_has_nominal_prices():
    assert freeze_prices(spec("baseline", "random")).source == "nominal"


def test_a_dated_name_is_priced_as_its_model():
    dated, plain = (freeze_prices(spec("anthropic", f"claude-sonnet-4-5{end}")) for end in ("-20250929", ""))
    assert dated.tiers == plain.tiers


@pytest.mark.parametrize(
    ("provider", "name"),
    [
        ("anthropic", "claude-opus-4-88"),
        ("anthropic", "claude-opus-4-6-fast"),
        ("anthropic", "gpt-5.5"),
        ("google", "gemini-3.1-pro-preview-ultra"),
        ("google", "claude-opus-5-5x"),
        ("openai", "text-embedding-3-small"),
        ("openai-compatible", "gpt-5.5"),
    ],
)
def test_a_model_is_never_priced_as_another(provider, name):
    with pytest.raises(BadInput, match=r"spec\.model\.prices"):
        freeze_prices(spec(provider, name, baseUrl="http://lab/v1"))


def test_a_price_that_changes_with_the_hour_cannot_be_frozen(monkeypatch):
    model = next(provider for provider in data.providers if provider.id == "openai").find_model("gpt-5.5")
    night = types.TimeOfDateConstraint(time(0, tzinfo=UTC), time(6, tzinfo=UTC))
    monkeypatch.setattr(model, "prices", [types.ConditionalPrice(night, prices=model.prices)])
    with pytest.raises(BadInput, match="time of day"):
        freeze_prices(spec("openai", "gpt-5.5"))
