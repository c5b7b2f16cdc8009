import pytest

from plasticity.errors import BadInput
from plasticity.games.catalog import find_preset
from plasticity.games.interface import GameSetup

pytestmark = pytest.mark.usefixtures("installed")


def new_game(name, level, seed, side="player-0"):
    environment = find_preset("example.openspiel", {"game": name}).environment()
    return environment.new_game(GameSetup("id", 0, level, side, seed))


async def played_out(game, moves=()):
    for move in moves:
        await game.play(move)
    while not game.outcome():
        await game.play(game.legal_moves()[0] if game.actor_to_move() else await game.opponent_move())
    return game


@pytest.mark.parametrize(
    ("game", "why"),
    [
        ("kuhn_poker", "hides information"),
        ("matrix_rps", "is not played in turns"),
        ("2048", "is not for two players"),
        ("pig(players=3)", "is not for two players"),
        ("conect_four", "is no game"),
        ("hex(size=5)", "cannot be loaded: .*size"),
        ("efg_game(filename=game.efg)", "would be read from a file"),
    ],
)
def test_an_unsuitable_game_is_refused_by_name(game, why):
    with pytest.raises(BadInput, match=why) as refusal:
        find_preset("example.openspiel", {"game": game})
    assert str(refusal.value).startswith(f"spec.environment.options.game: {game} ")


@pytest.mark.parametrize("name", ["othello", "einstein_wurfelt_nicht"])
async def test_a_resumed_game_goes_on_as_it_would_have(name):
    whole = (await played_out(new_game(name, 10, seed=1))).moves
    assert (await played_out(new_game(name, 10, seed=1), whole[:7])).moves == whole
    assert (await played_out(new_game(name, 10, seed=2))).moves != whole


@pytest.mark.parametrize("side", ["player-0", "player-1"])
async def test_more_simulations_are_stronger_and_the_score_is_the_actors(side):
    async def points(level):
        games = [await played_out(new_game("tic_tac_toe", level, seed, side)) for seed in range(10)]
        return sum(game.outcome().score for game in games)

    assert await points(2) > await points(1000) == 0
