from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.kube.operator.turns import Turns


class Lineages:
    """Each always wants its whole parallelism, and asks only when woken or when its own pods change."""

    def __init__(self, limit):
        self.woken, self.holding, self.parallelism = [], {}, {}
        self.turns = Turns(limit, self.woken.append)

    def start(self, name, parallelism):
        self.holding[name], self.parallelism[name] = 0, parallelism
        self._ask(name)

    def end_one(self, name):
        self.holding[name] = max(0, self.holding[name] - 1)
        self._ask(name)

    def _ask(self, name):
        self.woken.append(name)
        while self.woken:
            name = self.woken.pop(0)
            held = self.holding[name]
            self.holding[name] += self.turns.take(name, held, max(0, self.parallelism[name] - held))


@settings(derandomize=True)
@given(st.integers(1, 12), st.lists(st.integers(1, 8), min_size=1, max_size=5), st.lists(st.integers(0, 4)))
def test_the_limit_is_never_passed_and_no_place_is_left_idle(limit, parallelisms, endings):
    lineages = Lineages(limit)
    for name, parallelism in enumerate(parallelisms):
        lineages.start(name, parallelism)
    for name in endings:
        lineages.end_one(name % len(parallelisms))
        assert sum(lineages.holding.values()) == min(limit, sum(parallelisms))


def test_latecomers_get_an_equal_share_as_games_end():
    lineages = Lineages(6)
    for name in "abc":
        lineages.start(name, 100)
    assert lineages.holding == {"a": 6, "b": 0, "c": 0}

    for _ in range(10):
        lineages.end_one("a")
    assert lineages.holding == {"a": 2, "b": 2, "c": 2}


def test_one_place_goes_round_in_order_and_past_one_that_has_left():
    lineages, served = Lineages(1), ""
    for name in "abcd":
        lineages.start(name, 1)
    lineages.turns.take("c", 0)
    for _ in range(6):
        served += (holder := max(lineages.holding, key=lineages.holding.get))
        lineages.end_one(holder)
    assert served == "abdabd"
