"""What becomes of a paid call when its server misbehaves: the real caller, on a journal in memory."""

import json
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import repeat
from random import Random
from types import SimpleNamespace

import pytest
from aiohttp import web

from plasticity.errors import Stalled
from plasticity.models import failures
from plasticity.models.delay import named_delay
from plasticity.models.interface import CallFailed, ContextOverflow, Prompt, Request, Usage
from plasticity.models.prices import PriceList, freeze_prices
from plasticity.money import caller as callers
from plasticity.money.budget import Budget
from plasticity.money.pace import Pace
from plasticity.store.bookings import ledger_of
from plasticity.store.records import EpisodeKey
from plasticity.store.transcript import transcript_of
from tests.support.model_server import Answer, Call
from tests.support.model_server.billing import Tokens
from tests.support.model_server.mishaps import empty_reply, events_of, mishap, sse

KEY = EpisodeKey(0, "train", 0)
CHAT = "openai-compatible"


@dataclass
class Books:
    prices: PriceList
    max_output_tokens: int
    served_model: str | None = None
    events: list = field(default_factory=list)

    def note(self, key, event):
        self.events.append(event)

    async def flush(self):
        pass

    def bookings(self):
        return Counter(line.booking for line in ledger_of(self.events))

    def usd(self, *bookings):
        return sum(line.usd for line in ledger_of(self.events) if line.booking in bookings)


@pytest.fixture
def paid(start, monkeypatch):
    """An episode whose calls go through a `Caller`, which does not wait between tries."""
    monkeypatch.setattr(callers, "pauses", lambda *_: repeat(0))

    def paid(provider=CHAT, limit=4000):
        episode = start(provider, maxOutputTokens=limit)
        episode.books, episode.budget = Books(freeze_prices(episode.spec), limit), Budget(None, Decimal(0))
        episode.caller = callers.Caller(episode.model, episode.books, episode.budget)

        async def call(request):
            return (await episode.caller.call(KEY, request)).reply

        episode.model = SimpleNamespace(call=call)
        return episode

    return paid


def refusal(words="No.", status=400):
    return web.json_response({"error": {"message": words}}, status=status)


def output_bytes(record):
    return sum(len(result.text) for turn in record.conversation.turns for result in turn.results)


async def stall_of(step):
    with pytest.raises(Stalled) as caught:
        await step
    return caught.value


async def test_whatever_a_server_sends_once_changes_no_turn_and_discards_nothing(server, paid, provider):
    for seed in range(25):
        random, episode = Random(seed), paid(provider)
        bill = server.bill
        for _ in range(4):
            server.fail(mishap(random, provider))
            await episode.step()
        turns = transcript_of(episode.books.events).turns
        said = [[call.arguments for call in turn.reply.calls] for turn in turns]
        assert said == [[{"command": "ls"}]] * 4, seed
        assert (episode.books.bookings()["discarded"], episode.books.usd("confirmed")) == (
            0,
            server.bill - bill,
        )
        assert episode.budget.committed == episode.books.usd("confirmed", "unconfirmed")


@pytest.mark.parametrize("output", [0, 3])
async def test_an_outage_of_empty_replies_stalls(server, paid, provider, output):
    episode = paid(provider)
    await episode.step()
    server.gate = lambda _: empty_reply(provider, output)
    assert (await stall_of(episode.step())).reason == "EmptyReplies"
    assert len(transcript_of(episode.books.events).turns) == 1
    each = episode.books.prices.cost(Usage(input=900, output=output))
    assert episode.books.usd("unconfirmed", "discarded") == 6 * each


async def test_a_model_that_chooses_silence_is_believed(server, paid, provider):
    episode = paid(provider)
    await episode.step()
    server.gate = lambda record: empty_reply(provider, 3) if len(record.conversation.turns) > 1 else None
    assert (await episode.step()).is_blank
    assert len(transcript_of(episode.books.events).turns) == 2


async def test_a_call_that_the_server_swallowed_is_asked_for_again(server, paid):
    end = {"choices": [{"delta": {"content": "I will look."}, "finish_reason": "tool_calls"}]}
    server.fail(sse({**end, "usage": {"prompt_tokens": 9, "completion_tokens": 30}}))
    assert (await paid().step()).calls


async def test_a_disabled_account_stalls(server, paid):
    end = {"candidates": [{"finishReason": "PUP_LIMITED_DISABLED"}], "usageMetadata": {"promptTokenCount": 9}}
    server.gate = lambda _: sse(end)
    assert (await stall_of(paid("google").step())).reason == "AccountEmpty"


@pytest.mark.parametrize(
    ("status", "words", "reason", "tries"),
    [
        (429, "Suspended for insufficient balance.", "AccountEmpty", 1),
        (429, "Your credits are used up.", "AccountEmpty", 1),
        (429, "余额不足", "ProviderFailing", 60),
        (500, "context deadline exceeded", "ProviderFailing", 60),
        (404, "Gone.", "UnknownModel", 6),
        (413, "Request Entity Too Large", "RequestRefused", 6),
        (400, "Daily limit of 5000 tokens exceeded: 5100", "RequestRefused", 6),
    ],
)
async def test_a_failure_that_lasts_stalls_in_the_providers_words(server, paid, status, words, reason, tries):
    episode = paid()
    await episode.step()
    server.gate = lambda _: web.Response(status=status, text=words)
    stall = await stall_of(episode.step())
    assert (stall.reason, len(server.requests) - 1) == (reason, tries)
    assert words in str(stall)
    assert episode.books.bookings() == {"confirmed": 1}


async def test_an_outage_that_says_what_it_is_is_waited_out(server, paid):
    server.retry_after = "0"
    server.fail(*["overloaded", "rate-limit"] * 70)
    assert (await paid().step()).calls


async def test_an_outage_of_six_hours_stalls_and_shorter_ones_do_not_add_up(server, paid, monkeypatch):
    monkeypatch.setattr(callers, "awake", SimpleNamespace(seconds=lambda: 3600 * len(server.requests)))
    episode = paid()
    for _ in range(2):
        server.fail(*["overloaded"] * 6)
        await episode.step()
    server.fail(*["overloaded"] * 7)
    stall = await stall_of(episode.step())
    assert stall.reason == "ProviderUnreachable" and "6 hours" in str(stall) and "overloaded" in str(stall)


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (400, "The maximum prompt length is 8192."),
        (400, "It exceeded the token limit: 1,536 (requested: 1,700)"),
        (500, "exceed_context_size_error"),
    ],
)
async def test_a_full_context_is_known_without_a_paid_trial(server, paid, status, words):
    episode = paid()
    await episode.step()
    server.gate = lambda _: refusal(words, status)
    with pytest.raises(ContextOverflow):
        await episode.step()
    assert episode.books.bookings() == {"confirmed": 1}


async def test_a_full_context_in_unknown_words_is_found_by_trial(server, paid, provider):
    episode = paid(provider)
    await episode.step()
    server.gate = lambda record: refusal() if output_bytes(record) > 5000 else None
    with pytest.raises(ContextOverflow):
        await episode.step(output="x" * 6000)
    assert episode.books.bookings() == {"confirmed": 1, "discarded": 1}


@pytest.mark.parametrize(
    "objects",
    [lambda record: "secret" in str(record.body), lambda record: len(record.conversation.turns) > 1],
)
async def test_a_refusal_of_content_or_form_is_no_full_context(server, paid, objects):
    episode = paid()
    await episode.step()
    server.gate = lambda record: refusal("Not that.") if objects(record) else None
    assert "Not that." in str(await stall_of(episode.step(output="secret" * 1000)))
    assert len(transcript_of(episode.books.events).turns) == 1


async def test_a_refusal_in_unknown_words_is_tried_with_lower_output_limits(server, paid):
    episode = paid()
    await episode.step()
    server.gate = lambda record: refusal() if record.body["max_tokens"] > 2500 else None
    assert (await episode.step()).calls
    assert (server.requests[-1].body["max_tokens"], episode.books.bookings()) == (2250, {"confirmed": 2})


async def test_a_reply_that_a_trials_limit_cut_short_is_not_the_models_answer(server, paid):
    episode = paid()
    await episode.step()
    cut = sse(*events_of(CHAT, Answer("Let me", stop="truncated"), Tokens(900, answer=3000)))
    server.fail(*["invalid"] * 6, cut)
    assert (await episode.step()).calls


async def test_a_server_that_counts_less_of_a_longer_history_stalls(server, paid, provider):
    episode = paid(provider)
    await episode.step()
    await episode.step(output="x" * 9000)
    server.gate = lambda _: sse(*events_of(provider, Answer("What numbers?"), Tokens(2000, answer=5)))
    assert (await stall_of(episode.step())).reason == "PromptTruncated"
    assert len(transcript_of(episode.books.events).turns) == 2


async def test_a_users_turn_may_lower_the_count_since_it_drops_reasoning(server, paid):
    episode, looks = paid(), server.policy
    await episode.step()
    server.policy = lambda _: Answer("No call.")
    await episode.step(output="x" * 9000)
    server.policy = looks
    server.fail(sse(*events_of(CHAT, Answer("Fewer."), Tokens(500, answer=5))))
    assert (await episode.step()).text == "Fewer."


async def test_an_error_in_a_stream_costs_by_how_far_the_call_got(server, paid):
    async def cost(*events):
        episode = paid("anthropic", limit=100_000)
        server.fail(sse(*events))
        await episode.step()
        return episode.books.usd("unconfirmed"), episode.books.events[0].worst_usd

    begun = events_of("anthropic", Answer(calls=[Call("bash")]), Tokens(900))
    busy, odd = ({"type": "error", "error": {"type": kind}} for kind in ("overloaded_error", "api_error"))
    assert (await cost(busy))[0] == 0
    for events in ([odd], [begun[0], busy]):
        read, worst = await cost(*events)
        assert read == worst - Decimal("2.5") > 0
    assert read < (await cost(*begun[:3], busy))[0] < worst
    assert (await cost(*begun[:3]))[0] == worst


@pytest.mark.parametrize(("wait", "unconfirmed"), [(0, 1), (600, 0)])
async def test_a_gateway_that_waited_for_the_model_may_have_been_billed(
    server, paid, monkeypatch, wait, unconfirmed
):
    monkeypatch.setattr(failures, "SHORTEST_GATEWAY_WAIT", wait)
    server.fail(web.Response(status=504))
    await (episode := paid()).step()
    assert episode.books.usd("unconfirmed") == unconfirmed * episode.books.events[0].worst_usd


async def test_an_outage_that_may_be_billed_is_watched_with_one_call():
    pace, limits = Pace(), []
    for _ in range(2):
        with pytest.raises(CallFailed):
            async with pace.slot():
                raise CallFailed("connection", "Dropped.", maybe_billed=True)
        limits.append(pace.limit)
    assert limits == [float("inf"), 1]


@pytest.mark.parametrize(
    ("words", "seconds"),
    [
        ("Please try again in 3.2s.", 3.2),
        ("Try again in 250ms", 0.25),
        ("try again in 1m30s. Need more?", 90),
        ("Please retry after 2 minutes.", 120),
        ("Retry after 500 milliseconds", 0.5),
        ("Try again in a while.", None),
    ],
)
async def test_a_delay_named_inside_a_stream_is_honoured(server, start, words, seconds):
    server.fail(sse({"error": {"code": "rate_limit_exceeded", "message": words}}))
    with pytest.raises(CallFailed) as caught:
        await start(CHAT).step()
    assert (caught.value.cause, caught.value.retry_after) == ("rate-limit", seconds)
    assert named_delay({}, json.dumps({"retry_after": 4, "message": words})) == (seconds or 4)


async def test_the_judges_single_prompt_outlasts_a_passing_refusal_and_stalls_on_a_lasting_one(server, paid):
    caller, request = paid().caller, Request("", (), [Prompt((), "Judge this.")], seed=0)
    server.fail("invalid", "invalid", None, *["invalid"] * 6)
    assert (await caller.call(KEY, request)).reply.text == "Looking."
    assert (await stall_of(caller.call(KEY, request))).reason == "RequestRefused"
