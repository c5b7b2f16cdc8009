"""6x6 Hex from fixed openings, against an alpha-beta search."""

from msgspec.structs import replace

from plasticity.games.interface import USUAL_LIMITS, Environment, Preset, SplitPlan
from plasticity.games.opening_bank import OpeningBank

_LEVELS = (10_000, 30_000, 100_000, 300_000, 1_000_000)
_MOST_NODES = 10_000_000


def _environment() -> Environment:
    from plasticity.games.hex.environment import HexEnvironment

    return HexEnvironment()


PRESETS = {
    "hex": Preset(
        environment=_environment,
        splits={
            "train": SplitPlan(40, _LEVELS),
            "id": SplitPlan(40, _LEVELS),
            "ood": SplitPlan(32, (_MOST_NODES,)),
        },
        levels=range(1, _MOST_NODES + 1),
        sides=("red", "blue"),
        limits=replace(USUAL_LIMITS, recovery_call=True),
        fresh_training_seeds=False,
        deck=OpeningBank(
            __name__,
            default="paper",
            rulings={
                "fresh": "Hex openings are drawn by the seed from a large bank, and no training opening "
                "recurs. The paper plays the same ones at every checkpoint.",
                "paper": "Each Hex split plays the same openings at every checkpoint, whatever the seed.",
            },
            most_paper_games=200,
        ),
        rulings=(
            "The Hex opponent is this project's own alpha-beta search, so a node budget need not give "
            "the strength that it gave in the paper.",
            "The paper gives only the range of Hex levels; the preset uses 10k, 30k, 100k, 300k and 1M "
            "nodes, and 10M for OOD.",
            "Hex openings are this project's own. The actor can win each by force, so 100 is possible, "
            "but not in four moves or fewer.",
        ),
    )
}
