"""The parts that need no lineage."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.diagnosis.requests import RECORDS_HEADING, TooLarge, built_in_prompts, request_for
from plasticity_analysis import AnalysisError, reuse_against_gain, reuse_rates
from plasticity_analysis.reuse import CLASSES, OUTCOMES


def game(checkpoint, split="id", judge="j", **counts):
    place = {"lineage": "one", "labelled_by": judge, "checkpoint": checkpoint, "split": split}
    return place | {"decisions": 100} | dict.fromkeys((*OUTCOMES, *CLASSES), 0) | counts


GAMES = [
    game(0, f_absent=50),
    game(1, successful_reuse=1, f_absent=1),
    game(6, successful_reuse=5, reuse_with_failure=4, missed_reuse=90, f_missed=2, f_used=5),
    game(7, "train", missed_reuse=100),
]


def test_counts_are_pooled_before_rates_and_without_checkpoint_zero():
    held_out, training = reuse_rates(GAMES)

    assert (held_out["reuse_rate"], held_out["success_when_used"]) == (0.1, 0.6)
    assert [held_out[f"{name}_share"] for name in CLASSES] == [1 / 8, 2 / 8, 5 / 8]
    assert held_out["failures_per_relevant"] == 0.08
    assert (training["reuse_rate"], training["success_when_used"], training["f_used_share"]) == (
        0,
        None,
        None,
    )


@pytest.mark.parametrize(
    ("by", "expected"),
    [
        ("checkpoint", {"0": None, "1": 1, "6": 9 / 99, "7": 0}),
        ("phase", {"1-5": 1, "6-7": 9 / 199}),
        ("cumulative", {"1": 1, "1-6": 0.1, "1-7": 0.05}),
    ],
)
def test_groupings(by, expected):
    rows = reuse_rates(GAMES, by=by, pool=["train", "id"])
    assert {row["checkpoints"]: row["reuse_rate"] for row in rows} == expected


def test_a_forks_first_checkpoint_has_artifacts_and_counts():
    forked = [row | {"forked": 1} for row in GAMES[:3]]
    assert [(row["checkpoints"], row["f_absent"]) for row in reuse_rates(forked)] == [("0-6", 51)]
    assert [row["checkpoints"] for row in reuse_rates(forked, by="phase")] == ["0", "1-5", "6"]


def test_gain_runs_from_checkpoint_zero_to_the_last_five():
    results = [
        {
            "lineage": "one",
            "split": "id",
            "checkpoint": n,
            "games": 10,
            "score": 10 * n,
            "learning_cost_usd": n,
        }
        for n in range(8)
    ]
    assert [row["gain"] for row in reuse_against_gain(GAMES, results)] == [50, None]


def test_a_table_that_mixes_judges_is_refused():
    with pytest.raises(AnalysisError, match="row 5: one has labels by both j and other"):
        reuse_rates([*GAMES, game(2, judge="other")])


@settings(derandomize=True, max_examples=30, deadline=None)
@given(st.lists(st.tuples(st.text('a"\n♞', min_size=1, max_size=3), st.integers(0, 20_000)), max_size=4))
def test_a_request_fits_its_limit_and_says_what_is_cut(texts):
    files = {f"{number}.py": text * times for number, (text, times) in enumerate(texts)}
    records = {"files": files, "decisions": [{"position": "p" * 1000}]}

    request, cut = request_for(built_in_prompts(), "reuse", records, 10_000)

    sent = json.loads(request.messages[0].text.partition(RECORDS_HEADING)[2])
    assert len((request.system + request.messages[0].text).encode()) <= 10_000
    assert sent["decisions"] == records["decisions"]
    assert all(text == files[name] or "characters left out" in text for name, text in sent["files"].items())
    assert cut == (sent != records)


def test_evidence_is_never_cut_to_fit():
    with pytest.raises(TooLarge):
        request_for(built_in_prompts(), "failures", {"decisions": ["p" * 20_000]}, 10_000)
