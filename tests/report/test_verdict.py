"""The report of a Study."""

import csv
import json
import re

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

from plasticity.cli.main import main
from plasticity_analysis.report.sections.verdict import across_replicates
from plasticity_analysis.report.style import COLOURS
from plasticity_analysis.series import Series
from tests.report.lineages import run_report

COLOURS_BY_FIGURE = """figures => figures.map(figure => [figure.dataset.name, figure.innerHTML])"""


def test_it_opens_with_the_verdict_that_compare_gives(study_reader, study_store, study_report):
    compared = CliRunner().invoke(main, ["compare", "trial", "--store", str(study_store), "--format", "json"])
    first = study_reader.page.locator("section").first
    said = first.locator("h2 + .answer").text_content()
    assert said.startswith("new learns more than old on hex") and said in " ".join(compared.stderr.split())
    with (study_report / "tables" / "contrasts.csv").open() as file:
        [row], [wanted] = csv.DictReader(file), json.loads(compared.stdout)
    assert float(row["ci_low"]) == pytest.approx(wanted["ci_low"])
    # The fourth of `old` has no partner, so it is in neither the verdict nor the curve.
    assert "(3 of old, 3 of new)" in first.locator(".answer + figure").text_content()
    assert "Left out, as unfinished: trial-new-4" in first.text_content()


def test_each_arm_has_one_colour_throughout(study_reader):
    figures = dict(study_reader.page.locator("figure").evaluate_all(COLOURS_BY_FIGURE))
    used = {name: set(re.findall("|".join(COLOURS), svg)) for name, svg in figures.items()}
    assert used.pop("money") == set()
    assert {"arms-trial-hex", "cost-hex", "checkpoints-hex"} <= used.keys()
    assert all(colours == set(COLOURS[:2]) for colours in used.values())
    assert figures["checkpoints-hex"].count("new (new-model)") == figures["checkpoints-hex"].count("<svg")


def test_the_band_is_students_interval_between_checkpoints():
    curves = [([0, 2], [0, 40]), ([0, 4], [10, 50]), ([0, 1, 2], [0, 60, 70])]
    arm = [Series("", None, "percent", (), cost, [], score, None, None, ()) for cost, score in curves]
    [mean], [reach] = across_replicates(arm, np.array([1.0]))
    wanted = stats.ttest_1samp([20, 20, 60], 0).confidence_interval()
    assert (mean - reach, mean + reach) == pytest.approx(tuple(wanted))


def test_ungraded_and_fractional_games_are_no_wins_or_losses(study_reader):
    assert study_reader.page.locator("#picker .chip").all_text_contents()[:3] == [
        "0.184",
        "ungraded",
        "0.216",
    ]
    study_reader.open_game("trial-old-1/checkpoint_000_train_001")
    assert "ungraded" in study_reader.text("#game-facts")


def test_an_ablation_ranks_artifacts_and_arms_without_rounds_are_compared_by_score(study_store, tmp_path):
    run_report(study_store, "ablation", "once", "trial-new-1", "--out", tmp_path)
    tables = {
        path.stem: list(csv.DictReader(path.read_text().splitlines())) for path in tmp_path.glob("tables/*")
    }
    assert [(row["artifact"], row["effect"], row["games"]) for row in tables["artifacts"]] == [
        ("AR-0001", "50.0", "2")
    ]
    assert [(row["lineage"], row["difference"]) for row in tables["scores"]] == [("once-strong-1", "50.0")]
    assert "contrasts" not in tables
    assert "tools/search.py (AR-0001)" in (tmp_path / "figures" / "artifacts-1.svg").read_text()
