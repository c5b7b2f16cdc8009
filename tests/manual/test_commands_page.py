from pathlib import Path

from scripts.commands_page import PATH, commands_page


def test_the_page_is_current():
    assert (Path(__file__).parents[2] / PATH).read_text() == commands_page(), "run scripts/generate"


def test_every_option_is_explained():
    assert [line for line in commands_page().splitlines() if line.rstrip().endswith("`:")] == []
