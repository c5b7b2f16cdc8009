"""Which game each index of a split is. Nothing here depends on the lineage's name or model."""

import hashlib

from msgspec.structs import replace

from plasticity.api.splits import SPLITS, Split
from plasticity.games.deck import Card
from plasticity.games.interface import GameSetup, Preset
from plasticity.protocol.deals import card, deck_of
from plasticity.store.records import EpisodeKey, Experiment


def game_seed(lineage_seed: int, split: Split, index: int, checkpoint: int | str | None) -> int:
    """Below 2**31. Its remainder by three tells the split, so the splits' seeds never meet."""
    digest = hashlib.sha256(f"{lineage_seed}/{split}/{index}/{checkpoint}".encode()).digest()
    return int.from_bytes(digest[:8]) % (2**31 // len(SPLITS)) * len(SPLITS) + SPLITS.index(split)


def age(experiment: Experiment, checkpoint: int) -> int:
    """A fork counts on from its parent, or its fresh games would be those that its inventory learned from."""
    return checkpoint + (experiment.origin.rounds if experiment.origin else 0)


def game_setup(
    experiment: Experiment, preset: Preset, checkpoint: int, split: Split, index: int, trial: int = 0
) -> GameSetup:
    levels, sides = experiment.splits[split].levels, preset.sides
    deck = deck_of(experiment, preset)
    fresh = split == "train" and (preset.fresh_training_seeds or deck)
    return GameSetup(
        split,
        index,
        levels[index // len(sides) % len(levels)],
        sides[index % len(sides)],
        game_seed(experiment.seed, split, index, age(experiment, checkpoint) if fresh else None),
        *(card(experiment, deck, checkpoint, split, index, trial) if deck else Card()),
    )


def setup_of(experiment: Experiment, preset: Preset, key: EpisodeKey) -> GameSetup:
    """The two games of a pair at the gate are alike, and take their index from past the training games."""
    assert key.part not in ("reflection", "trial")
    if key.part != "gate":
        return game_setup(experiment, preset, key.checkpoint, key.part, key.number)
    pair = key.number // 2
    trial, number = divmod(pair, experiment.gate_games)
    index = experiment.splits["train"].games + number
    seed = game_seed(experiment.seed, "train", pair, f"gate {age(experiment, key.checkpoint)}")
    return replace(game_setup(experiment, preset, key.checkpoint, "train", index, trial), seed=seed)
