import asyncio
import json
from functools import partial

import pytest
from aiohttp import web
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.models.safe_json import pruned
from plasticity.models.text_calls import find_text_call
from plasticity.models.transport import _read_events
from tests.support.model_server import Answer, Call

TEXT = st.text('a"\\[]{}é\n\u2028')
VALUES = st.recursive(
    TEXT, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3)
)


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth


def cut(value, limit):
    if isinstance(value, str):
        return value
    if limit == 0:
        return None
    if isinstance(value, list):
        return [cut(item, limit - 1) for item in value]
    return {name: cut(item, limit - 1) for name, item in value.items()}


def stream(*events):
    return web.Response(text="".join(f"data: {json.dumps(event)}\n\n" for event in events))


@settings(derandomize=True, deadline=None)
@given(VALUES, st.integers(0, 3))
def test_pruning_cuts_what_is_too_deep_and_nothing_else(value, limit):
    assert json.loads(pruned(json.dumps(value), limit)) == cut(value, limit)


@pytest.mark.parametrize("depth", [32, 33, 970, 5000])
async def test_arguments_nest_32_levels_at_most(server, start, provider, depth):
    server.policy = lambda _: Answer(calls=[Call("bash", nested(depth))])
    if provider == "google":
        content = {"parts": [{"functionCall": {"name": "bash", "args": "ARGS"}}]}
        usage = {"promptTokenCount": 9, "candidatesTokenCount": 2}
        response = stream(
            {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}
        )
        server.fail(web.Response(text=response.text.replace('"ARGS"', nested(depth))))
    reply = await start(provider).step()
    expected = json.loads(nested(depth)) if depth == 32 else None
    assert [call.arguments for call in reply.calls] == [expected]
    assert (repr(reply.native).count("{") > 32) == (depth == 32)
    text = f'FINAL_TOOL_CALL_JSON: {{"functionCall": {{"name": "bash", "args": {nested(depth)}}}}}'
    assert find_text_call(text, "id").arguments == expected


@settings(derandomize=True, deadline=None)
@given(st.lists(TEXT), st.sampled_from(["\n", "\r\n"]), st.integers(1, 40))
def test_events_survive_any_split_into_chunks(texts, end, size):
    written = [json.dumps(text, ensure_ascii=False) for text in texts]
    sent = "".join(f": ping{end}event: x{end}data: {data}{end}{end}" for data in written).encode()

    async def chunks():
        for start in range(0, len(sent), size):
            yield sent[start : start + size]

    taken = []
    asyncio.run(_read_events(partial(anext, chunks(), b""), taken.append))
    assert list(filter(None, taken)) == written


def chat(*deltas):
    end = {"choices": [{"finish_reason": "stop"}], "usage": {"prompt_tokens": 9, "completion_tokens": 2}}
    return stream(*({"choices": [{"delta": delta}]} for delta in deltas), end)


async def test_inline_reasoning_is_no_text_and_goes_back_as_it_came(server, start):
    server.fail(chat({"content": "<think>Hm \ud83d"}, {"content": "\ude00</think>e4"}))
    episode = start("openai-compatible")
    reply = await episode.step()
    await episode.step()
    assert (reply.reasoning, reply.text) == ("Hm 😀", "e4")
    assert server.requests[-1].conversation.turns[1].text == "<think>Hm 😀</think>e4"


async def test_calls_that_share_an_index_stay_apart_and_keep_their_signatures(server, start):
    function = {"name": "bash", "arguments": "{}"}
    calls = [{"index": 0, "id": id, "function": function, "extra_content": {"sign": id}} for id in "ab"]
    server.fail(chat(*({"tool_calls": [call]} for call in calls)))
    reply = await start("openai-compatible").step()
    assert [(call.id, call.arguments) for call in reply.calls] == [("a", {}), ("b", {})]
    assert [call["extra_content"]["sign"] for call in reply.native["content"][0]["tool_calls"]] == ["a", "b"]
