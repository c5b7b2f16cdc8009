"""The tutorial and the guides, with their own commands and files. tests/cluster has the guide to a lab."""

import os
import re
import signal
import sys

import pytest
import yaml

import plasticity
from tests.methods.pupil import LESSON, is_game, pupil
from tests.support.judge import judging
from tests.support.lab import bash, is_reflection, scripted
from tests.support.model_server import Answer, ModelServer
from tests.support.model_server.billing import PRICES
from tests.support.reader import KEY, ROOT, Reader, blocks, page

DEMO = re.search(r"plasticity run \S+", (ROOT / "scripts/demo").read_text())[0]
INTERRUPTED = r"sh -c 'echo $$ >pid; exec env --default-signal=INT \1' || echo exit $?"
"""Tests that run in the background inherit an ignored Ctrl-C."""
VIEW = {
    "^plasticity view.*": 'exec 3< <(exec plasticity view); trap "kill $!" EXIT; read -r address <&3\n'
    f"{sys.executable} -c \"import urllib.request as web; print('view:', web.urlopen('$address').status)\""
}


@pytest.fixture
def reader(tmp_path, monkeypatch):
    for name in ("claude-haiku-4-5", "claude-haiku-5-5"):
        monkeypatch.setitem(PRICES, name, PRICES["claude-opus-5"])  # No test reads their bill.
    with ModelServer(player, key=KEY) as server:
        yield Reader(tmp_path, server)


def store_of(reader):
    return plasticity.open(reader.folder / "runs")


def first_manifest(text):
    return next(body for language, body in blocks(text) if language == "yaml")


def player(conversation):
    is_checked = conversation.tools == ["bash"] and not is_reflection(conversation)
    return bash("true") if is_checked else scripted()(conversation)


def multiplier(conversation):
    """Right only once it has been taught. As the model of a program that plays Hex, it names a legal move."""
    text = conversation.turns[0].text
    if legal := re.search(r"one of \['(\w+)'", text):
        return Answer(legal[1])
    if not is_game(conversation):
        return pupil(conversation)
    first, second = map(int, re.search(r"What is (\d+) times (\d+)", text).groups())
    return Answer(f"\\boxed{{{first * second if LESSON in text else 0}}}")


def test_the_readme_shows_the_demos_study():
    shown = yaml.safe_load(first_manifest((ROOT / "README.md").read_text()))
    assert shown == yaml.safe_load((ROOT / "examples/baselines.yaml").read_text())


def test_the_tutorial_quotes_its_studys_plan(lab):
    (path := lab.folder / "first.yaml").write_text(first_manifest(tutorial := page("tutorial.md")))
    said = lab.command("plan", path).stdout
    quoted = next(body for _, body in blocks(tutorial) if "reflections;" in body)
    assert all(line.partition("$")[0] in said for line in quoted.splitlines())  # List prices change.


def test_the_tutorial_leads_to_a_verdict_that_the_next_guide_explains(reader):
    def interrupting(conversation):
        if (pid := reader.folder / "pid").exists():
            os.kill(int(pid.read_text()), signal.SIGINT)
            pid.unlink()
        return player(conversation)

    reader.server.policy = interrupting
    stand_ins = {
        r"^scripts/demo\nsource .*": DEMO,
        r"^(plasticity run first.yaml)(?=\n```\n\nIt prints)": INTERRUPTED,
    }
    said = reader.follow(page("tutorial.md"), stand_ins | VIEW)
    for words in ("view: 200", "exit 3", "new learns more than old", "forfeits"):
        assert words in said
    assert "A difference of 15 needs" in said
    store = store_of(reader)
    assert [row["replicates"] for row in store.study("first").compare()] == [2]
    assert not any(store.lineage(row["lineage"]).costs()[0]["unconfirmed"] for row in store.lineages("first"))

    reader.server.policy = judging()
    judge = {"--provider google": f"--provider google --base-url {reader.server.model('google')['baseUrl']}"}
    said = reader.follow(page("guides/explain-a-result.md"), judge | VIEW)
    assert all(words in said for words in ("+++", "AR-0001", "model-labelled"))
    assert store.lineage("fork").results()[0]["inherited_cost_usd"] > 0
    assert store.lineage("baselines-learner-1").costs()[0]["diagnosis"] > 0


def test_three_arms_are_compared_and_published(reader):
    reader.replicates, reader.rounds = 1, 3  # A fit needs four checkpoints.
    reader.follow(page("guides/compare-models.md"))
    rows = plasticity.open(reader.folder / "records").study("three-ways").compare()
    assert [(row["arm"], row["replicates"]) for row in rows] == [("cheap", 1), ("coached", 1)]
    called = {
        (row["role"], row["model"]) for row in store_of(reader).lineage("three-ways-coached-1").ledger()
    }
    assert called == {("actor", "gpt-5.6-luna"), ("reflection", "claude-opus-5-5")}
    assert "coached" in (reader.folder / "verdict.tex").read_text()
    assert (reader.folder / "paper/report.html").exists()


def test_a_problem_file_is_run(reader):
    reader.server.policy = multiplier
    reader.follow(page("guides/bring-your-tasks.md").partition("## Task folders")[0])
    assert [row["replicates"] for row in store_of(reader).study("products").compare()] == [2]


def test_task_folders_are_proven_run_and_pushed(reader, docker_engine):
    def obey(conversation):
        return bash(f"echo {re.search(r'Write (.*) to /app', conversation.turns[0].text)[1]} > word")

    reader.server.policy = scripted([obey])
    reader.environment |= {"XDG_CACHE_HOME": str(reader.folder / "cache"), "PLASTICITY_SANDBOX": "docker"}
    guide = page("guides/bring-your-tasks.md")
    stand_ins = {r"(?s)^plasticity plan products.*?(?=```)": "", " -n vision.*": ""}  # No cluster is here.
    assert reader.follow(guide, stand_ins).count("proven") >= 4
    assert [game["score"] for game in store_of(reader).lineage("shell").games()] == [1] * 4


def test_twenty_lines_lead_to_a_verdict_and_a_program_plays(reader):
    reader.server.policy, guide = multiplier, page("guides/bring-your-method.md")
    method = yaml.safe_load(first_manifest(guide))["spec"]["arms"][1]["reflection"]
    assert method["program"]["files"]["learn.py"].count("\n") == 20
    said = reader.follow(guide, {"^plasticity install-agent.*": ""})  # tests/programs runs that download.
    assert all(words in said for words in ("before 0.0 after 1.0", f"+{LESSON}"))
    store = store_of(reader)
    (row,) = store.study("my-method").compare()
    assert (row["arm"], row["against"], row["replicates"]) == ("mine", "playbook", 2)
    assert 0 < row["mean_gain"] < row["against_mean_gain"]  # The same lesson, bought with trial games.
    assert {game["forfeit"] for game in store.lineage("own-agent").games()} == {None}
    assert sum(each["spend_usd"] for each in store.lineages()) == pytest.approx(float(reader.server.bill))


def test_a_plug_in_is_installed_checked_and_run(reader):
    reader.environment["PYTHONPATH"] = str(reader.folder / "site")
    reader.follow(page("guides/add-a-game.md"), {"uv pip install": "uv pip install --target site"})
    assert {game["ending"] for game in store_of(reader).lineage("parity").games()} == {"answered"}
