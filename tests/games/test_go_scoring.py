from itertools import chain, zip_longest

import pytest

from plasticity.games.go.rules import PASS, POINTS, Position, margin
from plasticity.games.interface import GameSetup, OpponentFailed


def stones(diagram, own):
    return [name for name, mark in zip(POINTS, "".join(diagram.split()), strict=True) if mark == own]


def interleaved(black, white):
    return list(chain.from_iterable(zip_longest(black, white, fillvalue=PASS)))


def passed_out(diagram):
    moves = [*interleaved(stones(diagram, "X"), stones(diagram, "O")), PASS]
    return moves if Position(moves).ending() else [*moves, PASS]


async def replayed(environment, moves, side="black", level=5, seed=0):
    game = environment.new_game(GameSetup("id", 0, level, side, seed))
    for move in moves:
        assert game.outcome() is None
        await game.play(game.parse(move))
    return game


FINISHED = {
    "no dead stones": ("..XO. ..XO. ..XOO ..XO. ..XO.", [], 15, 10, "white"),
    "dead stones on both sides": ("O.XO. ..XOX XXXOO ..XO. ..XO.", ["A5", "E4"], 15, 10, "white"),
    "dead stones that decide it": ("O.X.O .XXX. ..X.. .XXX. O.X..", ["A5", "E5", "A1"], 25, 0, "black"),
    "a group with one eye": (
        ".X.XO XXXXO .XXOO XXXO. .XXOO",
        ["E5", "E4", "D3", "E3", "D2", "D1", "E1"],
        25,
        0,
        "black",
    ),
    "seki without eyes": ("XX.OO XXXOO XXXOO XXOOO XX.OO", [], 12, 11, "white"),
    "seki with an eye each": (".XXOO XXXOO XX.OO XXXOO XXXO.", [], 14, 10, "white"),
    "seki inside a group": (".OOO. XXXXX XXXXX XXXXX XXXXX", [], 20, 3, "black"),
}


@pytest.mark.parametrize("case", FINISHED)
async def test_a_finished_game_is_counted_without_its_dead_stones(go_environment, case):
    diagram, dead, black, white, winner = FINISHED[case]
    game = await replayed(go_environment, passed_out(diagram))
    assert game.state()["board"] == diagram.split()
    outcome = game.outcome()
    assert outcome.details == {
        "winner": winner,
        "dead_stones": dead,
        "black_area": black,
        "white_area": white,
    }
    assert (outcome.score, outcome.ending, game.legal_moves()) == (winner == "black", "two passes", [])


@pytest.mark.parametrize(("side", "level", "score"), [("black", 0, 1), ("white", 10, 0)])
async def test_the_cap_adjudicates_the_position_as_it_stands(go_environment, side, level, score):
    diagram = "O.X.O .XXX. O.X.O .XXX. O.X.O"
    *most, corner = POINTS
    moves = [*interleaved(most, [])[:-1], corner]  # black fills the board and loses it
    moves += interleaved([], stones(diagram, "O")[:-1]) + interleaved(stones(diagram, "X"), [])[:-1]
    game = await replayed(go_environment, moves, side, level, seed=level)
    assert (len(moves), game.state()["board"], game.legal_moves()) == (75, diagram.split(), [])
    assert margin(Position(moves).stones, 0) < 0
    assert (game.outcome().score, game.outcome().ending) == (score, "action cap")
    assert game.outcome().details["dead_stones"] == stones(diagram, "O")


@pytest.mark.parametrize("opening", [[], ["A1"], ["C2"]])
async def test_white_cannot_win_on_komi_by_passing_early(go_environment, opening):
    game, planned = await replayed(go_environment, [], "white"), iter(opening)
    while not game.outcome():
        await game.play(next(planned, PASS) if game.actor_to_move() else await game.opponent_move())
    assert (game.outcome().score, game.outcome().details["black_area"]) == (0, 25)


async def test_a_failed_scorer_leaves_the_game_open(go_environment, monkeypatch):
    game = await replayed(go_environment, ["C3", PASS])
    with monkeypatch.context() as patched, pytest.raises(OpponentFailed):
        patched.setenv("PLASTICITY_GNUGO", "/bin/false")
        await game.play(PASS)
    assert (game.outcome(), game.moves) == (None, ["C3", PASS])
    await game.play(PASS)
    assert game.outcome().score == 1
