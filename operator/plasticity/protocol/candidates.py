"""The checks on a candidate that need no sandbox, whichever method proposed it."""

from plasticity.files import Files
from plasticity.inventory.contents import without_caches
from plasticity.inventory.validation import check_candidate, with_tracking
from plasticity.learning.interface import Rejected
from plasticity.protocol.context import Context
from plasticity.protocol.evidence import episodes_shown
from plasticity.store.records import EpisodeKey, Experiment

ERROR_CHARACTERS = 4000


def citable_games(experiment: Experiment, key: EpisodeKey) -> list[str]:
    training, _ = episodes_shown(experiment, key)
    checkpoints = range(key.checkpoint + 1)
    return [EpisodeKey(earlier, "train", game.number).id for earlier in checkpoints for game in training]


def checked(context: Context, key: EpisodeKey, proposed: Files, parent: Files) -> Files:
    """As it would be stored. Raises `Rejected`."""
    candidate, tracks = without_caches(proposed), context.method.tracks
    candidate = candidate if tracks else with_tracking(candidate, parent)
    game_ids = citable_games(context.experiment, key)
    if candidate != parent and (errors := check_candidate(candidate, parent, game_ids, whole=tracks)):
        raise Rejected("The inventory failed validation:\n" + "\n".join(errors)[:ERROR_CHARACTERS])
    return candidate
