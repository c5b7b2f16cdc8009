import json

import pytest
from aiohttp import web

from plasticity.api.model import ModelSpec
from plasticity.models.relay.forwarder import Relay
from tests.support.coding_agents import PROVIDERS, QUIT, scripted
from tests.support.model_server import Answer, ModelServer
from tests.support.model_server.mishaps import empty_reply

PATHS = {"anthropic": "/v1/messages", "openai": "/v1/responses"}
BODIES = {
    "anthropic": {
        "messages": [{"role": "user", "content": "Hello."}],
        "max_tokens": 4000,
        "thinking": {"type": "enabled", "budget_tokens": 3999},
    },
    "openai": {"input": [{"type": "message", "role": "user", "content": "Hello."}]},
}


@pytest.mark.parametrize("provider", BODIES)
async def test_the_relay_lowers_an_output_limit_that_does_not_fit(provider):
    with ModelServer(lambda _: Answer("Hi.")) as server:
        spec = ModelSpec.model_validate(server.model(provider))
        relay = Relay(spec, server.key, 4000)
        path, body = PATHS[provider], {"model": spec.name, **BODIES[provider]}
        checked = relay.check(path, json.dumps(body).encode(), {})
        server.fail(web.Response(status=400, text="That exceeds the context window."))
        reply, _ = await relay.send(checked)
        await relay.close()
    assert reply.text == "Hi."
    field = {"anthropic": "max_tokens", "openai": "max_output_tokens"}[provider]
    assert [request.body[field] for request in server.requests] == [4000, 3000]


def test_a_passing_refusal_and_empty_replies_end_no_programs_game(lab, agent):
    provider = PROVIDERS[agent]
    server = lab.serve(scripted(["./nh.sh keys s", QUIT]), provider)
    server.fail(None, "invalid", *(empty_reply(provider, output) for output in (0, 3, 3, 3)))
    lab.run()
    assert (lab.game()["forfeit"], len(lab.game()["moves"]), lab.read("costs")["discarded"]) == (None, 2, 0)
