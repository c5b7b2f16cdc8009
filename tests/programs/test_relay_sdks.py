"""Each provider's own SDK as the program. They are slow to import, so each client imports its own."""

import asyncio

import pytest

from plasticity.agents.program import model_port
from plasticity.models.relay.variables import variables
from tests.support.model_server import Answer, Call, ModelServer
from tests.support.relayed import Relayed

SYSTEM, QUESTION, SEEN = "Be brief.", "What is there?", "A wall."
SCHEMA = {"type": "object", "properties": {"at": {"type": "string"}}}


def with_anthropic(model, streamed):
    from anthropic import Anthropic

    messages = [{"role": "user", "content": QUESTION}]
    asked = {"model": model, "max_tokens": 9000, "system": SYSTEM, "messages": messages}
    asked["tools"] = [{"name": "look", "input_schema": SCHEMA}]
    with Anthropic(max_retries=0) as client:

        def ask():
            if not streamed:
                return client.messages.create(**asked).content
            with client.messages.stream(**asked) as stream:
                return stream.get_final_message().content

        *_, call = content = ask()
        result = {"type": "tool_result", "tool_use_id": call.id, "content": SEEN}
        messages += [{"role": "assistant", "content": content}, {"role": "user", "content": [result]}]
        return call.input["at"], ask()[-1].text


def with_responses(model, streamed):
    from openai import OpenAI

    items = [{"role": "user", "content": QUESTION}]
    asked = {"model": model, "instructions": SYSTEM, "input": items}
    asked["tools"] = [{"type": "function", "name": "look", "parameters": SCHEMA}]
    with OpenAI(max_retries=0) as client:

        def ask():
            if not streamed:
                return client.responses.create(**asked)
            with client.responses.stream(**asked) as stream:
                return stream.get_final_response()

        *_, call = output = ask().output
        items += [*output, {"type": "function_call_output", "call_id": call.call_id, "output": SEEN}]
        return call.arguments.split('"')[3], ask().output_text


def with_chat(model, streamed):
    from openai import OpenAI

    messages = [{"role": "system", "content": SYSTEM}, {"role": "user", "content": QUESTION}]
    asked = {"model": model, "messages": messages}
    asked["tools"] = [
        {"type": "function", "function": {"name": "look", "parameters": SCHEMA, "strict": True}}
    ]
    with OpenAI(max_retries=0) as client:

        def ask():
            if not streamed:
                return client.chat.completions.create(**asked)
            with client.chat.completions.stream(**asked, stream_options={"include_usage": True}) as stream:
                return stream.get_final_completion()

        first = ask()
        assert first.usage.completion_tokens
        (call,) = first.choices[0].message.tool_calls
        messages += [first.choices[0].message, {"role": "tool", "tool_call_id": call.id, "content": SEEN}]
        return call.function.arguments.split('"')[3], ask().choices[0].message.content


def with_google(model, streamed):
    from google.genai import Client, types

    tools = [{"function_declarations": [{"name": "look", "parameters_json_schema": SCHEMA}]}]
    with Client() as client:
        chat = client.chats.create(model=model, config={"system_instruction": SYSTEM, "tools": tools})

        def ask(message):
            return list(chat.send_message_stream(message))[-1] if streamed else chat.send_message(message)

        (call,) = ask(QUESTION).function_calls
        return call.args["at"], ask(
            types.Part.from_function_response(name="look", response={"seen": SEEN})
        ).text


CLIENTS = [
    ("anthropic", with_anthropic),
    ("openai", with_responses),
    ("openai", with_chat),
    ("openai-compatible", with_chat),
    ("google", with_google),
]


def policy(conversation):
    if len(conversation.turns) == 1:
        return Answer("Looking.", [Call("look", {"at": "north"})], reasoning="I should look.")
    return Answer(f"It is: {conversation.turns[-1].results[0].text} é")


@pytest.fixture
def server():
    with ModelServer(policy) as server:
        yield server


@pytest.fixture
def talk(monkeypatch):
    async def talk(relayed, client, streamed, model=None):
        async with relayed.listening() as url:
            for name in ("GOOGLE_API_KEY", "ANTHROPIC_AUTH_TOKEN", "GOOGLE_GENAI_USE_VERTEXAI"):
                monkeypatch.delenv(name, raising=False)
            for name, value in (environment := variables(relayed.spec, url)).items():
                monkeypatch.setenv(name, value)
            return await asyncio.to_thread(client, model or environment["PLASTICITY_MODEL"], streamed)

    return talk


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(("provider", "client"), CLIENTS)
async def test_a_conversation_is_billed_once_and_transcribed(server, talk, provider, client, streamed):
    first = Relayed(server, provider)
    assert await talk(first, client, streamed) == ("north", "It is: A wall. é")
    asked, answered = first.recorded().turns
    assert (asked.prompt, asked.reply.reasoning) == (f"{SYSTEM}\n\n{QUESTION}", "I should look.")
    assert [(step.call.arguments, step.ran.output.text) for step in asked.steps] == [({"at": "north"}, SEEN)]
    assert (answered.prompt, answered.fresh, answered.reply.text) == ("", False, "It is: A wall. é")
    assert first.spent == server.bill > 0

    again = Relayed(server, provider, first.events)
    assert await talk(again, client, streamed) == ("north", "It is: A wall. é")
    assert (again.events, again.meter.calls, len(server.requests)) == (first.events, 2, 2)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(("provider", "client"), CLIENTS)
async def test_a_refusal_is_the_sdks_own_error(server, talk, provider, client, streamed):
    with pytest.raises(Exception, match="The only model here is") as raised:
        await talk(Relayed(server, provider), client, streamed, model="another")
    assert raised.type.__name__ == ("ClientError" if provider == "google" else "BadRequestError")
    assert not server.requests


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(("provider", "client"), CLIENTS)
async def test_pings_disturb_no_sdk(server, talk, provider, client, streamed, monkeypatch):
    monkeypatch.setattr(model_port, "PING_SECONDS", 0)
    monkeypatch.setattr(model_port, "UNSTREAMED_SILENCE_SECONDS", 0)
    assert await talk(Relayed(server, provider), client, streamed) == ("north", "It is: A wall. é")
