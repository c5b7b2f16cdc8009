"""One real run, and copies of it whose frozen experiments are edited."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner
from msgspec import to_builtins

from plasticity.api.model import ModelSpec
from plasticity.cli.main import main
from plasticity.games import catalog
from plasticity.models.prices import freeze_prices
from tests.support.lab import Lab
from tests.support.reports import reported

OPUS = Path(__file__).parents[2] / "examples" / "opus-chess.yaml"


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("learned")) as lab:
        lab.games(train=1, id=2)
        lab.printed = lab.run(rounds=4)
        yield lab


def copy(lab, name, edit):
    folder = shutil.copytree(Path(lab.store, lab.name), Path(lab.store, name))
    head = json.loads((folder / "lineage.json").read_text())
    head["experiment"]["name"] = name
    edit(head)
    (folder / "lineage.json").write_text(json.dumps(head))
    return name


def fitted(lab, *arguments):
    result = lab.command("fit", *arguments, "--resamples", 20, "--format", "json")
    return json.loads(result.stdout), " ".join(result.stderr.split())


def through_csv(lab, name, *options):
    path = lab.folder / f"{name}.csv"
    path.write_text(lab.command("results", name, "--format", "csv").stdout)
    return fitted(lab, path, *options)[0][0] | {"prices": "nominal"}


def test_a_run_ends_with_its_plasticity_and_the_command_for_its_report(learned):
    *_, plasticity, report = learned.printed.splitlines()
    [row] = learned.read("fit")
    assert f"({row['status']}; 95% interval {row['ci_low']:,.1f} to {row['ci_high']:,.1f})" in plasticity
    assert report.endswith(f"plasticity report trial --store {learned.store}")


def test_a_store_and_its_csv_files_give_the_same_fit(learned):
    assert [through_csv(learned, "trial")] == fitted(learned, "trial")[0]
    games = learned.folder / "games.csv"
    games.write_text(learned.command("games", "trial", "--format", "csv").stdout)
    by_game = through_csv(learned, "trial", "--interval", "games", "--games", games)
    assert [by_game] == fitted(learned, "trial", "--interval", "games")[0]


def test_nethack_is_normalised_from_a_store_and_from_its_csv(learned):
    def as_nethack(head):
        head["experiment"]["raw_scores"] = True
        head["experiment"]["spec"]["environment"]["preset"] = "nethack"
        head["experiment"]["splits"]["id"]["games"] = 0
        for checkpoint, raw in zip(head["checkpoints"], [213.6, 900, 3000, 6000, 6526.98], strict=True):
            checkpoint["splits"] = {"train": {"games": 1, "points": raw, "raw": [raw]}}

    [row], _ = fitted(learned, copy(learned, "raw", as_nethack))
    assert row == through_csv(learned, "raw")
    cost = learned.read("results")[-1]["learning_cost_usd"]
    assert (row["split"], row["p_average"]) == ("train", pytest.approx(100_000 / cost))


def test_a_plug_ins_raw_points_are_its_own_wherever_they_are_shown(learned):
    def as_plug_in(head):
        head["experiment"]["raw_scores"] = True
        head["experiment"]["spec"]["environment"]["preset"] = "acme.darts"
        for checkpoint, raw in zip(head["checkpoints"], [1, 3.5, 5.8, 6, 6], strict=True):
            checkpoint["splits"]["id"] = {"games": 2, "points": 2 * raw, "raw": [raw, raw]}
            checkpoint["splits"]["train"] = {"games": 1, "points": 9, "raw": [9]}

    [row], notes = fitted(learned, copy(learned, "darts", as_plug_in))
    cost = learned.read("results")[-1]["learning_cost_usd"]
    assert (row["split"], row["status"], row["p_average"]) == ("id", "saturated", pytest.approx(5000 / cost))
    assert (row["s0"], row["a"]) == pytest.approx((1, 5), abs=0.05)
    assert "the environment's own" in notes
    assert row == through_csv(learned, "darts")
    tables, page, _ = reported(learned, "darts")
    assert float(tables["fits"][0]["p_sat"]) == pytest.approx(row["p_sat"])
    assert "6,526.98" not in page and "Normalised" not in page


def test_lineages_shown_together_have_one_named_price_list(learned):
    def listed(day, markup):
        def edit(head):
            model = ModelSpec(provider="anthropic", name="claude-opus-5")
            prices = to_builtins(freeze_prices(model))
            prices["tiers"][0]["output"] = str(markup)
            head["experiment"] |= {"started": f"{day}T00:00:00+00:00", "prices": prices}
            head["experiment"]["spec"] |= {"model": model.model_dump(mode="json"), "budget": {"maxUsd": 1}}

        return edit

    old, new = copy(learned, "old", listed("2026-10-01", 99)), copy(learned, "new", listed("2026-12-01", 7))
    rows, notes = fitted(learned, old, new, "trial")
    assert [row["prices"].split()[-1] for row in rows] == ["2026-12-01", "2026-12-01", "nominal"]
    assert rows[0]["c50"] == rows[1]["c50"] == fitted(learned, old, "--prices", "2026-12-01")[0][0]["c50"]
    assert rows[0]["c50"] != rows[2]["c50"] == fitted(learned, old)[0][0]["c50"]
    assert not notes


def test_differences_are_named_and_never_pooled_silently(learned):
    def changed(head):
        head["experiment"]["spec"]["sandbox"]["cpu"] = 4
        head["experiment"]["prompts"]["system"] += " Try harder."
        head["experiment"]["versions"] = dict.fromkeys(head["experiment"]["versions"], "0")

    _, notes = fitted(learned, "trial", copy(learned, "changed", changed))
    assert "spec.sandbox.cpu differs: 1.0 in trial; 4.0 in changed" in notes
    assert "prompts.system differs" in notes
    assert "versions." in notes

    def as_go(head):
        head["experiment"]["spec"]["environment"]["preset"] = "go"
        head["experiment"]["spec"]["sandbox"]["cpu"] = 4

    both = ["trial", copy(learned, "go", as_go), "--combine"]
    assert "--allow-differences" in learned.command("fit", *both, ends_with=2).stderr
    (*_, combined), notes = fitted(learned, *both, "--allow-differences")
    assert "trial (50%), go (50%)" in combined["note"]
    assert "spec.sandbox.cpu differs" in notes


def test_an_unfinished_checkpoint_enters_no_fit(learned):
    def unfinished(head):
        head["state"] = "running"
        head["checkpoints"][-1]["splits"]["id"]["games"] = 1

    [row], notes = fitted(learned, copy(learned, "unfinished", unfinished))
    assert (row["checkpoints"], "not complete" in notes) == (4, True)


def test_games_added_to_earlier_checkpoints_do_not_make_the_last_look_unfinished(learned):
    def enlarged(head):
        head["experiment"]["more_games"] = {str(index): {"id": 3} for index in range(4)}
        for checkpoint in head["checkpoints"][:4]:
            checkpoint["splits"]["id"]["games"] = 3

    [row], _ = fitted(learned, copy(learned, "enlarged", enlarged))
    assert (row["checkpoints"], row["note"]) == (5, None)


def test_a_plan_counts_games_and_shows_what_more_would_give():
    result = CliRunner().invoke(main, ["plan", str(OPUS), "--format", "json"], env={"PATH": ""})
    plan = json.loads(result.stdout)
    assert (plan["games"], plan["reflections"], plan["calls_high"]) == (840, 20, 840 * 64 + 20 * 50)
    assert 0 < plan["low_usd"] < plan["high_usd"]
    few, *_, many = plan["precision"]
    assert (few["games"], few["ci_low"], many["games"]) == (12, 0, 96)
    assert few["detected"] < 0.9 < many["detected"]
    assert 0 < many["ci_low"] < many["true_p_sat"] < many["ci_high"] < few["ci_high"]


def test_a_plan_has_each_lineage_of_a_study_with_its_gate_and_added_games(tmp_path):
    manifest = yaml.safe_load(OPUS.read_text())
    options = {
        "plain": {},
        "gated": {"reflection": {"gate": {"games": 10}}},
        "more": {"moreGames": [{"checkpoints": [0, 2], "games": 20}]},
    }
    study = [
        manifest | {"metadata": {"name": name}, "spec": manifest["spec"] | {"rounds": 2} | option}
        for name, option in options.items()
    ]
    (path := tmp_path / "study.yaml").write_text(yaml.safe_dump_all(study))
    plan = json.loads(CliRunner().invoke(main, ["plan", str(path), "--format", "json"]).stdout)
    plain, gated, more = plan["lineages"]
    assert (plain["games"], gated["games"], more["games"], plan["games"]) == (120, 160, 136, 416)
    assert gated["low_usd"] - plain["low_usd"] == pytest.approx(plain["work"][0]["low_usd"] * 40 / 48)
    assert "All 3 lineages: 416 games" in CliRunner().invoke(main, ["plan", str(path)]).stdout


def test_a_pilots_range_holds_its_own_cost(learned):
    plan = json.loads(
        learned.command(
            "plan", learned.folder / "manifest-0.yaml", "--pilot", "trial", "--format", "json"
        ).stdout
    )
    assert plan["low_usd"] <= learned.read("costs")["total"] <= plan["high_usd"]
    assert plan["calls_low"] <= len(learned.read("ledger")) <= plan["calls_high"]
    assert all("pilot" in row["basis"] for row in plan["work"])
    assert (
        "plays hex, not chess-hard" in learned.command("plan", OPUS, "--pilot", "trial", ends_with=2).stderr
    )


def test_a_plug_in_is_planned_in_its_own_points_and_has_no_other_for_a_pilot(learned, tmp_path, monkeypatch):
    def as_quiz(head):
        head["experiment"]["spec"]["environment"]["preset"] = "acme.word-quiz"

    preset = replace(catalog.find_preset("chess-hard"), raw_scores=True)
    monkeypatch.setattr("plasticity.protocol.presets.find_preset", lambda *_: preset)
    (path := tmp_path / "own.yaml").write_text(OPUS.read_text().replace("chess-hard", "acme.word-hunt"))
    arguments = ["plan", str(path), "--store", str(learned.store), "--format", "json"]
    plan = json.loads(CliRunner().invoke(main, [*arguments, "--start", "0.2", "--rise", "0.6"]).stdout)
    most = plan["precision"][-1]
    assert 0 < most["ci_low"] < most["true_p_sat"] < most["ci_high"]
    refusal = CliRunner().invoke(main, [*arguments, "--pilot", copy(learned, "quiz", as_quiz)])
    assert "plays acme.word-quiz, not acme.word-hunt" in refusal.stderr


@pytest.mark.parametrize("form", ["table", "csv"])
def test_a_plan_with_nothing_to_fit_says_so(learned, tmp_path, form):
    manifest = yaml.safe_load(OPUS.read_text())
    manifest["spec"]["rounds"] = 0
    (tmp_path / "once.yaml").write_text(yaml.safe_dump(manifest))
    printed = learned.command("plan", tmp_path / "once.yaml", "--format", form).stdout
    assert ("needs 4 finished checkpoints" if form == "table" else "opus-chess,1,40,0,") in printed


@pytest.mark.parametrize("module", ["plasticity.cli.main", "plasticity.kube.operator.status"])
def test_help_and_the_operator_do_without_numpy(module):
    code = f"import sys, {module}; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
