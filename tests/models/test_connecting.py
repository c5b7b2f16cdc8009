import asyncio
import json
import re
import resource
import subprocess
import sys
from importlib import import_module

import pytest
from genai_prices.data import providers

from plasticity.api.model import ModelSpec
from plasticity.errors import BadInput
from plasticity.models.interface import Prompt, Request
from plasticity.models.providers import connect, key_variable, needs_key, output_limit
from plasticity.models.wires import wire
from tests.support.model_server import Answer, ModelServer

AMBIENT = [
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID"),
    *("OPENAI_PROJECT_ID", "GOOGLE_API_KEY", "GEMINI_API_KEY", "GOOGLE_CLOUD_PROJECT"),
]


def spec(provider, name, **fields):
    return ModelSpec.model_validate({"provider": provider, "name": name, **fields})


def test_a_base_url_never_gets_the_providers_key():
    specs = [spec("openai", "m"), spec("openai", "m", baseUrl="http://lab/v1"), spec("baseline", "random")]
    assert [key_variable(each) for each in specs] == ["OPENAI_API_KEY", "PLASTICITY_API_KEY", None]
    assert [needs_key(each) for each in specs] == [True, False, False]


@pytest.mark.parametrize("key", [None, " ", "sk-1\nsk-2", "sk-é"])
def test_a_missing_or_mangled_key_is_refused_at_once(key):
    with pytest.raises(BadInput, match="key"):
        connect(spec("anthropic", "claude-opus-5"), key, 1000)


async def test_nothing_is_taken_from_the_environment(server, start, provider, monkeypatch):
    for name in AMBIENT:
        monkeypatch.setenv(name, "ambient")
    for name in ("ANTHROPIC", "OPENAI", "GOOGLE_GEMINI"):
        monkeypatch.setenv(f"{name}_BASE_URL", f"http://{server.host}:{server.port}/ambient")
        monkeypatch.setenv(f"{name}_CUSTOM_HEADERS", "x-team: ambient")
    monkeypatch.setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
    server.key = None
    await start(provider, key=None).step()
    headers = server.requests[0].headers
    assert "ambient" not in str(headers)
    assert not {"authorization", "x-api-key", "x-goog-api-key"} & set(headers)


def test_output_limits():
    assert output_limit(spec("anthropic", "claude-opus-5")) == 128_000
    assert output_limit(spec("openai", "gpt-5.6-sol")) == 128_000
    assert output_limit(spec("google", "gemini-3.1-pro-preview")) == 65_536
    assert output_limit(spec("google", "unheard-of", maxOutputTokens=99)) == 99


@pytest.mark.parametrize(
    ("provider", "family"), [("openai", r"gpt-[5-9]"), ("google", r"gemini-(2\.5|[3-9]|hel)")]
)
def test_every_recent_text_model_of_the_price_list_has_an_output_limit(provider, family):
    listed = next(each for each in providers if each.id == provider).models
    other = "image|tts|live|transcribe|search|(cyber|2.5-flash)-preview"
    names = [each.id for each in listed if re.match(family, each.id) and not re.search(other, each.id)]
    assert len(names) > 15
    assert min(output_limit(spec(provider, name)) for name in names) >= 65_536


def test_an_unknown_output_limit_is_not_guessed(provider):
    with pytest.raises(BadInput, match=r"spec\.model\.maxOutputTokens"):
        output_limit(spec(provider, "unheard-of", baseUrl="http://lab/v1"))


@pytest.mark.parametrize(
    ("provider", "name", "effort", "sent"),
    [
        ("anthropic", "claude-opus-5", "xhigh", '"effort": "xhigh"'),
        ("anthropic", "claude-opus-5", "max", '"effort": "max"'),
        ("anthropic", "claude-opus-5", "none", '"thinking": {"type": "disabled"}'),
        ("anthropic", "claude-sonnet-4-5", "high", '"budget_tokens": 16384'),
        ("openai", "gpt-5.5", "none", '"effort": "none"'),
        ("openai", "gpt-5.5", "xhigh", '"effort": "xhigh"'),
        ("openai", "gpt-5.6-luna", "max", '"effort": "max"'),
        ("google", "gemini-3.1-pro-preview", "medium", 'level": "medium"'),
        ("openai-compatible", "local-model", "high", '"reasoning_effort": "high"'),
    ],
)
async def test_reasoning_effort_is_sent(server, start, provider, name, effort, sent):
    await start(provider, name=name, reasoningEffort=effort).step()
    assert sent in json.dumps(server.requests[0].body).lower()


@pytest.mark.parametrize(
    ("provider", "name", "effort"),
    [
        ("anthropic", "claude-opus-4-6", "xhigh"),
        ("anthropic", "claude-opus-5", "minimal"),
        ("anthropic", "claude-fable-5", "none"),
        ("openai", "gpt-5.5", "max"),
        ("openai", "gpt-5.5", "minimal"),
        ("openai", "gpt-4.1", "low"),
        ("google", "gemini-3.1-pro-preview", "none"),
        ("google", "gemini-3.1-pro-preview", "xhigh"),
    ],
)
def test_an_unsupported_effort_is_refused(provider, name, effort):
    with pytest.raises(BadInput, match=r"spec\.model\.reasoningEffort"):
        connect(spec(provider, name, reasoningEffort=effort), "key", 1000)


async def test_a_thousand_calls_can_be_in_flight(server, start):
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    everyone = asyncio.Barrier(1024)

    async def wait_for_all(_):
        await everyone.wait()
        return Answer("Here.", reasoning="")

    server.policy = wait_for_all
    model, request = start("openai-compatible").model, Request("", [], [Prompt((), "Hello.")], 0)
    async with asyncio.timeout(120):
        replies = await asyncio.gather(*(model.call(request) for _ in range(1024)))
    assert {reply.text for reply in replies} == {"Here."}


def test_profiles_are_imported_only_when_needed_and_sdks_never(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    program = """
import sys
sys.modules |= dict.fromkeys(["anthropic", "openai", "google.genai"])
from plasticity.api.model import ModelSpec
from plasticity.models import prices, providers
def connect(effort, **names):
    for provider, name in names.items():
        fields = {"provider": provider, "name": name, "baseUrl": "http://lab", "reasoningEffort": effort}
        providers.connect(ModelSpec.model_validate(fields), "key", 1000)
    print(bool({"pydantic_ai", "genai_prices"} & set(sys.modules)))
connect(None, anthropic="claude-opus-5", google="gemini-2.5-pro", **{"openai-compatible": "local-model"})
connect("high", anthropic="claude-opus-5", google="gemini-2.5-pro", openai="gpt-5.5")
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.splitlines() == ["False", "True"]


@pytest.mark.parametrize(
    ("provider", "name"),
    [("anthropic", "claude-opus-5"), ("openai", "gpt-5.5"), ("google", "gemini-3.1-pro-preview")],
)
def test_a_kept_profile_is_the_librarys_and_needs_no_import(provider, name, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    ask = wire.profile_of.__wrapped__
    own = getattr(import_module(f"pydantic_ai.profiles.{provider}"), f"{provider}_model_profile")(name)
    plain = {fact: value for fact, value in own.items() if isinstance(value, int | str)}
    assert plain and plain.items() <= ask(provider, name).items()
    [kept] = tmp_path.rglob("profiles/*")
    kept.write_bytes(kept.read_bytes()[:20])
    whole = ask(provider, name)
    monkeypatch.setattr(wire, "import_module", lambda _: 1 / 0)
    assert plain.items() <= whole.items() and ask(provider, name) == whole
    monkeypatch.setattr(wire, "version", lambda _: "newer")
    with pytest.raises(ZeroDivisionError):
        ask(provider, name)


async def test_a_proxy_is_used_unless_the_host_is_exempt(server, start, monkeypatch):
    with ModelServer(server.policy) as proxy:
        monkeypatch.setenv("http_proxy", f"http://user:pass@{proxy.host}:{proxy.port}")
        for exempt in ("", server.host):
            monkeypatch.setenv("no_proxy", exempt)
            await start("anthropic").step()
    assert ["proxy-authorization" in r.headers for r in (*proxy.requests, *server.requests)] == [True, False]


def test_a_url_with_a_bad_port_is_refused_at_once():
    with pytest.raises(BadInput, match=r"spec\.model\.baseUrl"):
        connect(spec("anthropic", "m", baseUrl="http://lab:99999"), "key", 1000)
