import msgspec
import pytest

from plasticity.api.model import ModelSpec
from plasticity.models.interface import Prompt, Reply, Request, Tool, ToolResult
from plasticity.models.prices import freeze_prices
from plasticity.models.providers import connect, output_limit
from tests.support.model_server import PROVIDERS, Answer, Call, ModelServer

TOOLS = (Tool("bash", "Runs a command.", "command"), Tool("submit_move", "Plays a move.", "move"))


class Episode:
    """A conversation that grows as an agent's does, with each reply passed through the journal's JSON."""

    def __init__(self, spec, model):
        self.spec, self.model = spec, model
        self.system = "You play a game."
        self.messages = []

    @property
    def replies(self):
        return self.messages[1::2]

    @property
    def cost(self):
        return sum(freeze_prices(self.spec).cost(reply.usage, reply.flex) for reply in self.replies)

    async def step(self, text="Your move.", output="ok", tools=TOOLS):
        calls = self.messages[-1].calls if self.messages else ()
        prompt = Prompt(tuple(ToolResult(call, output) for call in calls), text)
        reply = await self.model.call(Request(self.system, tools, [*self.messages, prompt], seed=0))
        self.messages += [prompt, msgspec.json.decode(msgspec.json.encode(reply), type=Reply)]
        assert self.messages[-1] == reply
        return reply


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return request.param


@pytest.fixture
def server():
    with ModelServer(lambda _: Answer("Looking.", [Call("bash", {"command": "ls"})])) as server:
        yield server


@pytest.fixture
async def start(server):
    models = []

    def start(provider, key=server.key, stall_seconds=None, **fields):
        spec = ModelSpec.model_validate(server.model(provider, **fields))
        models.append(connect(spec, key, output_limit(spec), stall_seconds=stall_seconds))
        return Episode(spec, models[-1])

    yield start
    for model in models:
        await model.close()
