"""The pauses between tries, for what is done several times in every model call.

Anything rarer uses tenacity, whose set-up alone would be a fifteenth of a runner's work.
"""

import random
from collections.abc import Iterator


def pauses(first: float, longest: float) -> Iterator[float]:
    """Each is random, so that those who failed together do not come back together. Their bound doubles."""
    bound = first
    while True:
        yield random.uniform(0, bound)
        bound = min(2 * bound, longest)
