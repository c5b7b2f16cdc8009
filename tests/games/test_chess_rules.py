import random

import chess
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.games.chess import rules
from plasticity.games.interface import GameSetup, IllegalMove, Outcome
from tests.games.playing import load_board

SHUFFLE = ["Nf3", "Nf6", "Ng1", "Ng8"]


async def game_after(environment, moves, side="white"):
    game = environment.new_game(GameSetup("train", 0, 0, side, 0))
    for move in moves:
        await game.play(game.parse(move))
    return game


async def test_moves_become_san(chess_environment):
    game = await game_after(
        chess_environment, ["e2e4", " e5\n", "g1f3", "Nb8c6", "Bc4", "d6", "e1g1", "h6", "Bf7"]
    )
    assert game.moves == ["e4", "e5", "Nf3", "Nc6", "Bc4", "d6", "O-O", "h6", "Bxf7+"]


@pytest.mark.parametrize("text", ["--", "0000", "Z0", "@@@@", "", "e5", "e2e4q", "Q@e4", "e4" * 100_000])
async def test_null_and_illegal_moves_are_refused_briefly(chess_environment, text):
    with pytest.raises(IllegalMove) as refusal:
        (await game_after(chess_environment, [])).parse(text)
    assert len(str(refusal.value)) < 200


@settings(derandomize=True, deadline=None)
@given(st.text() | st.from_regex(chess.SAN_REGEX))
def test_any_text_is_a_legal_move_or_an_error(text):
    board = chess.Board("r3k2r/1P6/8/3pP3/8/2N3N1/8/R3K2R w KQkq d6 0 1")
    try:
        assert rules.parse(board, text) in board.legal_moves
    except ValueError as error:
        assert board.fen() in str(error)


@pytest.mark.parametrize(
    "fen",
    [
        chess.STARTING_FEN,
        "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq - 0 1",
        "5k2/8/8/8/8/8/8/R3K2R w KQ - 0 1",  # castling checks
        "r3k2r/8/8/8/8/8/8/3K4 b kq - 0 1",
        "8/8/8/k2pP2R/8/8/8/4K3 w - d6 0 1",  # en passant clears two squares of a line
        "k7/8/8/3pP3/8/8/6B1/4K3 w - d6 0 1",
        "n1n5/PPPk4/8/8/8/8/4Kppp/5N1N b - - 0 1",  # promotions
        "6k1/8/8/8/Q6Q/8/8/K6Q w - - 0 1",  # told apart by file, by rank and by both
        "4r1k1/8/8/8/8/8/4N3/1N2K3 w - - 0 1",  # a pinned knight is no rival
        "4k3/8/8/1N6/B7/4K3/8/4R3 w - - 0 1",  # uncovered and double checks
    ],
)
def test_legal_moves_are_written_and_ordered_as_python_chess_does(fen):
    chance = random.Random(fen)
    for _ in range(8):
        board = chess.Board(fen)
        while not rules.ending(board) and len(board.move_stack) < 100:
            moves = list(board.legal_moves)
            assert rules.legal_moves(board) == list(map(board.san, moves)), board.fen()
            board.push(chance.choice(moves))


@pytest.mark.parametrize(("side", "score"), [("white", 0), ("black", 1)])
async def test_checkmate_is_scored_for_the_actor(chess_environment, side, score):
    game = await game_after(chess_environment, ["f3", "e5", "g4", "Qh4"], side)
    assert game.outcome() == Outcome(score, "checkmate")


async def test_a_repetition_must_happen_and_not_only_be_claimable(chess_environment):
    game = await game_after(chess_environment, (SHUFFLE * 2)[:-1])
    assert game.outcome() is None
    await game.play("Ng8")
    assert (game.outcome(), game.legal_moves()) == (Outcome(0.5, "threefold repetition"), [])
    with pytest.raises(IllegalMove, match="over"):
        game.parse("e4")


@pytest.mark.parametrize(
    ("fen", "ending"),
    [
        ("k7/8/8/8/8/8/8/K6R b - - 99 80", None),
        ("k7/8/8/8/8/8/8/K6R b - - 100 80", "fifty moves"),
        ("k6R/8/K7/8/8/8/8/8 b - - 100 80", "checkmate"),
        ("k7/2Q5/K7/8/8/8/8/8 b - - 0 80", "stalemate"),
        ("k7/8/8/8/8/8/8/K6N b - - 0 80", "insufficient material"),
    ],
)
def test_endings(fen, ending):
    assert rules.ending(chess.Board(fen)) == ending


async def test_the_analysis_board_follows_the_referee_to_the_move_limit(chess_environment):
    board = load_board(chess_environment.board_code())
    api = board.functions()
    outcomes = []
    for seed in range(6):
        chance = random.Random(seed)
        game = await game_after(chess_environment, [])
        board.reset([])
        while moves := api["get_legal_moves"]():
            assert (moves, game.outcome()) == (game.legal_moves(), None)
            move = chance.choice(moves)
            api["make_move"](move)
            await game.play(move)
            assert (api["get_fen"](), api["turn"]()) == (game.state()["fen"], game.state()["turn"])
        outcomes.append((game.outcome(), len(game.moves)))
    assert (Outcome(0, "move limit"), 300) in outcomes


def test_the_analysis_board_undoes_only_its_own_moves(chess_environment):
    board = load_board(chess_environment.board_code())
    api = board.functions()
    board.reset((SHUFFLE * 2)[:-1])
    before = api["get_fen"]()
    api["make_move"]("Ng8")
    assert api["get_legal_moves"]() == []
    api["undo_move"]()
    assert api["get_fen"]() == before
    with pytest.raises(ValueError, match="undo"):
        api["undo_move"]()


def test_the_analysis_board_takes_no_move_that_was_listed_in_another_line(chess_environment):
    board = load_board(chess_environment.board_code())
    api = board.functions()
    api["make_move"]("e4")
    api["make_move"]("e5")
    assert "Bc4" in api["get_legal_moves"]()
    api["undo_move"]()
    api["undo_move"]()
    api["make_move"]("d4")
    api["make_move"]("d5")
    with pytest.raises(ValueError, match="not a legal move"):
        api["make_move"]("Bc4")
    assert "Bf4" in api["get_legal_moves"]()
    board.reset(["e4", "e5"])
    for move in ("Bf4", ["Bc4"], None):
        with pytest.raises(ValueError, match="not a legal move"):
            api["make_move"](move)
