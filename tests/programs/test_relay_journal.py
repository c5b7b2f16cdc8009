import asyncio
from itertools import count

import aiohttp
import pytest
from msgspec import json

import plasticity
from plasticity.agents.program import model_port
from plasticity.models.relay.interface import AS_A_REPLY
from plasticity.store.events import CallLost, CallSent, Replied
from tests.scaffolds.scaffold import asked, echo, use_program
from tests.support.lab import Held, Lab, kill_at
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
    assert (len(server.requests), again.meter.recall(_request(again, "c")).answer["id"]) == (
        5,
        "chatcmpl-000003",
    )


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


async def test_examples_that_a_program_made_up_are_shown_once(server):
    relayed = Relayed(server, "openai")
    async with relayed.listening() as url:
        answer = await ask(url, "1+1?", "2", "Next.")
        await ask(url, "1+1?", "2", "Next.", answer, "Next.")
    assert [turn.prompt for turn in relayed.recorded().turns] == [f"1+1?\n\n{AS_A_REPLY}2\n\nNext.", "Next."]


@pytest.mark.parametrize("one_message", [False, True])
async def test_the_journal_holds_each_text_once_and_no_call_passes_its_worst_case(server, one_message):
    relayed, history = Relayed(server, "openai"), []
    async with relayed.listening() as url:
        for number in range(12):
            history.append(f"Question {number}. " + "語" * 2100)
            history.append(await ask(url, *(["".join(history)] if one_message else history)))
    journal = json.encode(relayed.events).decode()
    assert journal.count("語") == 12 * 2100
    calls = [event for event in relayed.events if isinstance(event, CallSent | Replied)]
    assert all(replied.usd < sent.worst_usd for sent, replied in zip(calls[::2], calls[1::2], strict=True))


AT_ONCE = """
from concurrent.futures import ThreadPoolExecutor
prompts = [str(number % 4) for number in range(8)]
assert list(ThreadPoolExecutor(8).map(ask, prompts)) == ["Heard " + each for each in prompts]
ask("last")
play_out()
"""


def test_a_killed_program_that_calls_from_threads_pays_again_only_for_its_call_in_flight(tmp_path):
    with Lab(tmp_path) as lab:
        held = Held(echo, lambda turns: turns[0].text == "last")
        server = use_program(lab, AT_ONCE, held, maxCalls=9)
        kill_at(lab, held)
        lab.run()
        assert (sorted(asked(lab)), lab.game()["forfeit"]) == ([*"00112233", "last", "last"], None)
        costs = lab.read("costs")
        assert costs["total"] == pytest.approx(float(server.bill), abs=1e-12)
        assert costs["discarded"] == 0 < costs["unconfirmed"]
        trajectory = plasticity.open(lab.store).lineage(lab.name).trajectory(lab.game()["id"])
        said = [(step["source"], step["message"]) for step in trajectory["steps"]]
        assert (len(said), said[-2:]) == (18, [("user", "last"), ("agent", "Heard last")])
        lab.command("verify", lab.name)
