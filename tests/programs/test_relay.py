import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.api.model import ModelSpec
from plasticity.errors import Stalled
from plasticity.models.interface import CallFailed, ContextOverflow, Usage
from plasticity.models.relay.forwarder import Relay
from plasticity.models.relay.interface import NO_MEDIA, Refused
from tests.support.model_server import Answer, Call, ModelServer

MODELS = {"anthropic": "claude-opus-5", "openai": "gpt-5.6-luna"}
RELAYS = {name: Relay(ModelSpec(provider=name, name=model), "key", 500) for name, model in MODELS.items()}
URL = "http://localhost/picture.png"


def body(provider, *parts, **fields):
    if provider == "anthropic":
        usual = {"max_tokens": 9000, "messages": [{"role": "user", "content": list(parts) or "Hello."}]}
    else:
        usual = {"input": [{"type": "message", "role": "user", "content": list(parts) or "Hello."}]}
    return {"model": MODELS[provider], "stream": True, **usual, **fields}


def check(provider, *parts, **fields):
    return RELAYS[provider].check(json.dumps(body(provider, *parts, **fields)).encode(), {})


def result(*content):
    return {"type": "tool_result", "tool_use_id": "a", "content": content}


@pytest.mark.parametrize(
    ("provider", "parts", "fields"),
    [
        ("anthropic", [], {"speed": "fast"}),
        ("anthropic", [], {"inference_geo": "us"}),
        ("anthropic", [], {"mcp_servers": []}),
        ("anthropic", [], {"stream": False}),
        ("anthropic", [], {"max_tokens": "many"}),
        ("anthropic", [], {"context_management": {"edits": [{"type": "compact_20260112"}]}}),
        ("anthropic", [], {"tools": [{"type": "code_execution_20250825", "name": "code_execution"}]}),
        ("anthropic", [{"type": "image", "source": {"type": "url", "url": URL}}], {}),
        ("anthropic", [result({"type": "document", "source": {"type": "file", "file_id": "f"}})], {}),
        ("anthropic", [result({"type": "tool_reference", "tool_name": "Bash"})], {}),
        ("openai", [], {"service_tier": "priority"}),
        ("openai", [], {"reasoning": {"mode": "pro"}}),
        ("openai", [], {"previous_response_id": "resp_1"}),
        ("openai", [], {"tool_choice": {"type": "web_search"}}),
        ("openai", [], {"tools": [{"type": "tool_search"}]}),
        ("openai", [], {"tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]}),
        ("openai", [], {"input": [{"type": "additional_tools", "tools": [{"type": "web_search"}]}]}),
        ("openai", [], {"input": [{"type": "item_reference", "id": "msg_1"}]}),
        ("openai", [{"type": "input_image", "image_url": URL}], {}),
        ("openai", [{"type": "input_file", "file_url": URL}], {}),
    ],
)
def test_what_could_cost_more_or_reach_outside_is_refused(provider, parts, fields):
    with pytest.raises(Refused):
        check(provider, *parts, **fields)


def test_images_become_a_note_and_limits_are_imposed():
    image = {"type": "image", "source": {"type": "base64", "data": "AAAA"}}
    anthropic = check("anthropic", image, result(image))
    openai = check("openai", {"type": "input_image", "image_url": "data:image/png;base64,AAAA"}, store=True)
    assert "AAAA" not in json.dumps([anthropic.body, openai.body])
    assert (anthropic.results, openai.prompt) == ({"a": NO_MEDIA}, [NO_MEDIA])
    assert anthropic.body["max_tokens"] == openai.body["max_output_tokens"] == 500
    assert (openai.body["service_tier"], openai.body["store"]) == ("default", False)


WORDS = st.sampled_from(
    ["type", "text", "role", "content", "tools", "message", "tool_result", "image", "user"]
)
JSON = st.recursive(
    st.none() | st.integers(0, 9) | WORDS,
    lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner),
    max_leaves=12,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.sampled_from(list(MODELS)), st.sampled_from(["messages", "input", "tools", "system", None]), JSON)
def test_any_request_is_refused_or_yields_text(provider, field, value):
    with suppress(Refused):
        checked = check(provider, **{field: value}) if field else check(provider, value)
        assert all(isinstance(text, str) for text in [*checked.prompt, *checked.results.values()])


@pytest.fixture(params=MODELS)
async def relayed(request):
    provider = request.param
    with ModelServer(lambda _: Answer(f"The key is {server.key}", [Call("look", {"at": "é"})])) as server:
        spec = ModelSpec.model_validate(server.model(provider, name=MODELS[provider]))
        relay = Relay(spec, server.key, 500)

        async def send(*texts):
            kind = "text" if provider == "anthropic" else "input_text"
            marks = [{"cache_control": {"type": "ephemeral", "ttl": ttl}} for ttl in ("1h", "5m", "5m")]
            parts = [{"type": kind, "text": text, **mark} for text, mark in zip(texts, marks, strict=False)]
            checked = relay.check(json.dumps(body(provider, *parts)).encode(), {})
            return await relay.send(json.dumps(checked.body).encode(), checked.headers)

        yield server, send
        await relay.close()


async def test_a_stream_is_metered_in_disjoint_buckets_and_holds_no_key(relayed):
    server, send = relayed
    for texts in (["a" * 9000, "b" * 5000], ["a" * 9000, "b" * 5000, "c" * 3000]):
        reply, stream = await send(*texts)
        tokens = server.requests[-1].tokens
        buckets = (tokens.fresh, tokens.read, tokens.written, tokens.written_for_an_hour, tokens.output)
        assert reply.usage == Usage(*buckets)
        assert reply.usage.cache_write_5m
    assert [(call.name, call.arguments) for call in reply.calls] == [("look", {"at": "é"})]
    assert server.key.encode() not in stream


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ("dropped", CallFailed),
        ("ended-early", CallFailed),
        ("overloaded-in-stream", CallFailed),
        ("no-usage", Stalled),
        ("overflow", ContextOverflow),
    ],
)
async def test_a_broken_stream_never_passes_for_a_reply(relayed, fault, error):
    server, send = relayed
    server.fail(fault)
    with pytest.raises(error) as raised:
        await send("Hello.")
    assert error is not CallFailed or raised.value.maybe_billed
