"""Several made-up lineages in `compare`, `fit` and `report`."""

import asyncio
import json
import shutil
from pathlib import Path

import pytest

from plasticity.api.model import ModelSpec
from plasticity.cli.options import open_together
from plasticity.results.report.assembly import gather
from tests.support.lab import Lab
from tests.support.made_up import MadeUpGame, Said, inventory_of, priced_model, record_lineage
from tests.support.reports import reported

WINS = {"fast": [0, 5, 7, 7, 7], "slow": [0, 1, 4, 7, 7], "flat": [1, 1, 1, 1, 1], "chess": [1, 3, 6, 6, 6]}


def copy(lab, source, name, **changes):
    folder = shutil.copytree(Path(lab.store, source), Path(lab.store, name))
    head = json.loads((folder / "lineage.json").read_text())
    experiment = head["experiment"]
    experiment["spec"] |= changes.pop("spec", {})
    experiment |= {"name": name} | changes
    (folder / "lineage.json").write_text(json.dumps(head))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    def record(name):
        async def play(key, setup):
            forfeit = "no-tool-call" if name == "flat" and key.number >= 7 - key.checkpoint else None
            return MadeUpGame([Said([])], int(key.number < WINS[name][key.checkpoint]), forfeit)

        def reflect(checkpoint):
            return [inventory_of({"notes.md": str(checkpoint)})]

        preset = "chess-easy" if name == "chess" else "hex"
        asyncio.run(record_lineage(lab.store, name, preset, {"train": 1, "id": 8}, play, reflect, rounds=4))

    with Lab(tmp_path_factory.mktemp("study")) as lab:
        for name in WINS:
            record(name)
        copy(lab, "slow", "seeded", spec={"seed": 1, "rounds": 9})
        copy(lab, "flat", "control", spec={"reflection": {"evidence": "none"}})
        copy(lab, "fast", "upgraded", versions={"made-up": "2"})
        other = ModelSpec.model_validate(priced_model("other")).model_dump(mode="json")
        for seed, source in enumerate(["fast", "slow"], 1):
            copy(lab, source, f"other-{seed}", spec={"seed": seed, "model": other})
        origin = {
            "inventory": "",
            "lineage": "slow",
            "checkpoint": 2,
            "without": [],
            "inherited": {"usd": "12.5"},
        }
        copy(lab, "fast", "fork", origin=origin)
        yield lab


def rows_of(lab, *arguments):
    result = lab.command(*arguments, "--format", "json")
    return json.loads(result.stdout), " ".join(result.stderr.split())


def test_a_control_differs_in_score_and_plasticity_and_is_no_fault(study):
    (control, upgraded), notes = rows_of(study, "compare", "fast", "control", "upgraded")
    assert (control["difference"], control["worse"], control["paired"]) == (-75, 6, True)
    assert control["ci_high"] < 0 and control["p_ci_high"] < 0
    assert upgraded["p_ci_low"] < upgraded["p_difference"] == 0 < upgraded["p_ci_high"]
    assert "Compared: spec.reflection.evidence differs" in notes
    assert "Not like for like: versions.made-up differs" in notes
    assert "Compared: spec.reflection.evidence differs" in rows_of(study, "fit", "fast", "control")[1]


def test_fit_and_compare_show_the_share_of_forfeits(study):
    (path := study.folder / "flat.csv").write_text(study.command("results", "flat", "--format", "csv").stdout)
    for sources, shares in [(["flat", "fast"], [15 / 40, 0]), ([path], [15 / 40])]:
        assert [
            row["forfeit_share"] for row in rows_of(study, "fit", *sources, "--resamples", 0)[0]
        ] == shares
    [row], _ = rows_of(study, "compare", "fast", "flat")
    assert (row["forfeit_share"], row["against_forfeit_share"]) == (5 / 8, 0)
    assert "0.375" in study.command("fit", "flat", "--resamples", 0).stdout
    assert "0.625" in study.command("compare", "fast", "flat").stdout


def test_a_fork_is_lined_up_with_its_parent_and_shows_what_it_inherited(study):
    [row], notes = rows_of(study, "compare", "slow", "fork")
    assert (row["against_checkpoint"], row["checkpoint"], row["inherited_cost_usd"]) == (4, 2, 12.5)
    assert "checkpoint 2 of slow, whose learning cost was $12.5" in notes
    [row], _ = rows_of(study, "compare", "fork", "slow", "--checkpoint", 1)
    assert (row["against_checkpoint"], row["checkpoint"]) == (1, 3)
    assert "12.5" in study.command("fit", "fork", "--resamples", 0).stdout
    (path := study.folder / "fork.csv").write_text(study.command("results", "fork", "--format", "csv").stdout)
    assert rows_of(study, "fit", path, "--resamples", 0)[0][0]["inherited_cost_usd"] == 12.5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fast", "fast"], "two different"),
        (["fast", "chess"], "no games pair"),
        (["fast", "slow", "--split", "ood"], "no finished ood split"),
        (["fast", "slow", "--checkpoint", 9], "checkpoint 9 is not finished"),
    ],
)
def test_what_cannot_be_compared_is_refused(study, arguments, message):
    assert message in study.command("compare", *arguments, ends_with=2).stderr


def test_only_replicates_are_pooled_and_the_default_rows_stay(study):
    names = ["fast", "seeded", "flat", "control", "upgraded", "fork", "chess"]
    rows, _ = rows_of(study, "fit", *names, "--resamples", 0)
    assert [row["lineage"] for row in rows] == names
    [pooled], _ = rows_of(study, "fit", *names, "--resamples", 0, "--replicates")
    assert (pooled["lineages"], pooled["no_rise"]) == ("fast, seeded, flat", 1)
    assert pooled["lowest"] == 0 < pooled["plasticity"] < pooled["highest"] == rows[0]["p_sat"]
    assert "fast, seeded, flat" in study.command("fit", *names[:3], "--resamples", 0).stdout
    study.command("fit", "flat", "control", "--replicates", "--resamples", 0, ends_with=2)


def test_the_report_pools_replicates_names_forks_and_has_the_combined_curve_that_fit_makes(study):
    tables, page, figures = reported(study, "other-1", "other-2", "fork", "fast", "chess")
    assert [row["lineages"] for row in tables["replicates"]] == ["other-1, other-2"]
    for section in ("plasticity", "cost", "money"):
        shown = page.partition(f'<section id="{section}">')[2].partition("</section>")[0]
        assert "checkpoint 2 of slow" in shown and "inherited cost $12.50" in shown
    (*_, combined), _ = rows_of(study, "fit", "fast", "chess", "--combine")
    assert "combined" in figures
    for column in ("p_sat", "ci_low", "ci_high"):
        assert float(tables["fits"][-1][column]) == combined[column]


def test_replicates_share_their_presets_weight_in_the_combined_curve(study):
    (*own, combined), _ = rows_of(study, "fit", "fast", "seeded", "chess", "--combine")
    assert "fast (25%), seeded (25%), chess (50%)" in combined["note"]
    fast, seeded, chess = (row["p_average"] for row in own)
    assert combined["p_average"] == pytest.approx((fast + seeded) / 4 + chess / 2)
    of_report, _ = gather(open_together(study.store, ["fast", "seeded", "chess"], None))
    assert of_report.tables["fits"][-1]["p_sat"] == combined["p_sat"]
    unlike = ["fast", "control", "chess", "--combine", "--allow-differences"]
    assert "are not replicates" in study.command("fit", *unlike, ends_with=2).stderr
