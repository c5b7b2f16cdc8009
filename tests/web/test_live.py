"""A real Study, watched from before its start to its verdict."""

from playwright.sync_api import expect

from tests.support.browser import barriers
from tests.support.lab import PLAY_OUT, Held, bash, call_number, keep, python, scripted
from tests.web.conftest import viewing

FIRST_MOVE = python('game_api["submit_action"](game_api["get_legal_actions"]()[0])')


def test_a_study_is_followed_to_its_verdict_and_the_reader_keeps_their_place(lab, page):
    policy = scripted([FIRST_MOVE, PLAY_OUT], [bash(keep("notes.md", "Play the centre."))])
    lab.serve(held := Held(policy, call_number(2)))
    arms = [
        {"name": "model", "model": lab.spec["model"]},
        {"name": "random", "model": {"provider": "baseline", "name": "random"}},
    ]
    template = {"environment": lab.spec["environment"], "rounds": 1}
    spec = {"template": template, "arms": arms, "replicates": 1, "budget": lab.spec["budget"]}
    with viewing(lab) as address:
        page.goto(address)
        expect(page.locator("#empty")).to_contain_text("has no lineage yet")
        run = lab.start_study([lab.manifest() | {"kind": "Study", "spec": spec}])
        expect(page.locator(".card .running")).to_be_visible(timeout=120_000)
        page.get_by_role("link", name="trial").click()
        page.select_option("#game-lineage", "trial-model-1")
        page.click("#picker .unfinished")
        expect(page.locator("#calls .reasoning pre")).to_have_text("Let me think.")
        drawn = "all => all.map(each => [each.dataset.at, each.dataset.piece]).sort()"
        stones = page.locator("#board [data-at]").evaluate_all(drawn)

        page.keyboard.press("ArrowLeft")
        page.keyboard.press("ArrowLeft")
        page.check("#every-call")
        page.click("#calls .prompt summary")
        page.evaluate("getSelection().selectAllChildren(document.querySelector('#calls .tool pre'))")
        move = page.input_value("#slider")
        held.released = True
        run.ends_with(0)

        expect(page.locator("#calls h4")).to_have_count(2)
        expect(page.locator(".card .chip")).to_have_text(["2 complete"])
        expect(page.locator("#picker .accepted")).to_have_count(1)
        assert page.input_value("#slider") == move
        expect(page.locator("#calls .prompt pre").first).to_be_visible()
        expect(page.locator("#calls .prompt summary").first).to_be_focused()
        assert "submit_action" in page.evaluate("String(getSelection())")
        page.locator("#moves button").nth(len(stones) - 1).click()
        assert page.locator("#board [data-at]").evaluate_all(drawn) == stones

        verdict = page.locator(".verdicts").inner_text()
        assert len(verdict) > 40 and verdict in " ".join(lab.command("compare", "trial").stdout.split())
        spent = sum(row["total"] for row in lab.read("costs"))
        shown = page.locator("dt:text-is('Spend') + dd, dt:text-is('Forecast') + dd").all_text_contents()
        assert [abs(float(each[1:]) - spent) <= 0.005 for each in shown] == [True, True]
        assert barriers(page, "#heading") == []
        page.get_by_role("link", name="Report").click()
        expect(page.locator("#verdict .answer")).to_have_text(verdict, timeout=120_000)
        page.click("#history summary >> visible=true")
        expect(page.locator(".diff .added").first).to_have_text("+Play the centre.")
        page.goto("about:blank")
