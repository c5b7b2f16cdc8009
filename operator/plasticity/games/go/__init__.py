"""5x5 Go against GNU Go."""

from msgspec.structs import replace

from plasticity.games.interface import USUAL_LIMITS, Environment, Preset, SplitPlan
from plasticity.games.opening_bank import OpeningBank

_LEVELS = (5, 6, 7, 8, 9)


def _environment() -> Environment:
    from plasticity.games.go.environment import GoEnvironment

    return GoEnvironment()


PRESETS = {
    "go": Preset(
        environment=_environment,
        splits={"train": SplitPlan(20, _LEVELS), "id": SplitPlan(20, _LEVELS), "ood": SplitPlan(12, (10,))},
        levels=range(11),
        sides=("black", "white"),
        limits=replace(USUAL_LIMITS, recovery_call=True),
        deck=OpeningBank(
            __name__,
            default="fresh",
            rulings={
                "fresh": "Go games start after 4 or 5 stones, not from the empty board. KataGo judges that "
                "the actor can win each opening, which is no proof. No training opening recurs.",
                "paper": "Go games start from the empty board. GNU Go's seeds give little variety, so most "
                "held-out games can repeat a training game, and white can hardly win.",
            },
        ),
        rulings=(
            "The paper does not name its Go scorer. Here GNU Go, at level 10 with a fixed seed, names the "
            "dead stones after two passes or at the action cap, and the referee counts area without them.",
            "GNU Go never resigns, and starts afresh for every move, so one seed and one list of moves "
            "give one reply.",
            "Go feedback counts area with every stone taken as alive. A pass while behind by that count is "
            "avoidable if a stone could have been played.",
        ),
    )
}
