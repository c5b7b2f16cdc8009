"""Finding one checkpoint's records among many."""

from random import Random
from types import SimpleNamespace

import pytest

from plasticity.store.follower import Follower
from plasticity.store.records import EpisodeKey
from plasticity.store.summary import CheckpointSummary, Tally


def follower_of(keys, sizes):
    """Also the batches that it reads. Whatever the sizes leave over is recent."""
    records, batches, read = [SimpleNamespace(key=key, transcript=[key]) for key in keys], [], []
    for size in sizes:
        batches.append(records[:size])
        del records[:size]
    checkpoints = [CheckpointSummary(at, "") for at in range(max(key.checkpoint for key in keys) + 1)]
    for key in keys:
        if key.part == "reflection":
            checkpoints[key.checkpoint].attempts += 1
        elif key.part != "gate":
            checkpoints[key.checkpoint].splits.setdefault(key.part, Tally()).games += 1
    head = SimpleNamespace(checkpoints=checkpoints, batches=range(len(batches)))
    lineage = SimpleNamespace(
        head=head, recent=lambda: records, batch=lambda at: read.append(at) or batches[at]
    )
    lineage.events = lambda _, transcript: transcript
    return Follower(lineage), read


@pytest.mark.parametrize("seed", range(20))
def test_late_games_uncounted_games_and_uneven_batches_lose_none(seed):
    random, keys = Random(seed), []
    for checkpoint in range(6):
        counts = {"train": random.randint(1, 30), "reflection": 1, "gate": random.choice([0, 40])}
        keys += [EpisodeKey(checkpoint, part, at) for part, count in counts.items() for at in range(count)]
    for checkpoint in random.sample(range(6), 3):
        begun = keys.index(EpisodeKey(checkpoint, "train", 0))
        keys.insert(random.randint(begun, len(keys)), EpisodeKey(checkpoint, "id", 0))
    follower, _ = follower_of(keys, [random.randint(1, 8) for _ in range(len(keys) // 5)])
    for checkpoint in range(-1, 8):
        found = [record.key for record in follower.records_at(checkpoint)]
        assert found == [key for key in keys if key.checkpoint == checkpoint]
    for key in random.sample(keys, 10):
        assert follower.events_of(key.id) == [key]
    assert follower.events_of(EpisodeKey(3, "ood", 999).id) is None


def test_one_checkpoint_of_a_hundred_takes_a_few_batches_once():
    keys = [EpisodeKey(checkpoint, "train", at) for checkpoint in range(100) for at in range(40)]
    follower, read = follower_of(keys, [32] * 124)
    assert len(follower.records_at(57)) == len(follower.records_at(57)) == 40
    assert len(read) <= 4


def test_one_game_of_a_thousand_at_a_checkpoint_takes_a_few_batches():
    keys = [EpisodeKey(at, part, game) for at in range(3) for part in ("train", "id") for game in range(500)]
    follower, read = follower_of(keys, [32] * 93)
    assert follower.events_of("checkpoint_001_id_321") == [EpisodeKey(1, "id", 321)]
    assert len(read) <= 3
