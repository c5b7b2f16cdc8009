"""The training games that an inventory has learned from. A lineage that starts from it plays others."""

from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from plasticity.files import File, Files
from plasticity.games.catalog import presets
from plasticity.protocol.deals import deals_before, task_seed
from plasticity.protocol.setups import age
from plasticity.store.layout import Head
from plasticity.store.records import Deal
from plasticity.store.summary import Tally

HISTORY_FILE = ".plasticity-history.json"
"""In an exported folder. It is no part of the inventory."""


class History(Struct, frozen=True):
    """As in `Origin`."""

    rounds: Annotated[int, Meta(ge=0)] = 0
    sequences: list[str] = []
    deals: list[Deal] = []
    tasks: list[str] = []
    task_seed: int | None = None


def history_of(head: Head, checkpoint: int) -> History:
    experiment = head.experiment
    sequences = set(experiment.origin.sequences if experiment.origin else ())
    tasks = set(experiment.origin.tasks if experiment.origin else ())
    for each in head.checkpoints[:checkpoint]:
        tasks.update(each.splits.get("train", Tally()).tasks)
        sequences.update(each.splits.get("train", Tally()).sequences)
    return History(
        age(experiment, checkpoint),
        sorted(sequences),
        deals_before(experiment, checkpoint),
        sorted(tasks),
        task_seed(experiment) if tasks else None,
    )


def history_files(head: Head, checkpoint: int | None) -> Files:
    """None where every checkpoint plays the same training games anyway."""
    history = history_of(head, head.checkpoints[-1].index if checkpoint is None else checkpoint)
    built_in = presets().get(head.experiment.preset)
    matters = history.deals or (history.rounds and (not built_in or built_in.fresh_training_seeds))
    return {HISTORY_FILE: File(msgspec.json.encode(history) + b"\n")} if matters else {}


def read_history(file: File) -> History:
    try:
        return msgspec.json.decode(file.data, type=History)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{HISTORY_FILE} is damaged: {error}. Export the inventory again") from None
