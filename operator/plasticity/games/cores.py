"""Sizes the pools that opponents run in."""

import os


def usable_cores(at_most: int) -> int:
    """The cap bounds memory: a pod sees every core of its node, whatever its own limits are."""
    return min(len(os.sched_getaffinity(0)), at_most)
