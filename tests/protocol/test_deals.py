import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.api.lineage import Lineage
from plasticity.episodes.catalog import episodes_of
from plasticity.errors import BadInput
from plasticity.games.catalog import presets
from plasticity.protocol.deals import check_supply, deals_before, most_rounds
from plasticity.protocol.experiment import freeze
from plasticity.protocol.history import HISTORY_FILE
from plasticity.protocol.setups import setup_of
from plasticity.store.locations import open_store
from plasticity.store.reader import StoredLineage
from plasticity.store.records import EpisodeKey, Origin

HEX = presets()["hex"]
EPISODES = {name: episodes_of(presets()[name]) for name in ("hex", "go", "chess-hard")}


def frozen(preset="hex", origin=None, environment=None, **spec):
    spec |= {"model": {"provider": "baseline", "name": "random"}}
    spec |= {
        "environment": {"preset": preset} | ({"openings": "fresh"} if environment is None else environment)
    }
    identity = {"apiVersion": "plasticity.dev/v1alpha1", "kind": "Lineage", "metadata": {"name": "a"}}
    return freeze(Lineage.model_validate(identity | {"spec": spec}), EPISODES[preset], {}, origin)


def dealt(experiment, checkpoints, part, numbers):
    keys = (EpisodeKey(checkpoint, part, number) for checkpoint in checkpoints for number in numbers)
    setups = [setup_of(experiment, HEX, key) for key in keys]
    assert all(len(setup.opening) % 2 == HEX.sides.index(setup.side) for setup in setups)
    return [setup.opening for setup in setups]


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.integers(1, 7), st.integers(5, 8), st.integers(1, 3)), max_size=4
    )
)
def test_no_training_opening_recurs_in_a_chain_of_forks_with_gates(generations):
    origin, trained, held_out = None, [], {"id": set(), "ood": set()}
    for seed, games, gate, rounds in generations:
        environment = {"openings": "fresh", "train": {"games": games}}
        lineage = frozen("hex", origin, environment, seed=seed, reflection={"gate": {"games": gate}})
        trained += dealt(lineage, range(rounds), "train", range(games))
        parents, candidates = (dealt(lineage, range(rounds), "gate", range(n, 6 * gate, 2)) for n in (0, 1))
        assert parents == candidates
        trained += parents
        for split, seen in held_out.items():
            seen.update(dealt(lineage, [0], split, range(40)))
        origin = Origin("", "a", rounds, [], None, deals=deals_before(lineage, rounds))
    everything = [*trained, *held_out["id"], *held_out["ood"]]
    assert len(set(everything)) == len(everything)


def test_the_seed_chooses_the_openings_and_held_out_ones_stay():
    first, second = (frozen(seed=seed) for seed in (1, 2))
    for split in ("train", "id"):
        assert dealt(first, [0], split, range(8)) != dealt(second, [0], split, range(8))
    assert dealt(first, [0], "id", range(8)) == dealt(first, [9], "id", range(8))


def test_a_fork_with_the_same_seed_plays_its_parents_next_games():
    parent = frozen()
    fork = frozen(origin=Origin("", "a", 3, [], None, rounds=3, deals=deals_before(parent, 3)))
    assert setup_of(fork, HEX, EpisodeKey(1, "train", 5)) == setup_of(parent, HEX, EpisodeKey(4, "train", 5))


@pytest.mark.parametrize(
    ("preset", "design", "openings"),
    [
        ("go", "paper", "fresh"),
        ("hex", "paper", "paper"),
        ("hex", "lean", "fresh"),
        ("chess-hard", "lean", None),
    ],
)
def test_the_default_is_frozen(preset, design, openings):
    assert frozen(preset, environment={}, design=design).spec.environment.openings == openings


def test_a_game_without_a_bank_refuses_the_field():
    with pytest.raises(BadInput, match=r"spec\.environment\.openings: chess-hard"):
        frozen("chess-hard")


def test_the_last_round_that_is_allowed_has_openings():
    rounds = most_rounds(frozen(), HEX)
    assert rounds == 79
    lineage = frozen(rounds=rounds)
    check_supply(lineage, HEX, lineage.spec)
    assert len(set(dealt(lineage, [0, rounds], "train", range(40)))) == 80


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"rounds": 80}, "spec.rounds: the unused training games of hex last for 79 rounds"),
        ({"rounds": 50, "reflection": {"gate": {}}}, "spec.rounds"),
        ({"moreGames": [{"checkpoints": [0], "games": 801}]}, "spec.environment.id.games: 801"),
        ({"environment": {"preset": "hex", "ood": {"games": 201}}}, "spec.environment.ood.games: 201"),
    ],
)
def test_a_lineage_that_would_run_out_is_refused_before_any_call(lab, spec, words):
    server = lab.serve(lambda _: None)
    assert words in lab.run(2, **{"environment": {"preset": "hex", "openings": "fresh"}} | spec)
    assert not server.requests


def training_openings(lab, name):
    records = StoredLineage.open(open_store(lab.store), name).records()
    return {
        each.result.setup.opening for each in records if each.key.part == "train" and not each.key.checkpoint
    }


def test_a_fork_and_an_exported_folder_remember_what_the_inventory_has_seen(lab, tmp_path):
    lab.games(train=2)
    lab.spec["environment"]["openings"] = "fresh"
    lab.run(rounds=1)
    lab.command("inventory", "export", "trial", tmp_path / "edited")
    starts = {"fork": {"lineage": "trial", "checkpoint": 1}, "folder": {"folder": str(tmp_path / "edited")}}
    lab.start_study(
        [lab.manifest(name, rounds=0, startFrom=start) for name, start in starts.items()]
    ).ends_with(0)
    parent, fork, folder = (training_openings(lab, name) for name in ("trial", *starts))
    assert len(parent | fork) == 4
    assert folder == fork
    (tmp_path / "edited" / HISTORY_FILE).write_text(json.dumps({"rounds": "many"}))
    damaged = lab.manifest("damaged", startFrom=starts["folder"])
    assert f"{HISTORY_FILE} is damaged" in lab.start_study([damaged]).ends_with(2)


def test_a_lineage_keeps_its_openings_when_the_manifest_stops_naming_them(lab):
    lab.spec["environment"]["openings"] = "fresh"
    lab.run()
    lab.spec["environment"]["openings"] = "paper"
    assert "spec.environment.openings is 'paper'" in lab.run(2)
    del lab.spec["environment"]["openings"]
    lab.run(rounds=1)
    assert len({game["seed"] for game in lab.read("games")}) == 2


def test_the_deal_never_changes_since_stored_lineages_are_audited_against_it():
    fork = frozen(seed=2, origin=Origin("", "a", 1, [], None, deals=deals_before(frozen(seed=1), 1)))
    assert dealt(fork, [1], "train", [3]) == [
        ("e6", "f3", "d3", "d4", "f5", "e1", "e3", "c2", "b4", "c5", "e2")
    ]
