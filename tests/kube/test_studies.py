import asyncio
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.kube.operator.api import Refused
from plasticity.kube.operator.http_server import exposition
from plasticity.kube.operator.nulls import LAST_APPLIED
from plasticity.kube.operator.objects import CONFIG_MAPS, LINEAGES, STUDIES
from plasticity.kube.operator.study_metrics import study_metrics
from tests.kube.scenes import SPEC
from tests.kube.study_scene import STUDY, Killed, Scene
from tests.support.prometheus import tool

FIRST = ["s-old-1", "s-new-1"]


async def begun(**spec):
    scene = Scene(**spec)
    await scene.reconcile()
    return scene


async def finish(scene, usd=10, gain=lambda name: 0, worst=0):
    for _ in range(30):
        for name in scene.lineages:
            scene.play(name, usd, gain=gain(name), worst=worst)
        await scene.reconcile()
        if scene.status["state"] not in ("Starting", "Running"):
            return
    raise AssertionError(scene.status)


def new_is_better(name):
    return 40 * ("new" in name) + int(name[-1])


async def test_it_goes_replicate_by_replicate_to_a_verdict():
    scene = await begun(replicates=3, budget={"maxUsd": 90})
    assert scene.budgets == dict.fromkeys(FIRST, 15)
    assert scene.status["progress"] == "0/6"

    await finish(scene, gain=new_is_better)
    state, _, message = scene.ready
    assert (state, scene.status["progress"], scene.status["spendUsd"]) == ("Complete", "6/6", 60)
    assert (scene.status["verdict"], scene.status["comparisons"][0]["difference"]) == ("better", 20)
    assert message.startswith("new learns more than old on hex")

    text = exposition(study_metrics([scene.study], scene.lineages.values())).decode()
    tool("promtool", "check", "metrics", stdin=text)
    assert 'plasticity_study_budget_used_usd{namespace="default",study="s"} 60.0' in text
    assert 'bound="estimate",environment="hex",namespace="default",study="s"} 20.0' in text


@pytest.mark.parametrize(("gain", "lineages"), [(new_is_better, 6), (lambda name: int(name[-1]), 10)])
async def test_replicates_are_added_only_until_the_verdict_is_in(gain, lineages):
    scene = await begun(replicates={"min": 3, "max": 5}, budget={"maxUsd": 500})
    await finish(scene, gain=gain)
    assert (scene.status["state"], len(scene.lineages)) == ("Complete", lineages)


async def test_a_raised_budget_resumes_it():
    scene = await begun(budget={"maxUsd": 12})
    await finish(scene)
    assert (scene.status["state"], scene.billed) == ("BudgetReached", 12)
    assert ("Warning", "BudgetReached") in scene.events

    scene.edit(STUDIES, "s", budget={"maxUsd": 40})
    await scene.reconcile()
    await finish(scene)
    assert (scene.status["state"], scene.billed) == ("Complete", 40)


async def test_suspending_holds_every_lineage_and_begins_none():
    scene = await begun()
    scene.play("s-old-1", 10)
    scene.edit(STUDIES, "s", suspend=True)
    await scene.reconcile()
    assert scene.status["state"] == "Pausing"
    await finish(scene)
    assert (scene.status["state"], list(scene.lineages), scene.billed) == ("Suspended", FIRST, 10)

    scene.edit(STUDIES, "s", suspend=False)
    await scene.reconcile()
    await finish(scene)
    assert scene.status["state"] == "Complete"


@pytest.mark.parametrize(
    ("arm", "reason", "named"),
    [
        ({"rouns": 3}, "InvalidSpec", "rouns: unknown field"),
        ({"budget": {"maxUsd": 1}}, "InvalidSpec", "spec.arms[1].budget"),
        ({"model": {"apiKeySecretRef": None}}, "KeyMissing", "spec.model.apiKeySecretRef"),
        ({"sandbox": {"cpu": 200}}, "SandboxTooLarge", "spec.sandbox"),
    ],
)
async def test_one_bad_arm_stalls_it_before_any_begins(arm, reason, named):
    scene = await begun(arms=[{"name": "old"}, {"name": "new"} | arm])
    assert scene.ready[:2] == ("Stalled", reason)
    assert named in scene.ready[2]
    assert not scene.lineages

    scene.edit(STUDIES, "s", arms=STUDY["arms"])
    await scene.reconcile()
    assert list(scene.lineages) == FIRST


@pytest.mark.parametrize(("edited", "effort"), [({}, None), ({"rounds": 2}, "high")])
async def test_a_null_that_kubectl_dropped_still_takes_its_field_away(edited, effort):
    template = STUDY["template"] | {"model": SPEC["model"] | {"reasoningEffort": "high"}}
    scene = Scene(template=template, arms=[{"name": "plain", "model": {}} | edited])
    applied = {"spec": {"arms": [{"name": "plain", "model": {"reasoningEffort": None}}]}}
    scene.study["metadata"]["annotations"] = {LAST_APPLIED: json.dumps(applied)}
    await scene.reconcile()
    assert scene.lineages["s-plain-1"]["spec"]["model"].get("reasoningEffort") == effort


async def test_a_bad_edit_begins_nothing_but_suspend_and_a_lower_budget_still_act():
    scene = await begun()
    scene.edit(STUDIES, "s", replicates="many", suspend=True, budget={"maxUsd": 10})
    await scene.reconcile()
    assert scene.ready[:2] == ("Stalled", "InvalidSpec")
    assert scene.budgets == dict.fromkeys(FIRST, pytest.approx(5))
    assert all(each["spec"]["suspend"] for each in scene.lineages.values())


async def test_a_stalled_lineage_stops_no_other():
    scene = await begun()
    scene.play("s-old-1", 0, "Stalled")
    await scene.reconcile()
    assert scene.ready[:2] == ("Running", "LineageStalled")
    for name in "s-new-1", "s-old-2", "s-new-2":
        scene.play(name, 10)
        await scene.reconcile()
    assert scene.ready == ("Stalled", "LineageStalled", "s-old-1 is stalled: The key is refused.")
    assert scene.status["counts"] == {"Stalled": 1, "Complete": 3}


async def test_a_lineage_that_is_not_its_own_is_left_alone():
    scene = Scene(replicates=1)
    stranger = scene.add(LINEAGES, {"metadata": {"name": "s-old-1"}, "spec": SPEC})
    await scene.reconcile()
    scene.play("s-new-1", 10)
    await scene.reconcile()
    assert scene.lineages["s-old-1"] is stranger
    assert "s-old-1 is stalled: A Lineage of that name is not this Study's" in scene.ready[2]

    scene.remove("s-old-1")
    await scene.reconcile()
    await finish(scene)
    assert scene.status["state"] == "Complete"


async def test_an_edit_to_a_members_budget_buys_nothing():
    scene = await begun()
    scene.edit(LINEAGES, "s-old-1", budget={"maxUsd": 1000})
    scene.play("s-old-1", 1000)
    assert scene.billed == 25


async def test_a_new_template_reaches_its_lineages_and_keeps_what_is_theirs():
    scene, accepted = await begun(), {"servedModel": "other"}
    scene.edit(LINEAGES, "s-old-1", acceptChanges=accepted)
    scene.edit(STUDIES, "s", template=STUDY["template"] | {"rounds": 12}, replicates=3)
    await scene.reconcile()
    spec = scene.lineages["s-old-1"]["spec"]
    assert (spec["rounds"], spec["acceptChanges"], spec["budget"]) == (12, accepted, {"maxUsd": 25})

    scene.remove("s-new-1")
    await scene.reconcile()
    assert [scene.lineages[name]["spec"]["study"]["replicates"]["max"] for name in FIRST] == [2, 2]


async def test_an_arm_that_is_dropped_is_suspended_and_its_spend_still_counts():
    scene = await begun()
    scene.play("s-new-1", 7, "Running")
    scene.edit(STUDIES, "s", arms=STUDY["arms"][:1])
    await scene.reconcile()
    await finish(scene)
    assert scene.lineages["s-new-1"]["spec"]["suspend"]
    assert (scene.status["state"], scene.status["progress"], scene.status["spendUsd"]) == (
        "Complete",
        "2/2",
        27,
    )


async def test_no_replicate_is_added_for_an_arm_that_was_dropped():
    scene = await begun(arms=[*STUDY["arms"], {"name": "gone"}], replicates={"min": 3, "max": 9})
    scene.edit(STUDIES, "s", arms=STUDY["arms"])
    await scene.reconcile()
    await finish(scene, usd=1, gain=new_is_better)
    assert scene.status["state"] == "Complete"
    assert "s-old-9" not in scene.lineages


@pytest.mark.parametrize(
    ("edit", "named"),
    [
        ({"arms": STUDY["arms"][::-1]}, "began with old as its control"),
        ({"environments": [{"preset": each} for each in ("hex", "go", "chess-hard")]}, "counted again"),
    ],
)
async def test_an_edit_that_would_spoil_the_comparison_begins_nothing(edit, named):
    scene = await begun(template=STUDY["template"] | {"environment": {"preset": "hex"}})
    scene.edit(STUDIES, "s", **edit)
    await scene.reconcile()
    assert scene.ready[:2] == ("Stalled", "ExperimentChanged") and named in scene.ready[2]
    assert sorted(scene.lineages) == sorted(FIRST)


@pytest.mark.parametrize(("policy", "counted"), [("Retain", 40), ("Delete", 65)])
async def test_a_deleted_member_comes_back_and_its_spend_is_not_forgotten(policy, counted):
    scene = await begun(template=STUDY["template"] | {"deletionPolicy": policy})
    scene.play("s-old-1", 7, "Running")
    await scene.reconcile()
    scene.remove("s-old-1")
    await scene.reconcile()
    await finish(scene)
    assert (scene.status["state"], scene.status["spendUsd"]) == ("Complete", counted)


async def test_lineages_that_each_hold_less_than_a_calls_worst_case_take_turns():
    scene = await begun(replicates=1, budget={"maxUsd": 30})
    await finish(scene, usd=5, worst=18)
    assert (scene.status["state"], scene.billed) == ("Complete", 10)

    scene = await begun(replicates=1, budget={"maxUsd": 30})
    await finish(scene, usd=50, worst=18)
    assert (scene.status["state"], scene.billed) == ("BudgetReached", 12)


async def test_no_engine_is_started_for_a_share_that_cannot_pay_for_its_next_call():
    scene = await begun(replicates=1, budget={"maxUsd": 30})
    await finish(scene, usd=50, worst=12)
    assert (scene.status["state"], scene.billed) == ("BudgetReached", 18)
    assert [each["shareUsd"] for each in scene.status["lineages"]] == [27, 3]
    assert scene.budgets == {"s-old-1": 27, "s-new-1": 15}

    scene.edit(STUDIES, "s", budget={"maxUsd": 30.5})
    await finish(scene, usd=50, worst=12)
    assert (scene.status["state"], scene.budgets) == ("BudgetReached", {"s-old-1": 27, "s-new-1": 15})

    scene.edit(STUDIES, "s", budget={"maxUsd": 200})
    await finish(scene, usd=50, worst=12)
    assert (scene.status["state"], scene.billed) == ("Complete", 100)


async def test_applied_again_it_counts_what_its_later_replicates_had_spent():
    scene = await begun()
    await finish(scene, usd=20)
    scene.apply_anew(template=STUDY["template"] | {"rounds": 30}, replicates=3)
    await scene.reconcile()
    await finish(scene, usd=1000)
    assert (scene.status["state"], scene.status["planned"]) == ("BudgetReached", {"min": 2, "max": 2})
    assert 80 < scene.billed == scene.status["spendUsd"] <= 100


@pytest.mark.parametrize(("policy", "usd"), [("Delete", 20), ("Retain", 0)])
async def test_applied_again_it_starts_afresh_if_no_spend_is_on_record(policy, usd):
    scene = await begun(template=STUDY["template"] | {"deletionPolicy": policy})
    for name in FIRST:
        scene.play(name, usd, "Stalled")
    await scene.reconcile()
    scene.apply_anew(arms=[{"name": "other"}])
    await scene.reconcile()
    assert (scene.budgets, scene.status["spendUsd"]) == ({"s-other-1": 50}, 0)


async def test_no_share_is_given_that_cannot_be_kept():
    scene = Scene()

    async def refuse(*_):
        raise Refused(403, "configmaps is forbidden")

    scene.get = refuse
    await scene.reconcile()
    assert (scene.ready[:2], scene.lineages) == (("Stalled", "RefusedByCluster"), {})
    del scene.get
    scene.add(CONFIG_MAPS, {"metadata": {"name": "plasticity-study-s"}, "data": {"shares": "{"}})
    await scene.reconcile()
    assert (scene.ready[:2], scene.lineages) == (("Stalled", "SpendUnreadable"), {})


STEPS = ["play"] * 3 + ["reconcile"] * 3
STEPS += ["stale", "cut short", "restart", "edit", "delete", "erase", "raise", "apply anew"]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(
        st.tuples(st.sampled_from(STEPS), st.integers(0, 7), st.integers(1, 60)), min_size=20, max_size=50
    )
)
def test_the_bill_never_passes_the_budget(steps):
    async def step(scene, what, name, number):
        if what in ("reconcile", "stale", "cut short"):
            scene.writes_left = number % 3 + 1 if what == "cut short" else None
            await scene.reconcile(stale=what != "reconcile")
        elif what == "restart":
            scene.restart()
        elif what == "raise":
            scene.edit(STUDIES, "s", budget={"maxUsd": scene.study["spec"]["budget"]["maxUsd"] + number})
        elif what == "apply anew":
            if all("deletionPolicy" not in each["spec"] for each in scene.lineages.values()):
                scene.apply_anew(**scene.study["spec"])
        elif what == "play":
            scene.play(
                name, number, ["Complete", "Complete", "Running", "Stalled"][number % 4], worst=number % 3
            )
        elif what == "edit":
            scene.edit(LINEAGES, name, budget={"maxUsd": 10 * number})
        else:
            if what == "erase":
                scene.edit(LINEAGES, name, deletionPolicy="Delete")
            scene.writes_left = None
            await scene.reconcile()
            scene.remove(name)

    async def story():
        scene = await begun(replicates=4)
        for what, which, number in steps:
            names = list(scene.lineages)
            with suppress(Killed, Refused):
                await step(scene, what if names else "reconcile", names and names[which % len(names)], number)
            assert scene.billed <= scene.study["spec"]["budget"]["maxUsd"]
        for name in scene.lineages:
            scene.play(name, 10_000)
        assert scene.billed <= scene.study["spec"]["budget"]["maxUsd"]

    asyncio.run(story())
