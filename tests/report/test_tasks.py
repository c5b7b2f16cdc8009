"""Each task's score by checkpoint, from real runs of `preset: problems`."""

import os

import pytest
from playwright.sync_api import expect

from plasticity.results.report.assembly import gather
from plasticity.results.together import Together
from plasticity.store.events import Graded
from plasticity.store.locations import open_store
from plasticity.store.reader import StoredLineage
from plasticity.store.studies import lineages_named
from plasticity_analysis.report import write_report
from plasticity_analysis.report.sections import tasks, viewer
from tests.problems.sums import answer_to, problems, write_sums
from tests.report.conftest import reading
from tests.support.browser import barriers, chromium_path, window
from tests.support.lab import Lab, scripted
from tests.support.model_server import Answer

pytestmark = pytest.mark.skipif(not (chromium_path() or os.getenv("CI")), reason="Chromium is not installed")

ODD = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Opens a report of 8 held-out problems, each wrong at first and then right if its answer is even."""
    seen = set()

    def answer(conversation):
        right = (number := answer_to(conversation)) in seen and number % 2 == 0
        seen.add(number)
        return Answer(f"\\boxed{{{number if right else 1}}}")

    with Lab(tmp_path_factory.mktemp("tasks")) as lab, window() as browser:
        lab.serve(scripted([answer]))
        lab.run(environment=problems(write_sums(lab.folder / "sums.jsonl", 30), train=1, id=8), rounds=1)

        def read(more=()):
            study, _ = gather(Together(lineages_named(open_store(lab.store), lab.name)))
            study.tables["games"] += [study.tables["games"][0] | each for each in more]
            write_report(study, lab.folder / "report", [tasks.tasks, viewer.games])
            return reading(browser, lab.folder / "report")

        read.even = lambda: sum(game["score"] for game in lab.read("games") if game["split"] == "id")
        yield read


def test_a_score_leads_to_its_transcript_and_its_graders_output(read, monkeypatch):
    events = StoredLineage.events  # A Harbor task, which needs Docker, records its grader in this way.
    monkeypatch.setattr(StoredLineage, "events", lambda *given: [*events(*given), Graded(0, f"FAILED {ODD}")])
    for reader in read():
        page, rose = reader.page, int(read.even())
        expect(page.locator("#task-count")).to_contain_text(
            f"8 tasks. {rose} rose, 0 fell and {8 - rose} stayed"
        )
        page.select_option("#task-order", "rise")
        best = page.locator("#task-grid tbody tr").first
        assert best.locator("td").all_text_contents() == ["+1", "0", "1"]
        best.locator("a").first.click()
        expect(page.locator("#game-facts")).to_contain_text(best.locator("th").text_content())
        assert "wrong answer" in reader.text("#game-facts") and "\\boxed{1}" in reader.text("#calls")
        expect(page.locator("#calls .prompt pre", has_text="Ann has 70000 pins")).to_be_visible()
        expect(page.locator("#slider")).to_be_hidden()
        assert f"GraderFAILED {ODD}" in reader.text("#remarks")
        assert barriers(page) == []


def test_a_thousand_tasks_come_a_page_at_a_time_and_fit_a_phone(read):
    more = [
        {"split": "ood", "checkpoint": at, "task": f"task-{task}" if task else ODD, "id": f"{task}-{at}"}
        | {"score": None if task == 5 else (1 - at / 20) if task == 777 else task % 4 / 4}
        for task in range(1000)
        for at in range(21)
    ]
    for reader in read(more):
        page, names = reader.page, reader.page.locator("#task-grid tbody th")
        page.set_viewport_size({"width": 390, "height": 800})
        page.select_option("#task-split", "ood")
        assert names.all_text_contents() == [ODD, *(f"task-{task}" for task in range(1, 25))]
        assert page.locator("#task-grid a", has_text="?").count() == 21
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        page.click("#task-forward")
        assert "0 rose, 1 fell and 998 stayed the same. These are 26 to 50" in reader.text("#task-count")
        page.select_option("#task-order", "fall")
        expect(names.first).to_have_text("task-777")
        page.fill("#task-filter", "TASK-99")
        expect(names).to_have_count(11)
