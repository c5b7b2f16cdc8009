import json
from dataclasses import replace

import pytest

from plasticity.kube.link import Farewell, Report
from plasticity.kube.operator.metrics import lineage_metrics
from plasticity.kube.operator.pod_state import ending_of
from plasticity.kube.operator.status import checkpoint_statuses, only_counts_moved
from plasticity.store.summary import Tally
from tests.kube.scenes import (
    deleting,
    edited,
    later,
    new_view,
    progress,
    reconcile,
    true_conditions,
    with_engine,
    with_sandbox,
)

OOM = {"terminated": {"reason": "OOMKilled", "exitCode": 137}}
KILLED = {"terminated": {"reason": "Error", "exitCode": 137}}


def running(**figures):
    return reconcile(with_engine(new_view(), Report(progress=progress(**figures))))[1]


def test_an_unfinished_split_has_no_score():
    status = running(checkpoints=3, last_games=1).status
    assert (status.checkpoint, status.scores["id"].checkpoint, status.held_out_score) == (2, 1, 50)

    first, second = checkpoint_statuses(progress(checkpoints=2, last_games=1))
    assert (first.state, first.splits["id"].score, first.learning_cost_usd) == ("Complete", 50, 0)
    assert (second.state, second.splits["id"].score, second.learning_cost_usd) == ("Playing", None, 1)


def test_games_without_a_reward_do_not_keep_a_checkpoint_from_finishing():
    found = progress(checkpoints=2, last_games=1)
    for tally in found.checkpoints[1].splits.values():
        tally.ungraded = 1
    found.checkpoints[1].splits["train"] = Tally(ungraded=2)
    status = reconcile(with_engine(new_view(), Report(progress=found)))[1].status
    assert (status.scores["id"].checkpoint, status.held_out_score) == (1, 100)
    assert status.scores["train"].checkpoint == 0
    last = checkpoint_statuses(found)[1]
    assert (last.state, last.splits["id"].score, last.splits["train"].score) == ("Complete", 100, None)


def test_a_studys_lineage_shows_the_curve_that_its_engine_priced():
    place = {"name": "s", "arm": "a", "arms": ["a"], "environment": "hex", "environments": 1, "replicate": 1}
    view = new_view(rounds=1, study=place | {"replicates": {"min": 1, "max": 1}})
    curve = [{"checkpoint": 1, "learning_cost_usd": 7}]
    report = Report(progress=progress(checkpoints=2), farewell=Farewell(1, "complete", curve=curve))
    assert reconcile(with_engine(view, report))[1].status.curve == curve


def test_status_does_not_grow_with_history():
    short, long = (len(running(checkpoints=count).status.model_dump_json()) for count in (2, 200))
    assert long < short + 40  # Only numbers get longer.


def test_a_restarted_operator_changes_nothing_before_it_hears_the_engine():
    view = running()
    assert reconcile(later(replace(view, report=None), 30))[1].status == view.status
    assert true_conditions(reconcile(replace(view, report=None, seconds_unlinked=100))[1]) == {
        "Stalled": "EngineUnreachable"
    }


def test_metrics_come_from_status_alone():
    view = running(checkpoints=2)
    lineage = view.lineage | {"status": json.loads(view.status.model_dump_json(exclude_none=True))}
    samples = [
        sample for family in lineage_metrics([lineage, new_view().lineage]) for sample in family.samples
    ]

    def values(name):
        return [sample.value for sample in samples if sample.name == f"plasticity_lineage_{name}"]

    assert (sum(values("spend_usd")), values("score"), values("forecast_usd")) == (2.5, [50, 50], [9])


@pytest.mark.parametrize(
    ("state", "conditions"),
    [
        ({"state": {"waiting": {"reason": "ImagePullBackOff"}}}, {"Stalled": "ImageUnavailable"}),
        ({"state": {"waiting": {"reason": "ContainerCreating"}}}, {"Reconciling": "Starting"}),
        (
            {
                "state": {
                    "waiting": {
                        "reason": "CreateContainerConfigError",
                        "message": "couldn't find key k in Secret a/b",
                    }
                }
            },
            {"Stalled": "SecretMissing"},
        ),
        (
            {"containerStatuses": [], "conditions": [{"type": "PodScheduled", "status": "False"}]},
            {"Reconciling": "WaitingForRoom"},
        ),
    ],
)
def test_a_pod_that_does_not_start_says_why(state, conditions):
    assert true_conditions(reconcile(with_engine(new_view(), phase="Pending", **state))[1]) == conditions


@pytest.mark.parametrize(
    ("state", "cause"),
    [
        ({}, None),
        ({"state": OOM}, "exited"),
        ({"state": {"terminated": {"reason": "OOMKilled", "exitCode": 86}}}, "out-of-memory"),
        ({"state": KILLED}, None),
        ({"state": KILLED, "phase": "Failed"}, "exited"),
        (
            {
                "phase": "Failed",
                "reason": "Evicted",
                "message": 'Usage of EmptyDir volume "tmp" exceeds the limit',
            },
            "out-of-storage",
        ),
        (
            {
                "phase": "Failed",
                "reason": "Evicted",
                "message": "The node was low on resource: ephemeral-storage.",
            },
            "removed",
        ),
        ({"phase": "Failed", "reason": "DeadlineExceeded", "state": KILLED}, "removed"),
        ({"state": OOM, "conditions": [{"type": "DisruptionTarget", "status": "True"}]}, "removed"),
    ],
)
def test_only_its_own_limits_are_the_agents_fault(state, cause):
    ended = ending_of(with_sandbox(new_view(), "a", **state).sandboxes["a"])
    assert (ended and ended.cause) == cause


def test_a_deleted_pod_is_never_the_agents_fault():
    assert ending_of(deleting(with_sandbox(new_view(), "a", state=OOM).sandboxes["a"])).cause == "removed"


def test_only_the_counts_of_a_running_lineage_may_wait_to_be_written():
    view = running()

    def may_wait(changed):
        return only_counts_moved(view.status, reconcile(changed)[1].status)

    def reporting(progress):
        return replace(view, report=Report(progress=progress))

    spent = progress()
    spent.accounts["train"] += spent.accounts["unconfirmed"]
    assert may_wait(reporting(spent))
    assert not may_wait(view)
    assert not may_wait(edited(reporting(spent), rounds=2))
    assert not may_wait(reporting(progress(checkpoints=2)))
