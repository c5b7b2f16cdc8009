import pytest

from plasticity.games.catalog import find_preset
from plasticity.games.interface import GameSetup
from tests.games.playing import load_board, load_tool, play_baseline


async def hex_wins(environment, strength):
    setups = [GameSetup("id", index, 10_000, ("red", "blue")[index % 2], index) for index in range(20)]
    return sum([(await play_baseline(environment, setup, strength)).outcome().score for setup in setups])


async def test_the_hex_tool_gets_stronger(hex_environment):
    at_random, middling, strong = [await hex_wins(hex_environment, strength) for strength in (0, 2, 4)]
    assert at_random == 0 < middling < strong
    assert strong >= 15


async def test_a_hex_game_repeats_with_its_seed(hex_environment):
    games = [await play_baseline(hex_environment, GameSetup("id", 1, 100, "blue", s), 0) for s in (5, 5, 6)]
    assert games[0].moves == games[1].moves != games[2].moves


@pytest.mark.parametrize(("strength", "side"), [(0, "white"), (1, "black")])
async def test_the_chess_tool_finishes_a_game(chess_environment, strength, side):
    game = await play_baseline(chess_environment, GameSetup("id", 0, 20, side, 3), strength)
    assert game.outcome() is not None


def test_the_chess_tool_wins_a_queen(chess_environment):
    board = load_board(chess_environment.board_code())
    board.reset(["Nc3", "e6", "Nb5", "Qg5", "e4", "Qe5", "d3", "Qd5"])
    tool = load_tool(chess_environment.baseline_tool(3), board_api=board.functions())
    assert tool["choose_move"](1) == tool["choose_move"](1) in {"Nxc7+", "exd5"}


@pytest.mark.parametrize("preset", ["hex", "chess-easy", "go"])
def test_loading_a_tool_touches_no_game_and_strength_has_a_ceiling(preset):
    environment = find_preset(preset).environment()
    assert callable(load_tool(environment.baseline_tool(1))["play"])
    assert environment.baseline_tool(1) != environment.baseline_tool(20) == environment.baseline_tool(21)
