import random

import pyspiel
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.games.hex.feedback import review
from plasticity.games.hex.rules import CELLS, Position
from plasticity.games.interface import GameSetup, IllegalMove
from tests.games.playing import load_board

# Red has a1 to a5 and wins at a6 alone. Blue has no threat.
RED_THREATENS = ["a1", "f1", "a2", "f2", "a3", "f3", "a4", "f4", "a5"]


def test_random_games_match_open_spiel():
    chance = random.Random(0)
    reference = pyspiel.load_game("hex", {"board_size": 6})
    winners = set()
    for _ in range(300):
        position, state = Position(), reference.new_initial_state()
        while not state.is_terminal():
            actions = {state.action_to_string(action): action for action in state.legal_actions()}
            assert position.legal_moves() == list(actions)
            assert position.mover == state.current_player()
            wins = [move for move, action in actions.items() if state.child(action).is_terminal()]
            assert position.winning_moves(position.mover) == wins
            assert (position.distance(position.mover) == 1) == bool(wins)
            move = chance.choice(list(actions))
            position.play(move)
            state.apply_action(actions[move])
        assert position.legal_moves() == []
        assert state.returns()[position.winner] == 1
        winners.add(position.winner)
    assert winners == {0, 1}


@settings(derandomize=True, deadline=None)
@given(st.text() | st.sampled_from(list(CELLS)))
def test_any_text_is_a_legal_move_or_a_short_error(text):
    position = Position(RED_THREATENS)
    try:
        assert position.parse(text) in position.legal_moves()
    except ValueError as error:
        assert len(str(error)) < 100


def test_the_referee_refuses_an_occupied_cell(hex_environment):
    game = hex_environment.new_game(GameSetup("id", 0, 100, "red", 0))
    with pytest.raises(IllegalMove, match="occupied"):
        game.parse(game.moves[0])
    free = game.legal_moves()[0]
    assert game.parse(f" {free.upper()}\n") == free


def test_the_analysis_board_undoes_only_its_own_actions(hex_environment):
    board = load_board(hex_environment.board_code())
    api = board.functions()
    board.reset([*RED_THREATENS, "f5"])
    before = api["get_state"]()
    assert before["board"] == ["X....O"] * 5 + ["......"]
    api["apply_action"]("a6")
    assert (api["get_state"]()["winner"], api["get_legal_actions"]()) == ("red", [])
    with pytest.raises(ValueError, match="over"):
        api["apply_action"]("c3")
    api["undo_action"]()
    assert (api["get_state"](), api["current_player"]()) == (before, "red")
    with pytest.raises(ValueError, match="undo"):
        api["undo_action"]()


def test_feedback_finds_a_preventable_loss_and_a_missed_win():
    moves = [*RED_THREATENS, "b6", "d4"]
    [blue], [red] = review(moves, 1, 9), review(moves, 0, 9)
    assert (blue["ply"], blue["label"], blue["preventable_immediate_loss"]) == (9, "blunder", True)
    assert (blue["own_distance_before"], blue["own_distance_after"]) == (5, 4)
    assert (red["label"], red["missed_immediate_win"], red["winning_moves"]) == ("blunder", True, ["a6"])


def test_feedback_accepts_a_block_and_a_win():
    [block] = review([*RED_THREATENS, "a6"], 1, 9)
    assert (block["label"], block["opponent_distance_before"], block["opponent_distance_after"]) == (
        "ok",
        1,
        2,
    )
    [win] = review([*RED_THREATENS, "c3", "a6"], 0, 9)
    assert (win["label"], win["own_distance_after"], win["opponent_distance_after"]) == ("ok", 0, None)


def test_feedback_does_not_blame_a_move_against_two_threats():
    [row] = review([move.replace("a", "b") for move in RED_THREATENS] + ["d3"], 1, 9)
    assert (row["label"], row["opponent_threats"]) == ("ok", ["a6", "b6"])
