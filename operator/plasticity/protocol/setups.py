"""Which game each index of a split is. Nothing here depends on the lineage's name or model."""

import hashlib

from plasticity.api.splits import SPLITS, Split
from plasticity.games.interface import GameSetup, Preset
from plasticity.store.records import Experiment


def game_seed(lineage_seed: int, split: Split, index: int, checkpoint: int | None) -> int:
    """Below 2**31. Its remainder by three tells the split, so the splits' seeds never meet."""
    digest = hashlib.sha256(f"{lineage_seed}/{split}/{index}/{checkpoint}".encode()).digest()
    return int.from_bytes(digest[:8]) % (2**31 // len(SPLITS)) * len(SPLITS) + SPLITS.index(split)


def game_setup(
    experiment: Experiment, preset: Preset, checkpoint: int, split: Split, index: int
) -> GameSetup:
    levels, sides = experiment.splits[split].levels, preset.sides
    fresh = split == "train" and preset.fresh_training_seeds
    seed = game_seed(experiment.spec["seed"], split, index, checkpoint if fresh else None)
    return GameSetup(split, index, levels[index // len(sides) % len(levels)], sides[index % len(sides)], seed)
