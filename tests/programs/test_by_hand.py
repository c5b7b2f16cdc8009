import json
import shlex

import pytest

from tests.support.coding_agents import PROVIDERS, QUIT, scripted
from tests.support.lab import outputs
from tests.support.model_server import Answer

CALLER = """
import http.client, json, sys
for path, body in json.loads(sys.argv[1]):
    port = http.client.HTTPConnection("127.0.0.1", 7101)
    port.request("POST", path, json.dumps(body), {"anthropic-beta": "fast-mode-2026-02-01", "x-own": "1"})
    reply = port.getresponse()
    print("status", reply.status, reply.read()[:150])
"""
HELLO = [{"type": "message", "role": "user", "content": "By hand."}]
REQUESTS = {
    "claude-code": (
        "/v1/messages",
        {"messages": [{"role": "user", "content": "By hand."}], "max_tokens": 100_000},
        {"type": "web_search_20250305", "name": "web_search"},
    ),
    "codex": ("/v1/responses", {"input": HELLO}, {"type": "web_search"}),
}


def test_a_call_by_hand_is_held_to_the_lineage_and_billed(lab, agent):
    path, fields, search = REQUESTS[agent]

    def policy(conversation):
        if conversation.turns[0].text == "By hand.":
            return Answer("Hello.", output_tokens=100_000)
        plain = {"model": lab.spec["model"]["name"], "stream": True, **fields}
        tries = [(path, plain | {"model": "gpt-5.6-luna"}), (path, plain | {"tools": [search]})]
        tries += [("/v1/files", plain), (path, plain)]
        return scripted([shlex.join(["python3", "-c", CALLER, json.dumps(tries)]), QUIT])(conversation)

    server = lab.serve(policy, PROVIDERS[agent])
    lab.run()
    _, by_hand, last = server.requests
    model, tool, other_path, plain = outputs(last.conversation)[0].split("status ")[1:]
    assert [said[:3] for said in (model, tool, other_path, plain)] == ["400", "400", "404", "200"]
    assert "The only model here is" in model
    assert "not allowed here: web_search" in tool
    assert by_hand.tokens.output == 2000
    assert not {"x-own", "anthropic-beta"} & by_hand.headers.keys()
    assert lab.read("costs")["total"] == pytest.approx(float(server.bill), abs=1e-12)
    lab.command("verify", lab.name)
