"""The list and the viewer, which the view and the report's file share."""

import pytest
from playwright.sync_api import expect

from tests.report.lineages import HOSTILE
from tests.support.browser import barriers
from tests.web.conftest import CALLS, FORFEITS

LONG = "odd/checkpoint_000_id_000"


@pytest.fixture(scope="module")
def file(served):
    return served.command("report", "odd", "--out", served.folder / "report").stdout.strip()


@pytest.fixture(params=["view", "file"])
def games(request, served, page):
    page.goto(f"{served.address}odd/" if request.param == "view" else request.getfixturevalue("file"))
    expect(page.locator("#listed")).to_contain_text(f"{2 * len(FORFEITS) + 6} listed.")
    return page


def test_filters_find_each_forfeit_and_each_kind_of_result(games):
    games.select_option("#game-forfeit", "any")
    expect(games.locator("#picker .ending")).to_have_text([f"forfeit: {cause}" for cause in FORFEITS])
    games.select_option("#game-forfeit", "none")
    games.select_option("#game-split", "id")
    expect(games.locator("#picker .chip")).to_have_text(["won", "ungraded", "lost", "ungraded"])
    games.select_option("#game-checkpoint", "0")
    games.select_option("#game-result", "ungraded")
    expect(games.locator("#picker a")).to_have_text(["Checkpoint 0, held-out 1"])
    games.click("#picker .chip")
    expect(games.locator("#remarks pre")).to_have_text(["Traceback", f"no reward: {HOSTILE}"])
    expect(games.locator("#remarks")).to_contain_text("A model call got no answer (overloaded), 2 times.")

    games.select_option("#game-split", "reflection")
    games.select_option("#game-result", "rejected")
    games.get_by_role("link", name="Checkpoint 0, reflection 1").click()
    expect(games.locator("#remarks pre")).to_have_text([HOSTILE])
    expect(games.locator("#calls h4")).to_have_text(["Call 1 of 1"])
    expect(games.locator("#slider")).to_be_hidden()


def test_a_search_leads_to_the_reasoning_of_one_call_among_many(games):
    games.fill("#game-search", "THOUGHT 137.")
    expect(games.locator("#listed")).to_contain_text("1 listed.")
    expect(games.locator("#picker .ending")).to_have_text("…Thought 137.…")
    games.click("#picker a")
    expect(games.locator("#position")).to_have_text("Move 14 of 15: Bg7")
    expect(games.locator("#calls .reasoning mark")).to_be_in_viewport()
    expect(games.locator("#calls h4")).to_have_count(10)
    games.check("#every-call")
    expect(games.locator("#calls h4")).to_have_count(CALLS)

    games.fill("#game-search", '<img src="x" onerror="window.hacked=1">]]>$\\')
    games.get_by_role("link", name="Checkpoint 1, held-out 0").click()
    expect(games.locator("#calls pre:has(mark)")).to_have_text([HOSTILE] * 4)
    assert games.evaluate("[window.hacked, document.images.length]") == [None, 0]


def test_a_held_out_game_is_set_beside_itself_and_both_boards_step(games):
    games.goto(f"{games.url}#game={LONG}")
    games.select_option("#beside", "1")
    expect(games.locator("#beside-game-title")).to_have_text("odd/checkpoint_001_id_000")
    games.locator("#remarks").get_by_role("link", name="move 3").click()
    expect(games.locator("#position, #beside-position")).to_have_text(
        ["Move 3 of 15: e5", "Move 3 of 3: Nc3"]
    )
    games.keyboard.press("ArrowLeft")
    games.reload()
    expect(games.locator("#position b, #beside-position b")).to_have_text(["Nf6", "Nf6"])


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (390, "dark")])
def test_no_page_has_a_barrier_or_is_wider_than_its_screen(served, file, page, width, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    pair = f"#game={LONG}&beside=1"
    for address in served.address, f"{served.address}odd/{pair}", file + pair:
        page.goto(address)
        page.wait_for_selector("#lineages a, #beside-board svg")
        if address.startswith("file"):
            page.click("#history summary")
            page.wait_for_selector(".diff")
        assert barriers(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width


_BROKEN_WORDS = """cells => cells.flatMap(cell => [...cell.childNodes].flatMap(node =>
  [...(node.data ?? "").matchAll(/[a-z]{2,12}/g)].filter(word => {
    const range = new Range();
    range.setStart(node, word.index), range.setEnd(node, word.index + word[0].length);
    return range.getClientRects().length > 1;
  }).map(String)))"""


def test_a_phone_shows_the_lineages_name_and_breaks_no_word_and_paper_keeps_headings_on_top(games):
    games.set_viewport_size({"width": 390, "height": 800})
    assert games.locator("#game-lineage").bounding_box()["width"] > 300
    games.select_option("#game-forfeit", "any")
    expect(games.locator("#picker .ending")).to_have_count(len(FORFEITS))
    games.locator("#picker .ending").evaluate_all(
        "all => all.forEach(each => each.textContent = 'connection')"
    )
    assert games.locator("#picker td").evaluate_all(_BROKEN_WORDS) == []
    games.emulate_media(media="print")
    expect(games.locator(".listing th").first).to_have_css("position", "static")
