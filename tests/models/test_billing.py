from decimal import Decimal

import pytest

from plasticity.models.prices import freeze_prices
from tests.support.model_server import Answer, Call

MODELS = [
    ("anthropic", "claude-opus-5"),
    ("anthropic", "claude-sonnet-4-5"),
    ("openai", "gpt-5.5"),
    ("openai", "gpt-5.6-luna"),
    ("google", "gemini-3.1-pro-preview"),
    ("openai-compatible", "local-model"),
]


@pytest.mark.parametrize(("provider", "name"), MODELS)
async def test_the_costs_add_up_to_the_servers_bill(server, start, provider, name):
    episode = start(provider, name=name)
    for size in (0, 9000, 50, 700_000, 200_000, 300_000, 10):
        await episode.step(output="x" * size)
    last = episode.replies[-1].usage
    assert last.cache_read > 272_000
    assert [reply.usage.all_input for reply in episode.replies] == [r.tokens.prompt for r in server.requests]
    assert abs(episode.cost - server.bill) < Decimal("0.000001")


async def test_a_long_game_bills_at_most_a_quarter_of_its_uncached_input(server, start):
    episode = start("anthropic")
    for left in range(64, 0, -1):
        await episode.step(f"{left} calls remain.", output=f"position {left} " * 40)
    prices = freeze_prices(episode.spec)
    output = sum(reply.usage.output for reply in episode.replies) * prices.tiers[0].output / 10**6
    uncached = sum(prices.uncached().cost(reply.usage) for reply in episode.replies)
    assert server.bill - output <= (uncached - output) / 4


async def test_the_cache_survives_more_parallel_calls_than_it_looks_back(server, start):
    server.policy = lambda _: Answer(calls=[Call("bash", {"command": "ls"})] * 15)
    episode = start("anthropic")
    first = await episode.step("rules " * 2000)
    second = await episode.step()
    assert second.usage.cache_read == first.usage.all_input


async def test_a_prompt_without_text_is_cached_too(start):
    episode = start("anthropic")
    await episode.step()
    second = await episode.step("", output="x" * 9000)
    third = await episode.step("")
    assert third.usage.cache_read == second.usage.all_input


async def test_the_output_limit_reaches_the_provider(server, start, provider):
    server.policy = lambda _: Answer("and so on", stop="truncated", output_tokens=10**6)
    assert (await start(provider, maxOutputTokens=777).step()).usage.output == 777
