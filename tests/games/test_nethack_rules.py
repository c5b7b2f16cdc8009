import json
import sys

import pytest
from nle import nethack as nle
from nle.env.tasks import NetHackChallenge

from plasticity.errors import BadInput
from plasticity.games.catalog import find_preset
from plasticity.games.interface import IllegalMove, Outcome, SplitPlan
from plasticity.games.nethack.keys import CHALLENGE_KEYS, write_keys
from tests.games.nethack_playing import QUIT, nethack, type_in, wander, wandering


@pytest.mark.parametrize("seed", [3, 4])
async def test_a_game_is_the_one_that_nles_own_challenge_plays(seed):
    assert set(nle.ACTIONS) == CHALLENGE_KEYS
    theirs = NetHackChallenge(character="val-dwa-law-fem", fix_moon_phase=True)
    nle.Nethack.set_initial_seeds(theirs.nethack, seed, seed, False)
    theirs.reset()
    keys, best, actions, over = wandering(seed, 30_000), 0, 0, False
    async with nethack(seed) as ours:
        while not over:
            batch = keys[actions : actions + 50]
            for key in batch:
                seen, _, over, _, _ = theirs.step(nle.ACTIONS.index(key))
                best, actions = max(best, seen["blstats"][nle.NLE_BL_SCORE]), actions + 1
                if over:
                    break
            state = await type_in(ours, write_keys(batch))
            assert over or state["screen"] == [
                bytes(row).decode("latin-1").rstrip(" ") for row in seen["tty_chars"]
            ]
    theirs.close()
    outcome = ours.outcome()
    assert (outcome.ending, outcome.score, outcome.details["actions"]) == ("death", best, actions)
    assert best > 0 and outcome.details["turns"] > 100 and outcome.details["death"]
    assert "".join(ours.moves) == write_keys(keys[:actions])
    feedback = await ours.feedback()
    assert 1 < len(feedback) < 30
    assert all(row["move"] == ours.moves[row["ply"]] for row in feedback)
    assert (feedback[-1]["event"], feedback[-1]["message"]) == ("death", outcome.details["death"])
    assert state["messages"] and any("@" in line for line in state["screen"])


async def test_the_hero_is_a_lawful_dwarven_valkyrie_where_the_status_says():
    async with nethack() as game:
        state = game.state()
    assert "You are a lawful dwarven Valkyrie." in state["messages"][0]
    assert state["screen"][state["status"]["y"]][state["status"]["x"]] == "@"
    assert "long sword" in state["inventory"]["a"]
    assert [*map(len, state["colors"])] == [*map(len, state["screen"])]


@pytest.mark.parametrize(("keys", "ending"), [(QUIT, "quit"), ("<y", "escaped")])
async def test_keys_after_the_end_are_dropped(keys, ending):
    async with nethack() as game:
        await type_in(game, keys + "hjkl")
    assert (game.moves, game.outcome().ending, game.outcome().details["death"]) == ([keys], ending, None)
    assert game.legal_moves() == []
    with pytest.raises(IllegalMove, match="over"):
        game.parse("h")


async def test_a_game_ends_at_its_fifty_thousandth_action():
    async with nethack() as game:
        while not game.outcome():
            await type_in(game, "s" + r"\e" * 998)
    assert (game.outcome().ending, game.outcome().details["actions"]) == ("action limit", 50_000)
    assert game.moves[-1] == "s" + r"\e" * 49


async def test_a_game_ends_after_ten_thousand_actions_in_one_turn():
    async with nethack() as game:
        await type_in(game, "s", *[r"\e" * 1000] * 10)
    assert (game.outcome().ending, game.outcome().details["actions"]) == ("no progress", 10_001)


async def test_a_forfeit_keeps_the_highest_score_rather_than_the_last():
    async with nethack() as game:
        rich = (await type_in(game, "hh"))["status"]["score"]
        state = await type_in(game, "d$")
    assert rich > state["status"]["score"] == 0 and game.outcome() is None
    details = {"depth": 1, "experience": 1, "actions": 4, "turns": state["status"]["turn"], "death": None}
    assert game.forfeited() == Outcome(rich, "forfeit", details | {"dug_down": False})


async def test_a_batch_reports_every_message_that_single_keys_would_show():
    keys, lines = wandering(5, 1200), []
    async with nethack(5) as singly, nethack(5) as batched:
        for key in keys:
            state = await type_in(singly, write_keys(bytes([key])))
            if state["waiting"] in ("command", "more") and "[" not in state["screen"][0]:
                lines.append(state["screen"][0].removesuffix("--More--").strip())
        messages = await wander(batched, keys, 300)
    assert singly.fingerprint() == batched.fingerprint()
    assert len(set(lines)) > 20
    assert [line for line in set(lines) if line not in "\n".join(messages)] == []


async def test_it_says_what_the_game_waits_for_and_repeats_no_message():
    async with nethack() as game:
        states = [
            await type_in(game, keys) for keys in ("E", "-xxx", " Hi", r"\r", "i", r"\e#pr", r"\e\e_<.")
        ]
    assert [state["waiting"] for state in states] == [
        "question",
        "more",
        "text",
        "command",
        "menu",
        "text",
        "command",
    ]
    assert states[1]["messages"] == ["You write in the dust with your fingertip."]
    assert states[2]["messages"] == ["What do you want to write in the dust here?"]
    assert states[4]["menu"][:2] == ["Weapons", "a - a +1 long sword (weapon in hand)"]


async def test_descriptions_of_the_map_and_lists_of_items_are_messages_too():
    async with nethack() as game:
        described = (await type_in(game, r";hhh. \e"))["messages"]
        listed = (await type_in(game, r"db \edd \e:  "))["messages"]
        counted = (await type_in(game, r"\eS2\eSF\e"))["messages"]
    assert counted == ["You can't do that!"] * 2
    assert "some gold pieces" in described and any("a doorway or the floor" in each for each in described)
    assert any("Things that are here:\n" in each and "dagger" in each for each in listed)


async def test_commands_that_only_look_make_no_move():
    async with nethack() as game:
        for name, text in [
            ("look", "Dlvl:1"),
            ("status", "hp: 18"),
            ("inventory", "a - "),
            ("help", "Escape"),
        ]:
            assert game.move_in([name]) is None and text in game.shown([name])
        await type_in(game, ":", "s")
        assert game.shown(["messages"]).count("\n") >= 2 and "No menu" in game.shown(["menu"])
        assert json.loads(game.shown(["look", "--json"])) == json.loads(json.dumps(game.state()))
        assert game.move_in(["--quiet", "keys", "--json"]) == "--json"
        assert "Dlvl" not in game.shown(["keys", "s", "--quiet"])
        for words in (["keys"], ["keys", "h", "j"], ["peek"], ["look", "around"]):
            with pytest.raises(IllegalMove):
                game.move_in(words)


async def test_held_out_games_are_refused():
    with pytest.raises(BadInput, match=r"spec\.environment\.ood\.games"):
        await find_preset("nethack").environment().prepare({"ood": SplitPlan(1, (1,))})


async def test_a_missing_nle_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "nle", None)
    preset = find_preset("nethack")
    with pytest.raises(BadInput, match=r"plasticity\[nethack\]"):
        await preset.environment().prepare(preset.splits)
