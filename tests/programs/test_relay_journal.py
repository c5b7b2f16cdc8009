import asyncio
from itertools import count

import aiohttp
import pytest
from msgspec import json

from plasticity.agents.program import model_port
from plasticity.store.events import CallLost, CallSent, Replied
from tests.support.model_server import Answer, ModelServer
from tests.support.relayed import Relayed


@pytest.fixture
def server():
    numbers = count()
    with ModelServer(lambda _: Answer(f"Answer {next(numbers)}.")) as server:
        yield server


async def ask(url, *texts, **fields):
    messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
    body = {"model": "gpt-5.5", "messages": messages, **fields}
    async with aiohttp.request("POST", f"{url}/v1/chat/completions", json=body) as response:
        answer = await response.json()
    return answer["choices"][0]["message"]["content"] if response.ok else (response.status, answer["error"])


async def numbers(relayed, prompts):
    async with relayed.listening() as url:
        return [int((await ask(url, prompt))[7:-1]) for prompt in prompts]


async def test_answers_are_matched_by_content_and_then_by_occurrence(server):
    first = Relayed(server, "openai")
    assert await numbers(first, "aba") == [0, 1, 2]
    again = Relayed(server, "openai", first.events)
    assert await numbers(again, "bacaa") == [1, 0, 3, 2, 4]
    assert (again.meter.calls, again.spent) == (5, server.bill)
    again.meter.begin_again()
    assert (len(server.requests), again.meter.recall(_request(again, "c"))["id"]) == (5, "chatcmpl-000003")


def _request(relayed, prompt):
    body = {"messages": [{"content": prompt, "role": "user"}], "model": "gpt-5.5", "user": "someone new"}
    return relayed.relay.check("/v1/chat/completions", json.encode(body), {})


async def test_only_the_call_in_flight_is_paid_again(server):
    first = Relayed(server, "openai")
    await numbers(first, "ab")
    *journalled, sent, _ = first.events
    again = Relayed(server, "openai", [*journalled, sent, CallLost("interrupted", maybe_billed=True)])
    assert await numbers(again, "ab") == [0, 2]
    assert again.spent == server.requests[0].usd + sent.worst_usd + server.requests[2].usd


async def test_calls_made_at_once_wait_for_room_and_each_is_billed(server, monkeypatch):
    monkeypatch.setattr(model_port, "MAX_HELD_BYTES", 5000)
    server.fail("rate-limit")
    relayed = Relayed(server, "openai")
    async with relayed.listening() as url:
        answers = await asyncio.gather(*(ask(url, "x" * 2000) for _ in range(12)))
        assert (await ask(url, "x" * 5000))[0] == 413
    assert sorted(answers) == sorted(f"Answer {number}." for number in range(12))
    assert relayed.spent == server.bill


async def test_a_full_context_is_named_as_openai_names_it(server):
    server.fail("overflow")
    async with Relayed(server, "openai").listening() as url:
        status, error = await ask(url, "Long.")
    assert (status, error["code"]) == (400, "context_length_exceeded")


@pytest.mark.parametrize("one_message", [False, True])
async def test_the_journal_holds_each_text_once_and_no_call_passes_its_worst_case(server, one_message):
    relayed, history = Relayed(server, "openai"), []
    async with relayed.listening() as url:
        for number in range(12):
            history.append(f"Question {number}. " + "語" * 300)
            history.append(await ask(url, *(["".join(history)] if one_message else history)))
    journal = json.encode(relayed.events).decode()
    assert [journal.count(question) for question in history[::2]] == [1] * 12
    calls = [event for event in relayed.events if isinstance(event, CallSent | Replied)]
    assert all(replied.usd < sent.worst_usd for sent, replied in zip(calls[::2], calls[1::2], strict=True))
