"""A Study on one machine, through the real command."""

import re
import shutil
from datetime import UTC, datetime, timedelta

import pytest
import yaml
from click.testing import CliRunner

import plasticity
from plasticity.cli.main import main
from plasticity_analysis.verdicts import Contrast
from tests.support.lab import PLAY_OUT, Held, bash, scripted, wait_until
from tests.support.model_server import ModelServer

ENVIRONMENTS = [
    {"preset": "hex", "train": {"games": 1, "levels": [100]}},
    {"preset": "go", "train": {"games": 1, "levels": [1]}},
]
POLICY = scripted([bash("true"), PLAY_OUT])


def study(lab, usd, **spec):
    template = {"model": lab.spec["model"], "rounds": 1, "environment": ENVIRONMENTS[0]}
    arms = [{"name": "old"}, {"name": "new", "actor": {"maxCalls": 9}}]
    spec = {"template": template, "arms": arms, "replicates": 2, "budget": {"maxUsd": usd}} | spec
    return [lab.manifest("s") | {"kind": "Study", "spec": spec}]


def states(lab):
    return {row["lineage"]: row["state"] for row in plasticity.open(lab.store).lineages()}


def spent(lab):
    store = plasticity.open(lab.store)
    costs = [store.lineage(name).costs()[0] for name in states(lab)]
    return sum(row["total"] for row in costs), sum(row["unconfirmed"] for row in costs)


def test_it_survives_a_kill_and_a_pause_and_never_passes_its_budget(lab):
    held = Held(POLICY, lambda turns: len(turns) == 3)
    server = lab.serve(held)
    first = lab.start_study(study(lab, 100, environments=ENVIRONMENTS))
    wait_until(lambda: held.reached or not first.process.is_alive())
    assert held.reached, first.output
    assert "Another runner" in lab.start_study(study(lab, 100, environments=ENVIRONMENTS)).ends_with(1)
    first.kill()
    held.released = True

    tight = sum(spent(lab)) + 0.001
    assert "s is paused at its budget" in lab.start_study(
        study(lab, tight, environments=ENVIRONMENTS)
    ).ends_with(3)
    assert sum(spent(lab)) <= tight

    output = lab.start_study(study(lab, 100, environments=ENVIRONMENTS)).ends_with(0)
    names = [
        f"s-{arm}-{game}-{number}" for arm in ("old", "new") for game in ("hex", "go") for number in (1, 2)
    ]
    assert states(lab) == dict.fromkeys(names, "complete")
    assert "whether new learns more than old on go" in output
    confirmed, unconfirmed = spent(lab)
    assert confirmed - 1e-9 <= float(server.bill) <= confirmed + unconfirmed


def test_a_budget_for_one_replicate_leaves_the_arms_even(lab):
    lab.serve(POLICY)
    lab.start_study(study(lab, 100, replicates=1)).ends_with(0)
    one, _ = spent(lab)
    lab.start_study(study(lab, 1.5 * one, replicates=3)).ends_with(3)
    assert (states(lab), spent(lab)) == (dict.fromkeys(["s-new-1", "s-old-1"], "complete"), (one, 0))

    longer = study(lab, 100, replicates=1)
    longer[0]["spec"]["template"]["rounds"] = 2
    output = lab.start_study(longer).ends_with(0)
    assert "s-new-1: checkpoint  2" in output and "budget" not in output.replace(lab.store, "")

    copy = str(lab.folder / "copy")
    lab.command("export", "s", copy)
    shutil.rmtree(f"{copy}/s-new-1")  # As if it had been cut short.
    lab.command("export", "s", copy)
    assert plasticity.open(copy).study("s").compare() == plasticity.open(lab.store).study("s").compare()
    assert lab.command("verify", "s").stdout.count("is sound") == 2


def test_a_stalled_arm_does_not_stop_the_other(lab):
    lab.serve(POLICY)
    arms = [
        {"name": "old"},
        {
            "name": "new",
            "model": {
                "baseUrl": lab.enter_context(ModelServer(POLICY, key="another")).model("anthropic")["baseUrl"]
            },
        },
    ]
    output = lab.start_study(study(lab, 100, arms=arms)).ends_with(2)
    assert "Error in s-new-1: The provider refused the API key" in output
    assert [name for name, state in states(lab).items() if state == "complete"] == ["s-old-1", "s-old-2"]


@pytest.mark.parametrize(("verdict", "replicates"), [("better", 1), ("undecided", 2)])
def test_replicates_stop_once_the_verdict_is_in(lab, monkeypatch, verdict, replicates):
    """A real verdict takes many replicates, so this one is given. tests/kube reaches one from curves."""
    monkeypatch.setattr(Contrast, "verdict", verdict)
    arms = [{"name": name, "model": {"provider": "baseline", "name": name}} for name in ("random", "learner")]
    (manifest,) = study(lab, None, arms=arms, budget=None, replicates={"min": 1, "max": 2})
    (path := lab.folder / "study.yaml").write_text(yaml.safe_dump(manifest))
    lab.command("run", path)
    assert len(states(lab)) == 2 * replicates


def test_arms_that_each_hold_less_than_one_calls_worst_case_take_turns(lab):
    server = lab.serve(POLICY)
    manifests = study(lab, 1e-3, replicates=1)
    worst = float(re.search(r"could cost \$([\d.]+\d)", lab.start_study(manifests).ends_with(3))[1])
    manifests[0]["spec"]["template"]["rounds"] = 0
    manifests[0]["spec"]["budget"]["maxUsd"] = 1.9 * worst
    lab.start_study(manifests).ends_with(0)
    assert 0 < server.bill <= 1.9 * worst


def test_a_changed_template_is_refused_before_any_spend(lab):
    server = lab.serve(POLICY)
    lab.start_study(manifests := study(lab, 100, replicates=1)).ends_with(0)
    calls = len(server.requests)
    manifests[0]["spec"] |= {"replicates": 2}
    manifests[0]["spec"]["template"]["sandbox"] = {"allowImports": True}
    assert "spec.sandbox.allowImports is True" in lab.start_study(manifests).ends_with(2)
    for edit, named in [
        ({"arms": [{"name": "other"}, {"name": "old"}]}, "began with old as its control"),
        ({"environments": ENVIRONMENTS}, "s-old-1 would be paid for and counted again, as s-old-hex-1"),
    ]:
        assert named in lab.start_study(study(lab, 100, **edit)).ends_with(2)
    assert len(server.requests) == calls
    alone = study(lab, 100, arms=[{"name": "other"}], replicates=1)
    assert "began with old as its control" in lab.start_study(alone).ends_with(2)


@pytest.mark.parametrize("kind", ["study", "lineage"])
def test_init_writes_a_manifest_that_plan_takes_and_overwrites_nothing(tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    assert CliRunner().invoke(main, ["init", kind]).exit_code == 0
    planned = CliRunner().invoke(main, ["plan", f"{kind}.yaml"])
    assert planned.exit_code == 0, planned.output
    (tmp_path / f"{kind}.yaml").write_text("mine")
    assert CliRunner().invoke(main, ["init", kind]).exit_code == 2
    assert (tmp_path / f"{kind}.yaml").read_text() == "mine"


def test_a_settlement_reaches_a_lineage_that_has_no_money_left(lab):
    held = Held(POLICY, lambda turns: len(turns) == 3)
    lab.serve(held)
    manifests = study(lab, 100, arms=[{"name": "old"}], replicates=1)
    first = lab.start_study(manifests)
    wait_until(lambda: held.reached or not first.process.is_alive())
    first.kill()
    held.released = True
    assert spent(lab)[1] > 0

    settlement = {"through": f"{datetime.now(UTC) + timedelta(seconds=1):%Y-%m-%dT%H:%M:%SZ}", "billedUsd": 0}
    wait_until(lambda: f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}" >= settlement["through"])
    manifests[0]["spec"] |= {"settlements": {"s-old-1": [settlement]}, "budget": {"maxUsd": 1e-6}}
    lab.start_study(manifests).ends_with(3)
    assert spent(lab)[1] == 0
