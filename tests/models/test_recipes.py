"""The manual's recipes, against servers that answer only at each service's own path and to its own header."""

import re
from pathlib import Path

import pytest
import yaml
from aiohttp import web

from tests.support.lab import scripted
from tests.support.model_server import ModelServer
from tests.support.model_server.billing import PRICES

PAGE = (Path(__file__).parents[2] / "docs" / "reference" / "models.md").read_text()
RECIPES = dict(re.findall(r"^### (.*?)\n.*?```yaml\n(.*?)```", PAGE.partition("## Recipes")[2], re.M | re.S))
KEY = "sk-recipe-0123456789"
BEARER = {"authorization": f"Bearer {KEY}"}
# What precedes /v1, what follows it, and the key's header.
SERVICES = {
    "vLLM": ("", "/chat/completions", BEARER),
    "Ollama": ("", "/chat/completions", {}),
    "OpenRouter": ("/api", "/chat/completions", BEARER),
    "Azure": ("/openai", "/responses", BEARER),
    "Bedrock for Claude": ("/anthropic", "/messages", {"x-api-key": KEY}),
    "Bedrock for other models": ("/openai", "/chat/completions", BEARER),
}


@pytest.mark.parametrize("service", {**RECIPES, **SERVICES})
def test_a_recipe_plays_a_game(lab, monkeypatch, service):
    model, (prefix, path, auth) = yaml.safe_load(RECIPES[service])["model"], SERVICES[service]
    monkeypatch.setitem(PRICES, model["name"], PRICES["local-model"])

    def insist(request):
        given = {name: value for name, value in request.headers.items() if re.search("auth|key", name)}
        return None if (request.target, given) == (f"{prefix}/v1{path}", auth) else web.Response(status=401)

    server = ModelServer(scripted(), key=None)
    server.prefix, server.gate = prefix, insist
    lab.enter_context(server)
    lab.environment |= {"PLASTICITY_API_KEY": KEY} if auth else {}
    here = re.sub("^https?://[^/]+", f"http://127.0.0.1:{server.port}", model["baseUrl"])
    lab.run(model=model | {"baseUrl": here}, budget={"maxUsd": 100})

    assert lab.game()["forfeit"] is None
    assert model.get("extraBody", {}).items() <= server.requests[0].body.items()
