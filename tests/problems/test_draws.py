import pytest

from plasticity.api.lineage import Lineage
from plasticity.episodes.catalog import episodes_of
from plasticity.errors import BadInput
from plasticity.games.catalog import find_preset
from plasticity.protocol.deals import check_supply, deals_before, most_rounds
from plasticity.protocol.experiment import freeze
from plasticity.protocol.setups import setup_of
from plasticity.store.records import EpisodeKey, Origin
from tests.problems.sums import problems, write_sums


@pytest.fixture
def frozen(tmp_path):
    def frozen(size, parent=None, games=None, **spec):
        environment = problems(write_sums(tmp_path / "sums.jsonl", size), **{"train": 5} | (games or {}))
        spec |= {"model": {"provider": "baseline", "name": "random"}, "environment": environment}
        head = {"apiVersion": "plasticity.dev/v1alpha1", "kind": "Lineage", "metadata": {"name": "a"}}
        lineage, preset = (
            Lineage.model_validate(head | {"spec": spec}),
            find_preset("problems", environment["options"]),
        )
        origin = parent and Origin(
            "", "parent", parent.spec.rounds, [], None, deals=deals_before(parent, parent.spec.rounds)
        )
        experiment = freeze(lineage, episodes_of(preset), dict(preset.versions), origin)
        check_supply(experiment, preset, lineage.spec)
        return experiment, preset

    return frozen


def drawn(experiment, preset, part, checkpoints, numbers):
    return [
        setup_of(experiment, preset, EpisodeKey(at, part, n)).opening[0]
        for at in checkpoints
        for n in numbers
    ]


def test_no_descendant_is_scored_on_what_an_ancestor_learned_from_whatever_their_seeds(frozen):
    parent, learned = None, []
    for seed in (1, 2, 1):
        lineage = frozen(440, parent, {"id": 100}, rounds=3, seed=seed, reflection={"gate": {"games": 5}})
        gate = drawn(*lineage, "gate", range(3), range(30))
        assert gate[::2] == gate[1::2]
        learned += drawn(*lineage, "train", range(3), range(5)) + gate[::2]
        scored = drawn(*lineage, "train", [3], range(5)) + drawn(*lineage, "id", [0], range(100))
        assert len({*learned, *scored}) == len(learned) + 105
        assert drawn(*lineage, "id", [3], range(100)) == scored[5:]
        parent = lineage[0]
    assert drawn(*frozen(260, seed=1), "train", [0], range(5)) != drawn(
        *frozen(260, seed=2), "train", [0], range(5)
    )


def test_lean_keeps_id_only_where_training_problems_would_run_out(frozen):
    experiment, preset = frozen(40, design="lean", rounds=1)
    last = len(preset.deck.names["train"]) // 5 - 1
    assert (experiment.main_split, most_rounds(experiment, preset)) == ("train", last)
    assert frozen(40, design="lean", rounds=last)[0].main_split == "train"
    small = frozen(40, design="lean", rounds=last + 1)
    assert small[0].main_split == "id"
    assert set(drawn(*small, "train", range(last + 2), range(5))) == set(preset.deck.names["train"])


def test_a_lineage_that_would_be_scored_on_used_problems_is_refused(frozen):
    with pytest.raises(BadInput, match=r"last for \d rounds, not 20"):
        frozen(40, games={"id": 0}, rounds=20)
    with pytest.raises(BadInput, match=r"id\.games: 40 is more than"):
        frozen(40, games={"id": 40})
    with pytest.raises(BadInput, match="may all be used up"):
        frozen(400, frozen(40, rounds=1)[0], design="lean", rounds=1)
