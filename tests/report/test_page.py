"""The page in a real browser. The `reader` fixture also fails on any console error or request."""

import asyncio
import csv
from concurrent.futures import ThreadPoolExecutor

import chess
import pytest

from plasticity.cli.options import open_together
from plasticity.games.go import rules as go
from plasticity.games.hex import feedback
from plasticity.games.hex import rules as hex_rules
from plasticity.results.report.assembly import gather
from plasticity_analysis.report import game_link, write_report
from plasticity_analysis.report.blocks import Chart, Section
from plasticity_analysis.report.sections import viewer
from plasticity_analysis.report.style import stacked_bars
from tests.report.lineages import HOSTILE, HOSTILE_PATH, chess_moves, nethack_screens, random_moves

EVERY_POSITION = """() => {
  const slider = document.getElementById("slider");
  return Array.from({ length: Number(slider.max) + 1 }, (_, stop) => {
    slider.value = stop;
    slider.dispatchEvent(new Event("input"));
    const pieces = [...document.querySelectorAll("#board [data-at]")];
    return Object.fromEntries(pieces.map((piece) => [piece.dataset.at, piece.dataset.piece]));
  });
}"""
TRAINING = "checkpoint_000_train_000"


def test_every_view_is_there(reader):
    figures = reader.page.locator("figure:has(svg)").evaluate_all("all => all.map(each => each.dataset.name)")
    wanted = {
        "plasticity-chess-hard",
        "cost-chess-hard",
        "checkpoints-go",
        "median-nethack",
        "money",
        "forfeits",
    }
    assert wanted <= set(figures)
    assert "Learning tokens" in reader.text("[data-name=cost-chess-hard]")
    assert "saturated" in reader.text("#plasticity table")
    assert "begun: Unfinished (budget)" in reader.text("#plasticity")
    assert reader.text("#plasticity").count("begun: ") == 1
    assert "A fit needs 4 finished checkpoints, and begun has 0." in reader.text("#plasticity")
    assert "play once and never reflect" in reader.text("#scores")
    assert reader.text("#baselines").startswith("Scripted baseline, not a language model: hex.")
    assert "hex (scripted baseline)" in reader.text("[data-name=checkpoints-hex]")
    assert "Dug down" in reader.text("#library")
    assert "Rejected reflections: 1." in reader.text("#failures")
    for phrase in ("Cache read", "Departure from the paper", "repeat"):
        assert phrase in reader.text("#methods")


def test_the_policy_refuses_any_script_but_the_pages_own(reader):
    reader.page.evaluate(
        "document.body.append(Object.assign(document.createElement('script'), {text: 'window.hacked = 1'}))"
    )
    assert reader.page.evaluate("window.hacked") is None
    assert "Content Security Policy" in reader.complaints.pop()


def test_a_models_text_stays_text(reader):
    reader.open_game(f"chess/{TRAINING}")
    assert reader.page.locator("#calls pre").all_text_contents().count(HOSTILE) == 3
    reader.page.locator("#history > details > summary").first.click()
    change = reader.page.locator(".change").first
    assert change.locator("summary").text_content() == HOSTILE_PATH
    assert change.locator(".added").text_content() == f"+{HOSTILE}"
    assert [HOSTILE in text for text in change.locator("p").all_text_contents()] == [True, True]
    assert reader.text("td.reason") == HOSTILE
    assert "chess (<b>$x$</b>)" in reader.text("[data-name=money]")
    assert reader.page.evaluate("[window.hacked, document.images.length]") == [None, 0]
    assert change.locator(".mode a").get_attribute("href") == game_link("chess", TRAINING)


def test_the_slider_shows_what_the_rules_of_chess_give(reader):
    for index in range(5):
        reader.open_game(f"chess/checkpoint_000_id_{index:03d}")
        board = chess.Board()
        maps = [
            board.piece_map(),
            *(board.push_san(move) and board.piece_map() for move in chess_moves(index)),
        ]
        wanted = [{chess.square_name(at): piece.symbol() for at, piece in each.items()} for each in maps]
        assert reader.page.evaluate(EVERY_POSITION) == wanted


@pytest.mark.parametrize(("name", "rules", "seed"), [("go", go, 3), ("hex", hex_rules, 1)])
def test_the_slider_shows_the_stones_that_the_rules_give(reader, name, rules, seed):
    moves = random_moves(rules.Position(), seed).moves
    reader.open_game(f"{name}/{TRAINING}")
    wanted = [
        {
            point: player
            for player, stones in zip(rules.PLAYERS, rules.Position(moves[:ply]).stones, strict=True)
            for point in rules.names(stones)
        }
        for ply in range(len(moves) + 1)
    ]
    assert reader.page.evaluate(EVERY_POSITION) == wanted
    if name == "go":
        assert any(len(wanted[ply + 1]) < len(wanted[ply]) for ply in range(len(moves))), "no capture"
    else:
        blunders = sum(row["label"] == "blunder" for row in feedback.review(moves, 0, 0))
        assert reader.page.locator("#marks .error").count() == blunders > 0
        assert reader.text("#calls h4") == f"Call 1 of 1 · moves 11 to {len(moves)}"


def test_keys_and_links_lead_to_a_move_with_its_mark_and_calls(reader):
    page = reader.page
    reader.open_game(f"chess/{TRAINING}", move=2)
    assert page.locator("#calls h4").all_text_contents() == ["Call 2 of 3 · moves 1 to 2"]
    page.keyboard.press("ArrowLeft")
    assert page.locator("#calls h4").first.text_content() == "Call 1 of 3 · no move"
    page.keyboard.press("m")
    assert reader.text("#position") == "Move 5 of 16: exd6"
    assert "blunder. Lost 263 centipawns" in reader.text("#remarks")
    assert "python3 e.py" in reader.text("#calls")
    assert page.url.endswith(game_link("chess", TRAINING, 5))
    page.reload()
    page.locator("#position", has_text="Move 5 of 16").wait_for()
    page.get_by_text("The forfeited games").click()
    page.get_by_role("link", name="checkpoint_001_train_000").click()
    page.locator("#position", has_text="Move 16 of 16").wait_for()
    assert "forfeit: tool-timeout" in reader.text("#game-facts")
    page.goto(page.url.partition("#")[0] + game_link("chess", "absent"))
    page.get_by_text("This report has no game chess/absent.").wait_for()


def test_a_picked_game_downloads_as_the_files_have_it(reader, report):
    reader.page.select_option("#game-lineage", "go")
    reader.page.locator("#picker a[href*='go/']").first.click()
    with reader.page.expect_download() as download:
        reader.page.get_by_text("Download SGF").click()
    assert download.value.suggested_filename == f"go_{TRAINING}.sgf"
    text = download.value.path().read_text()
    assert text.startswith("(;FF[4]") and (report / "games" / "go.sgf").read_text().startswith(text)


def test_nethack_shows_the_real_screen_or_none(reader, report):
    with (report / "tables" / "games.csv").open() as file:
        seed = next(int(row["seed"]) for row in csv.DictReader(file) if row["lineage"] == "nethack")
    with ThreadPoolExecutor(1) as thread:
        screens = thread.submit(asyncio.run, nethack_screens(seed)).result()
    reader.open_game(f"nethack/{TRAINING}", move=7)
    assert reader.page.locator("#board text").all_text_contents() == screens[6][0] != screens[0][0]
    reader.open_game("nethack/checkpoint_000_train_001")
    assert "the replay differed from the record" in reader.text("#remarks")
    assert reader.page.locator("#board svg").count() == 0


def test_a_long_game_of_an_unknown_kind_is_shown_as_text(reader):
    reader.open_game(f"unknown/{TRAINING}", move=5000)
    assert reader.text("#board").endswith("5000. step 5000")
    assert "The slider stops at 399 of the moves" in reader.text("#remarks")
    assert reader.page.locator("#calls h4").all_text_contents() == ["Call 5 of 5 · moves 4001 to 5000"]


def test_a_bar_in_an_added_section_leads_to_a_move(browser, store, tmp_path):
    def decisions(study):
        figure = stacked_bars(study.lineages, {"failures": [3]}, "Decisions")
        figure.axes[0].patches[0].set_url(game_link("go", TRAINING, 9))
        return Section("decisions", "Decisions", [Chart("decisions", figure, "Failures.")])

    study, _ = gather(open_together(str(store), ["go"], None))
    page = browser.new_page()
    page.goto(write_report(study, tmp_path, [decisions, viewer.games]).as_uri())
    page.locator("#decisions .wide a").click()
    page.locator("#position", has_text="Move 9 of").wait_for()
