"""A Hex lineage through the whole pipeline, with its real engine."""

from functools import partial

import pytest

from plasticity.games.hex import adjudication
from tests.diagnosis.bench import JudgedLab
from tests.support.judge import PROMISE, honest, judging
from tests.support.lab import PLAY_OUT, scripted
from tests.support.model_server import ModelServer

ADVICE = {"files": {"advice.md": f"Play the first legal move, which {PROMISE}."}}


def trusting(records):
    """Confirms each uncertain failure, and takes each artifact for used."""
    reply = honest(records)
    for row in reply.get("candidates", ()):
        row["failure"] = {"name": "slow", "description": "Too slow.", "evidence": "The values."}
    for row in (*reply.get("relations", ()), *reply.get("decisions", ())):
        for claim in row.get("covering") or row.get("relevant", ()):
            claim["used"] = True
    return reply


@pytest.fixture
def lab(tmp_path):
    with JudgedLab(tmp_path) as lab:
        lab.judge = lab.enter_context(ModelServer(judging(trusting), key=lab.judge.key))
        yield lab


@pytest.mark.parametrize(("preloaded", "kind"), [(True, "f_used"), (False, "f_missed")])
def test_advice_in_the_opening_prompt_can_be_used_without_a_read(lab, preloaded, kind):
    lab.serve(scripted([PLAY_OUT]))
    lab.run(startFrom=ADVICE, actor={"preloadInventory": preloaded})
    lab.diagnose()
    rate = lab.rate()
    assert (rate[f"{kind}_share"], rate["reuse_rate"], rate["overruled"] == 0) == (1, preloaded, preloaded)
    lab.command("verify", lab.name)


def test_an_uncertain_move_is_a_failure_once_the_judge_confirms_it(lab, monkeypatch):
    # The full search settles these openings; a short one proves only the loss after the first move.
    monkeypatch.setattr(adjudication, "adjudicate", partial(adjudication.adjudicate, budgets=[100_000]))
    lab.serve(scripted([PLAY_OUT]))
    lab.run(startFrom=ADVICE)
    lab.command(*lab.arguments())
    assert (lab.asked()[0]["recorded"], lab.asked()[0]["candidates"]) == ([], [10])
    failed = [row for row in lab.read("labels", "--by", "decision") if row["account"]]
    assert [(row["ply"], row["account"]) for row in failed] == [(10, "[missed] slow: Too slow.")]
    assert lab.rate()["failures"] == 1
    lab.command("verify", lab.name)
