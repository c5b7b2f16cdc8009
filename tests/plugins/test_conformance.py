from itertools import count

import pytest

from plasticity.games.conformance import Nonconforming, check
from plasticity.sandbox.interface import BoardCode
from tests.plugins.examples import COUNTING, SAMPLE, Counting, PartialCredit, preset_of


@pytest.mark.parametrize("preset", ["chess-easy", "go", "hex", COUNTING], ids=["chess", "go", "hex", "least"])
def test_sound_environments_pass(preset):
    check(preset)


@pytest.mark.parametrize("game", ["connect_four", "dots_and_boxes", "einstein_wurfelt_nicht"])
def test_openspiel_passes_with_extra_turns_and_dice(game, installed):
    check("example.openspiel", {"game": game})


@pytest.mark.parametrize("checker", ["number", "text"])
def test_problems_pass(checker, installed):
    check("example.problems", {"file": str(SAMPLE), "checker": checker}, attempts=["7723", "1/9"])


class LeaksLevel(Counting):
    def state(self):
        return super().state() | {"patience": "high" if self.moves and self.setup.level > 3 else "low"}


class LeaksSplit(Counting):
    def state(self):
        return super().state() | {"practice": self.setup.split == "train"}


class NamesSplit(Counting):
    def __init__(self, setup):
        self.setup, self.moves = setup, [f"from-{setup.split}"]

    def state(self):
        return {"kind": self.setup.split}


class Unrepeatable(Counting):
    games = count()

    def __init__(self, setup):
        super().__init__(setup)
        self.number = next(self.games)

    def state(self):
        return {"luck": self.number}


class Crashes(Counting):
    def parse(self, text):
        return super().parse(str(int(text)))


class PlaysWhileParsing(Counting):
    def parse(self, text):
        self.moves.append(move := super().parse(text))
        return move


class NotJson(Counting):
    def state(self):
        return {"said": set(self.moves)}


class MisplacedFeedback(Counting):
    async def feedback(self):
        return [{"ply": 2, "move": self.moves[1]}]


@pytest.mark.parametrize(
    ("task", "fault"),
    [
        (LeaksLevel, "the level shows in `state` after 1 moves"),
        (LeaksSplit, "the split shows in `state`"),
        (NamesSplit, "the state names the split"),
        (Unrepeatable, "a replay differs in `state`"),
        (Crashes, r"parse\(''\) raised ValueError"),
        (PartialCredit, "the score 0.7 is not 0, 0.5 or 1"),
        (PlaysWhileParsing, "parse"),
        (NotJson, "the state is not JSON"),
        (MisplacedFeedback, "its index as `ply`"),
    ],
)
def test_a_planted_fault_is_found(task, fault):
    with pytest.raises(Nonconforming, match=f"train game 0, as player: .*{fault}"):
        check(preset_of(task))


def test_a_board_that_needs_a_library_is_found():
    board = BoardCode("game_api", "submit_action", {"rules": "import numpy"})
    with pytest.raises(Nonconforming, match=r"(?s)standard library alone.*numpy"):
        check(preset_of(Counting, board_code=lambda _: board))
