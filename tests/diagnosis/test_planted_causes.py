"""From a lineage's games to its rates, and to the decisions behind a bar."""

import json

from playwright.sync_api import expect

from tests.support.browser import barriers, chromium


def test_each_planted_cause_lands_in_its_class_and_a_bar_leads_to_its_decisions(lab):
    rates = {}
    for lab.name in ("absent", "missed", "used"):
        lab.diagnose()
        rates[lab.name] = lab.rate()
        assert rates[lab.name][f"f_{lab.name}_share"] == 1
        assert (rates[lab.name]["labelled"], rates[lab.name]["overruled"]) == (3, 0)
    assert [rate["reuse_rate"] for rate in rates.values()] == [None, 0, 1]
    assert rates["used"]["reuse_with_failure"] == rates["used"]["failures"] < rates["used"]["relevant"]
    assert rates["used"]["relevant"] == sum(r["decisions"] for r in lab.read("reuse") if r["checkpoint"])
    assert not any("artifacts" in records for records in lab.asked() if records["task"] == "failures")

    failed = [row for row in lab.read("labels", "--by", "decision") if row["f_used"] and row["split"] == "id"]
    lab.command("report", *rates, "--out", lab.folder / "report")
    with chromium() as browser:
        page = browser.new_page()
        page.goto((lab.folder / "report" / "report.html").as_uri())
        expect(page.locator("#diagnosis")).to_contain_text("used: 6 of 6 games are model-labelled, by claude")
        expect(page.locator(".lead")).to_contain_text("The judge claude")
        expect(page.locator("#methods tr", has_text="judge").first).to_contain_text("$")
        expect(page.locator("[data-name=diagnosis-chess-hard-success]")).to_contain_text("after checkpoint 0")
        for lineage, words in ("absent", "No covering artifact"), ("missed", "Covering artifact not used"):
            bars = page.locator("[data-name=diagnosis-chess-hard-id]")
            bars.get_by_role("link", name=f"{lineage}, checkpoints 1: {words}").click()
            expect(page.locator("#decisions-title")).to_have_text(f"{lineage}: {words.lower()}")
            expect(page.locator("#decisions tbody tr")).not_to_have_count(0)
        assert barriers(page, "#diagnosis") == []
        name = f"used, checkpoints 1: Failed despite use, {sum(row['f_used'] for row in failed)}"
        for _ in range(2):
            page.locator("[data-name=diagnosis-chess-hard-id]").get_by_role("link", name=name).click()
            expect(page.locator("#decisions")).to_be_focused()
            expect(page.locator("#decisions-title")).to_be_in_viewport()
            page.evaluate("document.activeElement.blur(), scrollTo(0, 0)")
        expect(page.locator("#decisions tbody tr")).to_have_count(len(failed))
        expect(page.locator("#decisions tbody tr").first).to_contain_text(failed[0]["account"])
        page.locator("#decisions tbody a").first.click()
        expect(page.locator("#game-title")).to_have_text(f"used/{failed[0]['game']}")
        expect(page.locator("#position b")).to_have_text(failed[0]["move"])
        expect(page.locator("#remarks")).to_contain_text("The diagnosis's engine prefers")


def test_a_manifest_asks_for_a_diagnosis_which_leaves_the_lineage_as_it_was(lab):
    spec = json.loads((lab.folder / "store/used/lineage.json").read_text())["experiment"]["spec"]
    before, results = lab.read("costs"), lab.read("results")
    judge = lab.judge.model("google", maxOutputTokens=4000)
    asked = {"judge": judge, "sample": 1, "splits": ["train"]}

    lab.spec = spec | {"budget": {"maxUsd": 0.0001}}
    assert "spec.diagnosis.budget.maxUsd" in lab.run(3, diagnosis=asked | {"budget": {"maxUsd": 0.001}})
    lab.run(diagnosis=asked | {"budget": {"maxUsd": 5}})

    assert [(row["checkpoint"], row["labelled"]) for row in lab.read("labels")] == [(0, 1), (1, 1)]
    after = lab.read("costs")
    assert after["diagnosis"] == float(lab.judge.bill) > 0
    assert after | {"diagnosis": 0, "total": before["total"]} == before
    assert lab.read("results") == results
    lab.command("verify", "used")
