"""A Study's name or a glob in place of a lineage's, tables for LaTeX, and lineages that have not started."""

import json
import shutil
import subprocess
import sys

import pytest

import plasticity
from plasticity.cli.output import table
from plasticity.errors import BadInput
from plasticity.results.kinship import differing_settings
from plasticity.store.locations import open_store
from plasticity.store.studies import members
from tests.analysis.test_studies import copy
from tests.store.test_deleting import record
from tests.support.lab import Lab

ODD = [r"\input{/etc/hostname} 100% a_b & #1 $x^2$ ~", "[first] a|b <c> --flag ,,", '*star !` "q" it\'s']


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Lab(tmp_path_factory.mktemp("names")) as lab:
        record(lab, "s-a-1", study="s"), record(lab, "s-a-2", study="s"), record(lab, "s-alone")
        yield lab


@pytest.mark.parametrize(
    "command", ["list", "results", "games", "costs", "ledger", "reuse", "inventory list"]
)
def test_every_table_takes_studies_and_globs_and_gives_latex(lab, command):
    def whose(*names):
        rows = json.loads(lab.command(*command.split(), *names, "--format", "json").stdout)
        return list(dict.fromkeys(row["lineage"] for row in rows))

    assert whose("s") == whose("s-a-[12]") == ["s-a-1", "s-a-2"]
    assert whose("*alone") == ["s-alone"]
    assert whose("s-a-2", "s*") == ["s-a-2", "s-a-1", "s-alone"]
    assert "s-a-2" in lab.command(*command.split(), "s").stdout
    assert "has no lineage 't*'" in lab.command(*command.split(), "s", "t*", ends_with=2).stderr
    for name in "s", "s-alone":
        latex = lab.command(*command.split(), name, "--format", "latex").stdout
        assert latex.startswith("\\begin{tabular}") and latex.endswith("\\end{tabular}\n")


def test_a_command_for_one_lineage_takes_a_glob_that_matches_one(lab):
    assert "s-alone" in lab.command("describe", "*lone").stdout
    assert "matches 3 lineages" in lab.command("describe", "s*", ends_with=2).stderr
    assert "s is a Study" in lab.command("describe", "s", ends_with=2).stderr
    assert "Score on train, less that of s-a-1" in lab.command("compare", "s-a*").stdout


def test_commands_that_go_one_by_one_take_them_too(lab):
    assert lab.command("repair", "s-a-?").stdout == "s-a-1 needs no repair.\ns-a-2 needs no repair.\n"
    audited = lab.command(
        "verify", "s", "*lone", "--format", "latex", ends_with=1
    )  # Their moves are made up.
    assert audited.stdout.count(" & False & ") == 3
    lab.command("export", "s-a-2", "*lone", lab.folder / "copy")
    assert [row["lineage"] for row in plasticity.open(lab.folder / "copy").lineages()] == ["s-a-2", "s-alone"]


def test_a_plan_counts_one_in_the_singular_and_gives_latex(lab):
    (path := lab.folder / "one.yaml").write_text(json.dumps(lab.manifest()))
    assert "1 checkpoint, 1 game and 0 reflections" in lab.command("plan", path).stdout
    assert lab.command("plan", path, "--format", "latex").stdout.startswith("\\begin{tabular}")


def test_python_takes_the_same_names_and_refuses_a_store_that_is_not_there(lab):
    store = plasticity.open(lab.store)
    assert [row["lineage"] for row in store.lineages("*lone", "s")] == ["s-alone", "s-a-1", "s-a-2"]
    assert store.lineage("*-2").games()[0]["lineage"] == "s-a-2"
    with pytest.raises(BadInput, match="no store at"):
        plasticity.open(lab.folder / "typo").lineages()
    with pytest.raises(BadInput, match="the folder above"):
        plasticity.open(f"{lab.store}/s-alone").lineages()


def test_a_studys_environments_may_differ_but_its_replicates_may_not(tmp_path):

    with Lab(tmp_path) as lab:
        record(lab, "s-a-1", study="s")
        place = members(store := open_store(lab.store), "s")[0].head.experiment.stored_spec["study"]
        copy(
            lab,
            "s-a-1",
            "s-a-big-1",
            spec={"study": place | {"environment": "big"}},
            versions={"made-up": "2"},
        )
        assert not differing_settings(members(store, "s"))
        copy(lab, "s-a-1", "s-a-2", spec={"study": place | {"replicate": 2}}, versions={"made-up": "2"})
        assert [path for path, _ in differing_settings(members(store, "s"))] == ["versions.made-up"]


def test_latex_keeps_text_as_text():
    lines = table([{"a_b": text, "usd": -1.5} for text in ODD], form="latex").splitlines()
    assert lines[:4] == [r"\begin{tabular}{lr}", r"\toprule", r"a\_b & usd \\", r"\midrule"]
    assert lines[4].startswith(
        r"\textbackslash{}input\{/etc/hostname\} 100\% a\_b \& \#1 \$x\textasciicircum{}"
    )
    assert lines[5].startswith(r"{[}first] a\textbar{}b") and lines[5].endswith(r" & $-$1.5 \\")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="TeX is too large to install for CI")
def test_latex_compiles(lab, tmp_path):
    tables = table([{"text": text} for text in ODD], form="latex")
    tables += "\n\n" + lab.command("results", "s", "--format", "latex").stdout
    source = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{tables}\end{{document}}"
    (tmp_path / "t.tex").write_text(source)
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "t"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout


@pytest.fixture
def cluster(lab, tmp_path, monkeypatch):
    """Only kubectl's answers are stood in for. The cluster's own tests use the real one."""
    waiting = {"store": "s3://b", "state": "Queued", "conditions": [{"message": "It waits for its turn."}]}
    lineages = {
        "late": {"spec": {"study": {"name": "begun"}}, "status": waiting},
        "new": {"spec": {"startFrom": {"lineage": "s-alone"}}},
        "s-a-1": {"spec": {"study": {"name": "s"}}, "status": waiting | {"startedAt": "then"}},
    }
    answers = {
        "lineages": [
            {"kind": "Lineage", "metadata": {"name": name}} | each for name, each in lineages.items()
        ],
        "studies": [{"kind": "Study", "metadata": {"name": "empty"}}],
    }
    (tmp_path / "kubectl").write_text(
        f"#!{sys.executable} -S\nimport json, sys\n"
        f"print(json.dumps({{'items': {answers}.get(sys.argv[-1].split('.')[0])}}))"
    )
    (tmp_path / "kubectl").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    store = open_store(lab.store)
    monkeypatch.setattr("plasticity.kube.store_access.ClusterStores._reach", lambda *_: store)
    return lambda *arguments: lab.command(*arguments, "-n", "lab", ends_with=2).stderr


def test_a_cluster_lineage_that_has_not_started_says_so(cluster):
    for name in "late", "begun", "la*":
        said = cluster("results", name)
        assert "Lineage late in namespace lab has not started yet. It is Queued: It waits" in said
    assert "has not started yet. The operator has not" in cluster("games", "new")
    assert "Study empty in namespace lab has not started" in cluster("compare", "empty")
    assert "has no lineage 'typo'" in cluster("results", "typo")


def test_records_that_the_cluster_still_needs_are_not_deleted(cluster):
    assert "kubectl -n lab delete study s" in cluster("delete", "s", "--yes")
    assert "kubectl -n lab delete lineage new" in cluster("delete", "s-alone", "--yes")
