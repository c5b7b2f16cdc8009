"""Neither the player nor the clock gets round the rules."""

import json
import os
import subprocess
import sys

import pytest

from plasticity.games.interface import IllegalMove
from plasticity.games.nethack.process import nle_package
from tests.games.nethack_playing import nethack, type_in, wander, wandering

REFUSED = ["exploremode", "options", "save", "shell", "suspend", "wizwish", "levelchange", "wizmap", "panic"]


@pytest.mark.parametrize("batch", [1, 3, 100])
async def test_a_command_is_refused_however_it_is_split_or_repeated(batch):
    async with nethack() as game:
        for keys in [f"#{name}\r" for name in REFUSED] + ["#ExploreMode\r", "# save \r", "S", "O", "!", "2S"]:
            messages = await wander(game, keys.encode() * 2, batch)
            refusals = [each for each in messages if "can't do that" in each or "unknown extended" in each]
            assert len(refusals) >= 2, (keys, messages)
            assert (game.state()["waiting"], game.state()["status"]["turn"]) == ("command", 1)


async def test_no_abbreviation_completes_to_a_refused_command():
    signs = ("explore mode", "Really save", "Set what options", "wish", "experience level do", "panic()")
    async with nethack() as game:
        for start in {name[:length] for name in REFUSED for length in range(1, len(name))}:
            shown = "\n".join((await type_in(game, rf"#{start}\r"))["screen"])
            assert not any(sign in shown for sign in signs), shown
            await type_in(game, r"\e\e")


async def test_the_list_of_commands_offers_none_of_them():
    async with nethack() as game:
        pages = [await type_in(game, r"\M-?")]
        while pages[-1]["waiting"] == "menu":
            pages.append(await type_in(game, " "))
    listed = {line.split()[0] for page in pages for line in page["menu"] if line.strip()}
    assert "pray" in listed and not listed & set(REFUSED)


async def test_the_keys_for_repeating_suspending_help_and_wizards_do_not_exist():
    async with nethack() as game:
        for key in (r"\C-a", r"\C-z", r"\C-c", r"\C-w", r"\C-v", r"\M-X", "?"):
            with pytest.raises(IllegalMove, match="no key"):
                game.parse(key)


async def test_help_by_its_long_name_sets_no_option():
    async with nethack() as game:
        topics = [line[0] for line in (await type_in(game, r"#help\r"))["menu"] if line[1:4] == " - "]
        assert len(topics) > 5
        for topic in topics:
            shown = "\n".join((await type_in(game, rf"\e\e\e#help\r{topic}"))["screen"])
            assert "Set what options" not in shown and "nethack-" not in shown


async def test_a_seed_and_keys_give_one_game_in_any_batches():
    keys, prints = wandering(7, 3000), []
    for seed, batch in [(7, 1000), (7, 37), (8, 1000)]:
        async with nethack(seed) as game:
            await wander(game, keys, batch)
        prints.append(game.fingerprint())
    assert prints[0] == prints[1] != prints[2]


CLOCK_EFFECTS = """
import json, pathlib, sys
from plasticity.games.nethack.challenge import Challenge
from plasticity.games.nethack.library import Library
library = Library(pathlib.Path(sys.argv[1]), pathlib.Path.cwd(), 1)
game = Challenge(library)
game.press(24)
attributes = game.report().screen
for key in b"\\x1b#quit\\ry":
    game.press(key)
print(json.dumps([attributes, library.last_log_entry()["starttime"]]))
"""


def test_the_time_of_day_and_the_starting_time_come_from_the_seed(tmp_path):
    seen = []
    # Eight hours apart, so that the real clock says night in some and day in others.
    for zone in ("AAA+8", "AAA0", "AAA-8"):
        (folder := tmp_path / zone).mkdir()
        command = [sys.executable, "-c", CLOCK_EFFECTS, nle_package()]
        seen.append(json.loads(subprocess.check_output(command, cwd=folder, env=os.environ | {"TZ": zone})))
    assert seen[0] == seen[1] == seen[2]
    attributes, started = seen[0]
    assert "It is nighttime." in "".join(attributes) and started == "1000000257"
