"""What a runner tells its sandboxes to expect."""

from plasticity.api.lineage import Lineage
from plasticity.local.bubblewrap import BubblewrapSandboxes
from plasticity.protocol.runner import Runner
from plasticity.sandbox.interface import Need
from plasticity.store.locations import open_store
from tests.support.lab import scripted


class Watched(BubblewrapSandboxes):
    def __init__(self, spec):
        super().__init__(spec)
        self.expected, self.at_each_opening = [], []

    def expect(self, needs):
        self.expected = list(needs)

    async def open(self, request):
        self.at_each_opening.append(self.expected)
        return await super().open(request)


async def test_as_many_games_as_there_are_slots_are_expected_until_none_is_left(lab):
    server = lab.serve(scripted(actor=()))
    lab.games(train=2, id=1)
    lineage = Lineage.model_validate(lab.manifest(parallelism=1))
    sandboxes = Watched(lineage.spec.sandbox)

    assert (
        await Runner(lineage, open_store(lab.store), sandboxes, keys={"model": server.key}).run()
        == "complete"
    )
    _trial, *games = sandboxes.at_each_opening
    assert games == [[Need("actor", 0)], [Need("actor", 0)], []]
    assert sandboxes.expected == []
