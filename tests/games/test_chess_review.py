import pytest

from plasticity.errors import BadInput
from plasticity.games.interface import GameSetup

SETUP = GameSetup("id", 1, 1, "black", 0)
MOVES = ["e4", "e5", "Bc4", "Nc6", "Qh5", "Nf6", "Qxf7#"]


@pytest.fixture
async def reviewer(chess_environment):
    reviewer = chess_environment.reviewer()
    yield reviewer
    await reviewer.close()


async def stored_feedback(environment):
    game = environment.new_game(SETUP)
    for move in MOVES:
        await game.play(move)
    return await game.feedback()


async def test_a_held_out_game_gets_the_labels_that_training_would_give(reviewer, chess_environment):
    assert (await reviewer.prepare())["stockfish"].startswith("Stockfish")
    reviews = await reviewer.review(SETUP, MOVES, None)
    assert [(review.ply, review.move, review.disposition, review.severity) for review in reviews] == [
        (1, "e5", "not-a-failure", None),
        (3, "Nc6", "not-a-failure", None),
        (5, "Nf6", "stable", "blunder"),
    ]
    assert reviews[-1].best in set(reviews[-1].legal_moves) - {"Nf6"}
    assert (reviews[-1].evidence["perspective"], reviews[-1].evidence["played_mate_in"]) == ("black", -1)
    carried = await reviewer.review(SETUP, MOVES, await stored_feedback(chess_environment))
    assert [review.evidence | {"source": "replayed"} for review in carried] == [r.evidence for r in reviews]


async def test_recorded_labels_are_carried_with_no_second_opinion(reviewer, chess_environment, monkeypatch):
    labels = ["mistake", "blunder", "inaccuracy"]
    rows = await stored_feedback(chess_environment)
    monkeypatch.setenv("PLASTICITY_STOCKFISH", "/no/such/stockfish")
    recorded = [row | {"label": label} for row, label in zip(rows, labels, strict=True)]
    reviews = await reviewer.review(SETUP, MOVES, recorded)
    assert [review.severity for review in reviews] == ["mistake", "blunder", None]
    assert [review.evidence["label"] for review in reviews] == labels


@pytest.mark.parametrize("binary", ["/no/such/stockfish", "/bin/false"])
async def test_a_missing_or_crashing_engine_is_bad_input(reviewer, monkeypatch, binary):
    monkeypatch.setenv("PLASTICITY_STOCKFISH", binary)
    with pytest.raises(BadInput, match="PLASTICITY_STOCKFISH"):
        await reviewer.prepare()
