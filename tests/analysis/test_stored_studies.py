"""A made-up Study in `compare`, `fit`, `plan` and the Python API."""

import asyncio
import json

import pandas as pd
import pytest
import yaml
from msgspec.structs import replace

import plasticity
from plasticity.errors import BadInput
from plasticity.results.together import Together
from plasticity.run.study_curves import curve_among, curve_of_member
from plasticity.store.locations import open_store
from plasticity.store.records import Terms
from plasticity.store.studies import lineages_named, members
from plasticity_analysis import compare_arms
from tests.analysis.test_studies import copy, rows_of
from tests.report.studies import write_studies
from tests.support.lab import Lab
from tests.support.made_up import MadeUpGame, Said, inventory_of, priced_model, record_lineage

WINS = {"flat": [1, 1, 2, 1, 1], "slow": [1, 2, 1, 2, 2], "fast": [1, 7, 8, 7, 8], "faster": [1, 8, 8, 8, 7]}
ARMS = {"old": ["flat", "slow", "flat", "slow"], "new": ["fast", "fast", "faster", "faster"]}


def join(lab, study, arm, replicate, source, planned=4, **changes):
    place = {"name": study, "arm": arm, "arms": list(ARMS), "environment": "hex", "environments": 1}
    place |= {"replicate": replicate, "replicates": {"min": planned, "max": planned}}
    copy(lab, source, f"{study}-{arm}-{replicate}", spec={"seed": replicate, "study": place}, **changes)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    def record(name, wins, win=1, loss=0, **more):
        async def play(key, setup):
            return MadeUpGame([Said([])], win if key.number < wins[key.checkpoint] else loss)

        def reflect(checkpoint):
            return [inventory_of({"notes.md": str(checkpoint)})]

        asyncio.run(record_lineage(lab.store, name, "hex", {"train": 8}, play, reflect, rounds=4, **more))

    with Lab(tmp_path_factory.mktemp("study")) as lab:
        for name, wins in WINS.items():
            record(name, wins)
        record("begun", WINS["fast"], upto=1)
        record("graded", WINS["fast"], 0.55, 0.4)
        for arm, sources in ARMS.items():
            for replicate, source in enumerate(sources, 1):
                join(lab, "trial", arm, replicate, source)
                join(lab, "trial-raised", arm, replicate, source, planned=2 if replicate <= 2 else 4)
        join(lab, "trial-raised", "old", 5, "flat", planned=5, versions={"made-up": "2"})
        join(lab, "trial-raised", "new", 5, "begun", planned=5)
        yield lab


def test_a_study_a_file_of_its_results_and_python_give_one_verdict(lab):
    shown = lab.command("compare", "trial").stdout
    assert shown.startswith("new learns more than old on hex: over the first $")
    rows, _ = rows_of(lab, "compare", "trial")
    assert [(row["replicates"], row["verdict"]) for row in rows] == [(4, "better")]
    assert rows[0]["against_mean_gain"] == pytest.approx(12.5 * (1 / 4 + 2.5 / 4) / 2)
    study = plasticity.open(str(lab.store)).study("trial")
    assert study.compare() == rows == compare_arms(study.results())
    text = lab.command("results", "trial-old-1", "--format", "csv").stdout
    assert ",arm,replicate,min_replicates,max_replicates,complete" in text


def test_a_study_stops_by_the_prices_of_its_verdict_though_later_replicates_were_billed_at_others(tmp_path):
    async def play(key, setup):
        return MadeUpGame([Said([])], key.checkpoint if key.number < 2 else 0)

    def reflect(checkpoint):
        return [inventory_of({"notes.md": "Look."})]

    with Lab(tmp_path) as lab:
        for name, price in ("cheap", 5), ("dear", 50):
            model = priced_model("made-up", price)
            asyncio.run(
                record_lineage(lab.store, name, "hex", {"train": 4}, play, reflect, rounds=1, model=model)
            )
        for arm in ARMS:
            join(lab, "s", arm, 1, "cheap", started="2030-01-01T00:00:00Z")
            join(lab, "s", arm, 2, "dear", started="2030-01-02T00:00:00Z")
        shown = [row["learning_cost_usd"] for row in rows_of(lab, "results", "s")[0]]
        found = members(store := open_store(lab.store), "s")
        local = [row for each in found for row in curve_among(each, found)]
        cluster = [row for each in found for row in curve_of_member(store, each.keys.name)]
        assert [row["learning_cost_usd"] for row in local] == shown == [0, 1] * 4
        assert cluster == local


def test_results_and_costs_take_a_studys_name(lab):
    (path := lab.folder / "trial.csv").write_text(lab.command("results", "trial", "--format", "csv").stdout)
    assert rows_of(lab, "compare", path)[0] == [
        pytest.approx(row) for row in rows_of(lab, "compare", "trial")[0]
    ]
    costs, _ = rows_of(lab, "costs", "trial")
    assert (len(costs), costs[0]) == (8, rows_of(lab, "costs", "trial-old-1")[0])
    assert "trial-new-4" in lab.command("results", "trial").stdout
    for command in ("describe", "ablate"):
        assert "such as trial-old-1" in lab.command(command, "trial", ends_with=2).stderr


def test_a_spreadsheets_file_of_arms_gives_the_same_rows(lab):
    study = plasticity.open(str(lab.store)).study("trial")
    frame = pd.DataFrame(study.results()).astype({"replicate": float}).rename(columns=str.title)
    frame.to_csv(path := lab.folder / "arms.csv", sep=";", decimal=",", encoding="utf-16", index=False)
    assert rows_of(lab, "compare", path)[0] == [pytest.approx(row) for row in study.compare()]
    assert rows_of(lab, "compare", path, "--control", "new")[0][0]["verdict"] == "worse"
    assert "no row's arm is 'newer'" in lab.command("compare", path, "--control", "newer", ends_with=2).stderr
    pooled, _ = rows_of(lab, "fit", path, "--replicates", "--resamples", 0)
    assert [row["status"] for row in pooled] == [row["status"] for row in study.fit(resamples=0)]
    assert [(row["arm"], row["status"]) for row in pooled] == [("old", "no-rise"), ("new", "saturated")]


def test_added_unfinished_and_unlike_replicates_are_allowed_for_and_named(lab):
    [planned], _ = rows_of(lab, "compare", "trial")
    [raised], notes = rows_of(lab, "compare", "trial-raised")
    assert (raised["replicates"], raised["difference"]) == (4, planned["difference"])
    assert raised["ci_low"] < planned["ci_low"]
    assert "added to the 2 that were first planned" in notes
    assert "Left out, as unfinished: trial-raised-new-5" in notes
    assert notes.count("Not like for like: versions.made-up differs") == 1


def test_what_holds_for_every_lineage_is_said_once(tmp_path):
    with Lab(tmp_path) as lab:
        asyncio.run(write_studies(lab.store))
        said = lab.command("fit", "trial", ends_with=2).stderr
    assert said.count("A fit needs") == 2
    assert "trial-new-3, trial-old-4: A fit needs 4 finished checkpoints, and each has 3." in said
    assert "and trial-new-4 has 2." in said


def test_a_price_list_that_serves_in_several_roles_is_named_once(lab):
    [lineage, other] = lineages_named(open_store(lab.store), "flat", "slow")
    own = other.head.experiment
    reflector = Terms("reflection", "wiser", replace(own.prices, source="dearer"), 1000)
    other.head.experiment = replace(own, reflector=reflector)
    assert Together([lineage, other], "billed").price_lists == "manifest; dearer"


def test_two_lineages_are_not_taken_for_two_models(lab):
    assert "single lineages, not models" in rows_of(lab, "compare", "flat", "fast")[1]
    assert "does not apply" in lab.command("compare", "trial", "-c", 1, ends_with=2).stderr
    with pytest.raises(BadInput, match="a Study named 'flat'"):
        plasticity.open(str(lab.store)).study("flat")


def test_fractional_scores_reach_the_fit_with_their_spread(lab):
    graded = plasticity.open(str(lab.store)).lineage("graded")
    assert graded.results()[0]["score_sd"] == pytest.approx(15 / 8**0.5)
    assert graded.fit(resamples=0)[0]["status"] == "saturated"


def test_the_plan_of_a_study_fits_a_screen_and_learns_from_a_pilot(lab):
    spec = {"template": {"environment": {"preset": "hex"}}, "replicates": {"min": 4, "max": 12}}
    spec |= {
        "arms": [{"name": arm, "model": priced_model("made-up")} for arm in ARMS],
        "budget": {"maxUsd": 50},
    }
    manifest = {"apiVersion": "plasticity.dev/v1alpha1", "kind": "Study", "metadata": {"name": "next"}}
    (path := lab.folder / "next.yaml").write_text(yaml.safe_dump(manifest | {"spec": spec}))
    shown = lab.command("plan", path).stdout
    assert len(shown.splitlines()) <= 30
    assert "Its budget of $50.00 covers " in shown
    assumed = json.loads(lab.command("plan", path, "--format", "json").stdout)
    assert assumed["games"] == 12 * sum(arm["games"] for arm in assumed["arms"])
    few, many = (row["difference"] for row in assumed["detects"])
    assert few > many > 0
    piloted, _ = rows_of(lab, "plan", path, "--pilot", "trial", "--difference", 10)
    assert "the pilot's 4 replicates" in piloted["basis"]
    assert 2 < piloted["needs"][0]["replicates"] < assumed["needs"][1]["replicates"]
    assert "up to 12 replicates" in shown and "expect no verdict" not in shown
    path.write_text(yaml.safe_dump(manifest | {"spec": spec | {"replicates": 2}}))
    shown = lab.command("plan", path).stdout
    assert "next: 2 replicates" in shown and "expect no verdict" in shown
