"""A Study of 2 arms, 2 environments and 2 replicates, as a researcher runs it while pods are killed."""

import json
import os
import sys
from decimal import Decimal
from pathlib import Path

import pytest
import yaml

from tests.cluster.installation import ROOT, UNSERVED, admin
from tests.cluster.kubectl import HANG_SECONDS, Failed, Namespace, manifest, run, until
from tests.cluster.scraper import dashboards, scraping
from tests.cluster.scripted_model import bash, reflect

pytestmark = pytest.mark.cluster

TOO_LITTLE, ENOUGH = Decimal("0.024"), Decimal(4)
IDLE_CALLS = 40
STUDY = """\
apiVersion: plasticity.dev/v1alpha1
kind: Study
metadata: {{name: tiny}}
spec:
  template:
    model: {model}
    environment: {{preset: hex, train: {{games: 1, levels: [1]}}, id: {{games: 0}}}}
    rounds: 1
    parallelism: 1
    sandbox: {{cpu: 0.1, memory: 200Mi}}
  arms:
    - {{name: old}}
    - {{name: new, actor: {{maxCalls: 90}}}}
  environments:
    - {{name: easy}}
    - {{name: hard, train: {{levels: [2]}}}}
  replicates: 2
  budget: {{maxUsd: {budget}}}
"""


class Study:
    def __init__(self, lab, model):
        self.lab, self.model = lab, model
        self._model_spec = model.spec(Namespace(lab.name), maxOutputTokens=512)

    @property
    def status(self):
        return self.lab.get("study", "tiny").get("status", {})

    @property
    def lineages(self):
        found = self.lab.get("lineages", "-l", "plasticity.dev/study=tiny")["items"]
        return {each["metadata"]["name"]: each for each in found}

    def apply(self, budget, **changes):
        document = yaml.safe_load(STUDY.format(model=json.dumps(self._model_spec), budget=budget))
        self.lab.apply(document | {"spec": document["spec"] | changes})

    def wait(self, condition):
        try:
            self.lab.kubectl(
                "wait", f"--for=condition={condition}", f"--timeout={HANG_SECONDS}s", "study/tiny"
            )
        except Failed as failure:
            raise Failed(f"{failure}\n{self.lab.kubectl('get', 'plasticity', '-o', 'wide')}") from None
        return next(found for found in self.status["conditions"] if found["type"] == condition)


def reflect_at_length(conversation, call):
    """So that no lineage can finish on TOO_LITTLE. Each that did would start the others again."""
    return bash("true") if call < IDLE_CALLS else reflect(conversation, call - IDLE_CALLS)


def kill_the_operator():
    admin.kubectl("delete", "pod", "-l", "plasticity.dev/role=operator", "--grace-period=1")


@pytest.fixture(scope="module")
def study(serve_model, researcher):
    return Study(researcher("studies"), serve_model(reflection=reflect_at_length))


def test_an_operator_without_the_crd_runs_lineages_and_takes_it_up_when_it_comes(study):
    run("kubectl", "delete", "crd", "studies.plasticity.dev")
    try:
        kill_the_operator()
        spec = {"model": {"provider": "baseline", "name": "random"}, "environment": {"preset": "hex"}}
        Namespace(UNSERVED).apply(manifest("before-studies", spec))
        lineage = Namespace(UNSERVED).existing("before-studies")
        lineage.wait_for_stall("NamespaceNotServed")
        lineage.delete()
    finally:
        run("kubectl", "apply", "-f", ROOT / "crds/studies.yaml")
    run("kubectl", "wait", "--for=condition=Established", "crd/studies.plasticity.dev")
    study.apply(ENOUGH, replicates="two")
    assert "spec.replicates" in study.wait("Stalled")["message"]


@pytest.mark.parametrize(
    ("fault", "named"),
    [
        ({"rouns": 3}, "rouns: unknown field"),
        ({"startFrom": {"folder": "here"}}, "spec.startFrom.folder"),
        ({"model": {"baseUrl": None}}, "baseUrl is required"),
    ],
)
def test_one_bad_arm_stalls_it_before_any_spend(study, fault, named):
    study.apply(ENOUGH, arms=[{"name": "old"}, {"name": "new"} | fault])
    assert named in study.wait("Stalled")["message"]
    assert not study.lineages
    assert not study.model.requests


def test_it_stops_within_its_budget_though_an_engine_and_the_operator_are_killed(study):
    model = study.model
    model.hold("actor", from_call=1)
    study.apply(TOO_LITTLE)
    model.wait_for_held(4)

    Namespace("studies").kubectl("delete", "pod", "tiny-new-easy-1-engine", "--grace-period=1")
    study.lab.existing("tiny-old-easy-1").patch(budget={"maxUsd": 100})
    kill_the_operator()
    model.release()

    assert study.wait("Paused")["reason"] == "BudgetReached"
    assert TOO_LITTLE / 4 < model.bill + model.lost_bill <= TOO_LITTLE
    assert study.status["spendUsd"] >= round(float(model.bill + model.lost_bill), 4)
    assert sum(Decimal(str(each["shareUsd"])) for each in study.status["lineages"]) <= TOO_LITTLE
    assert study.lineages["tiny-old-easy-1"]["spec"]["budget"]["maxUsd"] < TOO_LITTLE


def test_a_raised_budget_completes_it(study, store):
    study.apply(ENOUGH, suspend=True)
    assert study.wait("Paused")["reason"] == "Suspended"
    study.apply(ENOUGH)
    assert "whether new learns more than old on easy" in study.wait("Complete")["message"]

    costs = [store.command("costs", study.lab.existing(name)) for name in study.lineages]
    assert sum(each["total"] for each in costs) == pytest.approx(float(study.model.bill), abs=1e-6)
    spent = sum(each["total"] + each["unconfirmed"] for each in costs)
    assert study.status["spendUsd"] == pytest.approx(spent, abs=1e-4)
    header, row = study.lab.kubectl("get", "studies").splitlines()
    assert header.split() == ["NAME", "LINEAGES", "SPEND-USD", "BUDGET-USD", "STATE", "VERDICT", "AGE"]
    assert row.split()[1:-1] == ["8/8", str(study.status["spendUsd"]), "4", "Complete", "2", "undecided"]


def test_compare_gives_the_verdict_of_its_status(study):
    command = Path(sys.executable).with_name("plasticity"), "compare", "tiny", "-n", "studies"
    as_researcher = os.environ | {"KUBECONFIG": str(study.lab.command[-1])}
    rows = json.loads(run(*command, "--format", "json", env=as_researcher))

    assert len(rows) == 2
    for row, shown in zip(rows, study.status["comparisons"], strict=True):
        assert (row["environment"], row["replicates"]) == (shown["environment"], 2)
        assert [row["difference"], row["ci_low"]] == pytest.approx([shown["difference"], shown.get("ciLow")])


def test_every_query_of_its_dashboard_returns_data(study, tmp_path):
    board = dashboards()["plasticity-study"]
    with scraping(tmp_path) as prometheus:
        until(lambda: prometheus.empty_queries(board, namespace="studies", study="tiny") == [])


def test_an_arm_cannot_change_between_replicates(study):
    study.apply(ENOUGH, replicates=3, arms=[{"name": "old"}, {"name": "new", "actor": {"maxCalls": 50}}])
    stall = study.wait("Stalled")
    assert (stall["reason"], "spec.actor" in stall["message"]) == ("ExperimentChanged", True)
    assert len(study.lineages) == 8


def test_deleting_it_deletes_its_lineages_and_keeps_their_records(study, store):
    study.lab.kubectl("delete", "study", "tiny")
    until(lambda: not study.lineages)
    assert store.objects(study.lab.existing("tiny-new-hard-2"))


def test_applied_again_it_counts_its_earlier_spend_before_any_lineage_begins(study):
    study.apply(ENOUGH, suspend=True)
    study.wait("Paused")
    assert study.status["spendUsd"] >= round(float(study.model.bill), 4)
    assert (len(study.status["lineages"]), study.lineages) == (8, {})
    study.lab.kubectl("delete", "study", "tiny")
