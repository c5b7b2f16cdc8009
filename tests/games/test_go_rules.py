import random
from collections import Counter

import pytest

from plasticity.games.go.feedback import review
from plasticity.games.go.gnugo import GnuGo
from plasticity.games.go.rules import PASS, PLAYERS, POINTS, Position
from plasticity.games.interface import GameSetup, IllegalMove
from tests.games.playing import load_board

KO = ["B3", "C3", "C4", "D4", "C2", "D2", "A1", "E3", "D3"]


def refusal(position, move):
    with pytest.raises(ValueError) as refused:
        position.parse(move)
    return str(refused.value)


async def test_legal_moves_and_stones_match_gnu_gos_in_10_000_positions():
    chance, position = random.Random(0), Position()
    commands, expected, refusals = [], [], Counter()
    for _ in range(10_000):
        if position.ending():
            position = Position()
            commands.append("clear_board")
            expected.append(set())
        legal, mover, marks = position.legal_moves(), PLAYERS[position.mover], position.state()["board"]
        move = chance.choice(legal)
        commands += [f"all_legal {mover}", "list_stones black", "list_stones white", f"play {mover} {move}"]
        black, white = (
            {name for name, mark in zip(POINTS, "".join(marks), strict=True) if mark == own} for own in "XO"
        )
        expected += [set(legal) - {PASS}, black, white, set()]
        refusals.update(
            refusal(position, name).split()[-1] for name in set(POINTS) - {*legal, *black, *white}
        )
        position.play(move)
    assert [set(answer.split()) for answer in await GnuGo(1).ask(commands)] == expected
    assert refusals["suicide."] > 1000
    assert refusals["(superko)."] > 50


def test_a_ko_can_be_retaken_only_once_the_board_has_changed():
    assert "superko" in refusal(Position(KO), "C3")
    assert Position([*KO, "E5", "A5", "C3"]).state()["board"][2] == ".XO.O"


def test_superko_forbids_a_repeat_that_is_no_simple_ko():
    # Black gives two stones and white takes them. Taking one back would restore the board.
    position = Position(["B1", "A2", "C2", "B2", "D1", "E5", "A1", "C1"])
    assert position.state()["board"][-1] == "..OX."
    assert "superko" in refusal(position, "B1")


@pytest.mark.parametrize("text", ["F1", "A6", "", "resign", "C3", "A1", "C3\nquit", "x" * 10_000])
async def test_the_referee_refuses_briefly(go_environment, text):
    game = go_environment.new_game(GameSetup("id", 0, 5, "black", 0))
    for move in ["C3", "A2", "C4", "B1"]:
        await game.play(move)
    with pytest.raises(IllegalMove) as refused:
        game.parse(text)
    assert len(str(refused.value)) < 120
    assert [game.parse(" d4 "), game.parse("PASS")] == ["D4", "pass"]


def test_the_analysis_board_undoes_captures_and_endings_but_no_real_move(go_environment):
    board = load_board(go_environment.board_code())
    api = board.functions()
    board.reset(KO[:-1])
    real = api["get_state"]()
    for action in ("D3", "pass", "pass"):
        api["apply_action"](action)
    assert (api["get_legal_actions"](), api["get_state"]()["ending"]) == ([], "two passes")
    for _ in range(3):
        api["undo_action"]()
    assert (api["get_state"](), api["current_player"]()) == (real, "black")
    assert "D3" in api["get_legal_actions"]()
    with pytest.raises(ValueError, match="no analysis action"):
        api["undo_action"]()


def test_feedback_describes_a_capture_and_judges_nothing():
    assert review(KO, 0)[-1] == {
        "ply": 8,
        "move": "D3",
        "captured": ["C3"],
        "liberties": 1,
        "self_atari": True,
        "avoidable_pass_while_behind": False,
        "area_margin_before": -10.5,
        "area_margin_after": -6.5,
        "area_margin_change": 4,
    }


def test_feedback_marks_a_pass_only_while_behind():
    moves = ["C3", "pass", "B2", "A1", "A2", "pass", "pass"]
    passes = [(row["ply"], row["avoidable_pass_while_behind"]) for row in review(moves, 1)]
    assert passes == [(1, True), (3, False), (5, False)]
    assert review(moves, 0)[-1]["avoidable_pass_while_behind"]
    assert [row["liberties"] for row in review(moves, 0)] == [4, 4, 4, None]
