import json
from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.api.model import ModelSpec
from plasticity.errors import Stalled
from plasticity.models.interface import CallFailed, ContextOverflow, Usage
from plasticity.models.relay.forwarder import NoSuchPath, Relay
from plasticity.models.relay.interface import NO_MEDIA, Refused
from tests.support.model_server import Answer, Call, ModelServer

FORMATS = {
    "anthropic": ("anthropic", "claude-opus-5", "/v1/messages"),
    "responses": ("openai", "gpt-5.6-luna", "/v1/responses"),
    "chat": ("openai", "gpt-5.6-luna", "/v1/chat/completions"),
    "compatible": ("openai-compatible", "local-model", "/v1/chat/completions"),
    "google": ("google", "gemini-3.1-pro-preview", "/v1beta/models/gemini-3.1-pro-preview:generateContent"),
}
URL = "http://localhost/picture.png"
RELAYS = {
    form: Relay(ModelSpec.model_validate(ModelServer(None, port=1).model(provider, name=name)), "key", 500)
    for form, (provider, name, _) in FORMATS.items()
}


def text(form, words):
    kind = "input_text" if form == "responses" else "text"
    return {"text": words} if form == "google" else {"type": kind, "text": words}


def body(form, *parts, **fields):
    parts, model = list(parts) or [text(form, "Hello.")], FORMATS[form][1]
    if form == "google":
        return {"contents": [{"role": "user", "parts": parts}], **fields}
    usual = {"input" if form == "responses" else "messages": [{"role": "user", "content": parts}]}
    return {"model": model, **usual, **({"max_tokens": 9000} if form == "anthropic" else {}), **fields}


def check(form, *parts, **fields):
    return RELAYS[form].check(FORMATS[form][2], json.dumps(body(form, *parts, **fields)).encode(), {})


def sent(form, *parts, **fields):
    request = check(form, *parts, **fields)
    return json.loads(RELAYS[form].content(request, request.limit))


def result(*content):
    return {"type": "tool_result", "tool_use_id": "a", "content": content}


@pytest.mark.parametrize(
    ("form", "parts", "fields", "named"),
    [
        ("anthropic", [], {"speed": "fast"}, "speed"),
        ("anthropic", [], {"inference_geo": "us"}, "inference_geo"),
        ("anthropic", [], {"mcp_servers": []}, "mcp_servers"),
        ("anthropic", [], {"max_tokens": "many"}, "output limit"),
        ("anthropic", [], {"context_management": {"edits": [{"type": "compact_20260112"}]}}, "compact"),
        ("anthropic", [], {"tools": [{"type": "code_execution_20250825", "name": "run"}]}, "code_execution"),
        ("anthropic", [{"type": "image", "source": {"type": "url", "url": URL}}], {}, "url"),
        ("anthropic", [result({"type": "document", "source": {"type": "file", "file_id": "f"}})], {}, "file"),
        ("anthropic", [result({"type": "tool_reference", "tool_name": "Bash"})], {}, "tool_reference"),
        ("responses", [], {"service_tier": "priority"}, "priority"),
        ("responses", [], {"reasoning": {"mode": "pro"}}, "mode"),
        ("responses", [], {"previous_response_id": "resp_1"}, "previous_response_id"),
        ("responses", [], {"background": True}, "background"),
        ("responses", [], {"tool_choice": {"type": "web_search"}}, "web_search"),
        ("responses", [], {"tools": [{"type": "tool_search"}]}, "tool_search"),
        ("responses", [], {"tools": [{"type": "namespace", "tools": [{"type": "mcp"}]}]}, "mcp"),
        ("responses", [], {"input": [{"type": "additional_tools", "tools": [{"type": "mcp"}]}]}, "mcp"),
        ("responses", [], {"input": [{"type": "item_reference", "id": "msg_1"}]}, "item_reference"),
        ("responses", [{"type": "input_image", "image_url": URL}], {}, "input_image"),
        ("responses", [{"type": "input_file", "file_url": URL}], {}, "input_file"),
        ("chat", [], {"model": "gpt-5.5"}, "only model"),
        ("chat", [], {"n": 2}, ": n"),
        ("chat", [], {"service_tier": "priority"}, "service_tier"),
        ("chat", [], {"web_search_options": {}}, "web_search_options"),
        ("chat", [], {"prediction": {"type": "content", "content": "Billed as output."}}, "prediction"),
        ("chat", [], {"modalities": ["text", "audio"]}, "modalities"),
        ("chat", [], {"messages": [{"role": "assistant", "audio": {"id": "stored"}}]}, "audio"),
        ("chat", [{"type": "image_url", "image_url": {"url": URL}}], {}, "image_url"),
        ("chat", [{"type": "file", "file": {"file_id": "f"}}], {}, "file"),
        ("compatible", [], {"max_tokens": -1}, "output limit"),
        ("compatible", [], {"n_predict": 9000}, "n_predict"),
        ("compatible", [], {"models": ["dearer"]}, "models"),
        ("compatible", [], {"tools": [{"type": "openrouter:web_search"}]}, "web_search"),
        ("compatible", [{"type": "text", "text": "", "image_url": URL}], {}, "image_url"),
        (
            "compatible",
            [{"type": "thinking", "thinking": [{"type": "image_url", "image_url": {"url": URL}}]}],
            {},
            "image_url",
        ),
        ("google", [], {"cached_content": "cachedContents/1"}, "cachedContent"),
        ("google", [], {"serviceTier": "priority"}, "serviceTier"),
        ("google", [], {"generation_config": {"candidate_count": 2}}, "candidateCount"),
        ("google", [], {"generationConfig": {"responseModalities": ["IMAGE"]}}, "IMAGE"),
        ("google", [], {"tools": [{"functionDeclarations": [], "url_context": {}}]}, "urlContext"),
        ("google", [], {"tools": {"google_search": {}}}, "googleSearch"),
        ("google", [{"file_data": {"file_uri": URL}}], {}, "fileData"),
        ("google", [], {"systemInstruction": {"parts": [{"fileData": {"fileUri": URL}}]}}, "fileData"),
        ("google", [{"functionResponse": {"name": "f", "response": {}, "parts": []}}], {}, "parts"),
    ],
)
def test_what_could_cost_more_or_reach_outside_is_refused(form, parts, fields, named):
    with pytest.raises(Refused, match=named):
        check(form, *parts, **fields)


def test_a_tool_may_be_spelled_as_some_libraries_do():
    untyped, alone = {"function": {"name": "f"}}, {"function_declarations": [{"name": "f"}]}
    assert sent("compatible", tools=[untyped])["tools"] == [untyped]
    assert sent("google", tools=alone)["tools"] == [{"functionDeclarations": [{"name": "f"}]}]


@pytest.mark.parametrize("form", ["responses", "chat", "compatible", "google"])
async def test_the_manifests_settings_have_the_last_word(form):
    provider, name, path = FORMATS[form]
    settings = {"temperature": 0.25, "serviceTier": "flex", "headers": {"X-Team": "vision"}}
    own = {"generationConfig": {"temperature": 1}} if form == "google" else {"temperature": 1}
    with ModelServer(lambda _: Answer("Hi.")) as server:
        model = server.model(provider, name=name, extraBody={"metadata": {"run": "a"}}, **settings)
        relay = Relay(ModelSpec.model_validate(model), server.key, 500)
        reply, _ = await relay.send(relay.check(path, json.dumps(body(form, **own)).encode(), {}))
        await relay.close()
    (request,) = server.requests
    assert request.body.get("generationConfig", request.body)["temperature"] == 0.25
    assert (request.body["metadata"], request.headers["x-team"], reply.flex) == ({"run": "a"}, "vision", True)


def test_the_model_and_the_endpoint_are_the_lineages():
    content = json.dumps(body("google", model=FORMATS["google"][1])).encode()
    with pytest.raises(Refused, match="only model"):
        RELAYS["google"].check("/v1beta/models/gemini-2.5-pro:generateContent", content, {})
    for form, path in [
        ("chat", "/v1/embeddings"),
        ("compatible", "/v1/responses"),
        ("google", "/v1beta/files"),
    ]:
        with pytest.raises(NoSuchPath):
            RELAYS[form].check(path, content, {})


def test_images_become_a_note():
    image, url = {"type": "image", "source": {"type": "base64", "data": "AAAA"}}, "data:image/png;base64,AAAA"
    anthropic = check("anthropic", image, result(image))
    others = [
        check("responses", {"type": "input_image", "image_url": url}),
        check("chat", {"type": "image_url", "image_url": {"url": url}}),
        check("google", {"inline_data": {"data": "AAAA"}}),
    ]
    assert anthropic.results == {"a": NO_MEDIA}
    for request in [anthropic, *others]:
        assert request.prompt == [NO_MEDIA]
        assert "AAAA" not in json.dumps(request.body)


@pytest.mark.parametrize(("asked", "limit"), [(None, 500), (9000, 500), (20, 20)])
def test_the_output_limit_is_imposed_where_the_server_reads_it(asked, limit):
    assert sent("anthropic", max_tokens=asked or 9000)["max_tokens"] == limit
    assert sent("responses", max_output_tokens=asked)["max_output_tokens"] == limit
    assert sent("chat", max_tokens=asked)["max_completion_tokens"] == limit
    assert sent("compatible", max_completion_tokens=asked)["max_tokens"] == limit
    settings = sent("google", generation_config={"max_output_tokens": asked})["generationConfig"]
    assert settings == {"maxOutputTokens": limit, "responseModalities": ["TEXT"]}


@pytest.mark.parametrize("form", ["responses", "chat"])
def test_openai_stores_nothing_and_serves_the_usual_tier(form):
    written = sent(form, store=True, service_tier="auto")
    assert (written["service_tier"], written["store"]) == ("default", False)


WORDS = st.sampled_from(["type", "text", "role", "content", "parts", "tool", "tool_result", "image", "user"])
JSON = st.recursive(
    st.none() | st.integers(0, 9) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("form", FORMATS)
def test_a_damaged_request_is_refused_or_yields_text(form):
    sound, fates = body(form, text(form, "One."), text(form, "Two.")), set()
    assert check(form, **sound).prompt == ["One.Two."]

    @settings(derandomize=True, deadline=None, max_examples=80)
    @given(st.sampled_from(range(len(list(places(sound))))), JSON)
    def damage(place, value):
        damaged = deepcopy(sound)
        holder, key = list(places(damaged))[place]
        holder[key] = value
        try:
            request = check(form, **damaged)
        except Refused:
            return fates.add("refused")
        assert all(
            isinstance(said, str) for said in [request.system, *request.prompt, *request.results.values()]
        )
        assert b"500" in RELAYS[form].content(request, 500)
        return fates.add("passed")

    damage()
    assert fates == {"refused", "passed"}


@pytest.fixture(params=FORMATS)
async def relayed(request):
    form = request.param
    provider, name, path = FORMATS[form]
    with ModelServer(lambda _: Answer(f"The key is {server.key}", [Call("look", {"at": "é"})])) as server:
        relay = Relay(ModelSpec.model_validate(server.model(provider, name=name)), server.key, 500)

        async def send(*texts):
            marks = [{"cache_control": {"type": "ephemeral", "ttl": ttl}} for ttl in ("1h", "5m", "5m")]
            marks = marks if form == "anthropic" else [{}] * 3
            parts = [text(form, words) | mark for words, mark in zip(texts, marks, strict=False)]
            return await relay.send(relay.check(path, json.dumps(body(form, *parts)).encode(), {}))

        yield server, send
        await relay.close()


async def test_a_call_is_metered_in_disjoint_buckets_and_its_answer_holds_no_key(relayed):
    server, send = relayed
    for texts in (["a" * 30_000, "b" * 5000], ["a" * 30_000, "b" * 5000, "c" * 3000]) * 2:
        reply, answer = await send(*texts)
        tokens = server.requests[-1].tokens
        buckets = (tokens.fresh, tokens.read, tokens.written, tokens.written_for_an_hour, tokens.output)
        assert reply.usage == Usage(*buckets)
    assert reply.usage.cache_read
    assert [(call.name, call.arguments) for call in reply.calls] == [("look", {"at": "é"})]
    assert "The key is [key]" in json.dumps(answer)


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


@pytest.mark.parametrize("form", FORMATS)
def test_the_manifests_effort_holds_unless_the_program_names_its_own(form):
    provider, name, path = FORMATS[form]
    spec = ModelSpec.model_validate(
        ModelServer(None, port=1).model(provider, name=name, reasoningEffort="low")
    )
    own = {
        "anthropic": {"output_config": {"effort": "high"}},
        "responses": {"reasoning": {"effort": "high"}},
        "google": {"generationConfig": {"thinkingConfig": {"thinkingLevel": "HIGH"}}},
    }.get(form, {"reasoning_effort": "high"})
    relay = Relay(spec, "key", 500)
    for fields, effort in (({}, b'"low"'), (own, b'"high"')):
        content = relay.content(relay.check(path, json.dumps(body(form, **fields)).encode(), {}), 500).lower()
        assert [said for said in (b'"low"', b'"high"') if said in content] == [effort]


def test_codex_asks_the_same_whatever_its_ids_and_clock_but_not_whatever_its_output():
    def digest(digit, output):
        uuid = f"{digit * 8}-0000-7000-8000-{digit * 12}"
        ran = (
            f"Chunk ID: {digit}a\nWall time: 0.{digit} seconds\nProcess exited with code 0\nOutput:\n{output}"
        )
        items = [
            {
                "role": "user",
                "id": f"msg_{uuid}",
                "content": f"<current_date>2027-01-0{digit}</current_date>",
            },
            {"type": "function_call_output", "id": f"fco_{uuid}", "call_id": "call_1", "output": ran},
        ]
        return check("responses", input=items, prompt_cache_key=uuid).digest

    assert digest("1", "yes") == digest("2", "yes") != digest("1", "no")
