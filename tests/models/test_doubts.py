"""Failures that look like the model's own doing, or that would strand a game."""

import asyncio

import pytest
from aiohttp import web

from plasticity.models import transport
from plasticity.models.interface import CallFailed
from plasticity.store.transcript import transcript_of
from tests.models.test_faults import CHAT, paid, refusal, stall_of
from tests.support.model_server import Answer, Call
from tests.support.model_server.billing import Tokens
from tests.support.model_server.mishaps import empty_reply, events_of, sse
from tests.support.model_server.server import frame

__all__ = ["paid"]
LOOK = Answer(calls=[Call("bash", {"command": "ls"}, "call_0")])
COUNTS = {"prompt_tokens": 900, "completion_tokens": 2}
DOUBTFUL = {
    "empty refusal": lambda: empty_reply(CHAT, stop="refused"),
    "empty and cut off": lambda: empty_reply(CHAT, 1, "truncated"),
    "cut off early": lambda: sse(*events_of(CHAT, Answer("Let me", stop="truncated"), Tokens(900, answer=2))),
}


def turns(episode):
    return len(transcript_of(episode.books.events).turns)


@pytest.mark.parametrize("earlier", [0, 1])
@pytest.mark.parametrize("kind", DOUBTFUL)
async def test_an_outage_of_doubtful_replies_is_no_turn(server, paid, kind, earlier):
    episode = paid()
    for _ in range(earlier):
        await episode.step()
    server.gate = lambda _: DOUBTFUL[kind]()
    assert ((await stall_of(episode.step())).reason, turns(episode)) == ("EmptyReplies", earlier)
    server.gate = lambda _: None
    assert (await episode.step()).calls


@pytest.mark.parametrize("kind", DOUBTFUL)
async def test_a_doubtful_reply_counts_if_this_conversation_alone_gets_it(server, paid, kind):
    episode = paid()
    await episode.step()
    server.gate = lambda record: DOUBTFUL[kind]() if len(record.conversation.turns) > 1 else None
    assert ((await episode.step()).calls, turns(episode)) == ((), 2)


async def test_a_refusal_of_one_tasks_opening_counts(server, paid):
    server.gate = lambda record: empty_reply(CHAT, stop="refused") if "poison" in str(record.body) else None
    assert (await paid().step("Brew a poison.")).stop == "refused"


async def test_games_with_one_opening_do_not_add_up_their_bad_luck(server, paid):
    episode = paid()
    for _ in range(4):
        server.fail(empty_reply(CHAT, stop="refused"))
        assert (await episode.step()).calls
        episode.messages.clear()
    assert episode.books.bookings()["discarded"] == 0


async def test_streams_that_are_cut_from_a_runs_first_call_on_are_no_turn(server, paid):
    server.gate = lambda _: sse({"choices": [{"delta": {"content": "Let me"}}], "usage": COUNTS}, "[DONE]")
    episode = paid()
    assert "finish reason" in str(await stall_of(episode.step()))
    assert turns(episode) == 0


@pytest.mark.parametrize("status", [400, 403])
async def test_a_keys_limit_on_input_tokens_is_no_full_context(server, paid, status):
    episode = paid()
    await episode.step()
    server.gate = lambda _: refusal("This key has reached its input token limit.", status)
    assert "This key" in str(await stall_of(episode.step()))


async def test_one_count_that_is_too_high_does_not_strand_a_game(server, paid):
    episode = paid()
    server.policy = lambda _: Answer("No call.")
    await episode.step()
    server.fail(sse(*events_of(CHAT, Answer("Twice."), Tokens(5000, answer=5))))
    for _ in range(4):
        await episode.step()
    assert (turns(episode), episode.books.bookings()["discarded"]) == (5, 1)


@pytest.mark.parametrize(
    ("body", "free"), [('{"code": 1302, "msg": "Too many requests"}', True), ("<p>Back soon</p>", False)]
)
async def test_a_200_that_is_no_stream_is_an_error_in_its_own_words(server, start, provider, body, free):
    server.fail(web.Response(text=body))
    with pytest.raises(CallFailed, match=r"many requests|Back soon") as caught:
        await start(provider).step()
    assert (caught.value.maybe_billed, caught.value.most_output or 0) == (not free, 0)


@pytest.mark.parametrize("breaks", [True, False])
async def test_a_whole_reply_is_kept_however_its_connection_ends(server, start, monkeypatch, breaks):
    async def body():
        yield b"".join(map(frame, events_of(CHAT, LOOK, Tokens(900, answer=9))))
        await asyncio.sleep(0.2) if breaks else await asyncio.Future()
        raise ConnectionResetError

    monkeypatch.setattr(transport, "CLOSE_SECONDS", 600 if breaks else 0.01)
    server.fail(web.Response(body=body()))
    assert (await start(CHAT).step()).calls


@pytest.mark.parametrize("sign", [b": PROCESSING", b'event: ping\ndata: {"type": "ping"}'])
async def test_signs_of_life_alone_do_not_keep_a_call_open_for_ever(server, start, monkeypatch, sign):
    async def body():
        while True:
            yield sign + b"\n\n"
            await asyncio.sleep(0.02)

    monkeypatch.setattr(transport, "KEPT_WAITING_SECONDS", 0)
    server.fail(web.Response(body=body()))
    with pytest.raises(CallFailed, match="fell silent"):
        await start(CHAT, stall_seconds=0.5).step()
