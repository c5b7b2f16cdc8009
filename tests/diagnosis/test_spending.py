"""The budget, resuming, and the books."""

import gzip
import json
import signal
from collections import Counter
from pathlib import Path

import pytest

from tests.support.judge import judging
from tests.support.lab import Held, wait_until

TRAINING = ("--split", "train")
CALLS = 2 * 2 + 2 * 6
"""For the training games: two without artifacts, and two with all six stages."""


def test_it_stops_at_its_budget_and_the_bill_equals_the_ledger(lab):
    lab.judge.fail("rate-limit", None, "server-error")
    assert "Raise --max-usd" in lab.diagnose(*TRAINING, max_usd=0.2, ends_with=3)
    assert 0 < lab.judge.bill <= 0.2

    lab.diagnose(*TRAINING)

    calls = [row for row in lab.read("ledger") if row["account"] == "diagnosis"]
    assert sum(row["usd"] for row in calls) == pytest.approx(float(lab.judge.bill), abs=1e-9)
    assert lab.read("costs")["diagnosis"] == float(lab.judge.bill)
    assert len(calls) == CALLS == len(lab.judge.requests) - 2
    assert [row["labelled"] for row in lab.read("labels")] == [1] * 4


@pytest.mark.parametrize(("number", "exit_code", "lost"), [(signal.SIGINT, 3, 0), (signal.SIGKILL, -9, 1)])
def test_it_resumes_without_paying_twice(lab, number, exit_code, lost):
    held = lab.judge.policy = Held(judging(), lambda turns: '"task":"reuse"' in turns[0].text)
    run = lab.launch(*lab.arguments(*TRAINING, "--parallelism", 1))
    wait_until(lambda: held.reached)
    assert "Another runner" in lab.diagnose(*TRAINING, ends_with=1)
    run.signal(number)
    wait_until(lambda: "in flight" in run.output or not run.process.is_alive())
    held.released = True
    run.ends_with(exit_code)

    lab.diagnose(*TRAINING)

    assert len(lab.judge.requests) == CALLS + lost
    assert [row["labelled"] for row in lab.read("labels")] == [1] * 4
    accounts = Counter(row["account"] for row in lab.read("ledger") if row["phase"] == "diagnosis")
    assert accounts == Counter(diagnosis=CALLS, unconfirmed=lost)
    lab.command("verify", "used")


def test_a_judges_lost_call_is_settled_and_frees_the_budget(lab):
    lab.judge.fail("dropped")
    lab.diagnose(*TRAINING, "--sample", 1)
    costs, settle = lab.read("costs"), (*TRAINING, "--sample", 1, "--settle", "2100-01-01T00:00:00Z")
    assert "--settle (through 2100" in lab.diagnose(*settle, costs["unconfirmed"] + 1, ends_with=2)

    for billed in (0.002, 0.001):
        lab.diagnose(*settle, billed)
        assert lab.read("costs") == costs | {
            "unconfirmed": 0,
            "discarded": billed,
            "total": pytest.approx(costs["total"] + billed),
        }
    assert [row["usd"] for row in lab.read("ledger") if row["account"] == "discarded"] == [0.001]
    lab.command("verify", "used")
    spent = costs["diagnosis"] + 0.001
    assert "has $0.0100 left" in " ".join(lab.diagnose(*TRAINING, max_usd=spent + 0.01, ends_with=3).split())

    Path(lab.store, "used", "diagnosis", "settlements.json.gz").write_bytes(b"torn")
    lab.command("verify", "used", ends_with=1)
    lab.command("repair", "used")
    assert lab.read("costs") == costs


def test_an_estimate_is_free_and_a_larger_sample_contains_a_smaller(lab):
    def estimate(*more):
        return json.loads(lab.command(*lab.arguments(*more, "--estimate", "--format", "json")).stdout)

    whole, sampled = estimate(*TRAINING), estimate(*TRAINING, "--sample", 1)
    assert (whole["games"], sampled["games"], lab.judge.requests) == (4, 2, [])
    assert whole["estimate_usd"] > sampled["estimate_usd"] > 0
    assert not Path(lab.store, "used", "diagnosis").exists()

    lab.diagnose(*TRAINING, "--sample", 1)
    assert (estimate(*TRAINING, "--sample", 1)["games"], estimate(*TRAINING)["games"]) == (0, 2)
    lab.diagnose(*TRAINING)
    assert len(lab.judge.requests) == whole["calls"]
    assert estimate()["basis"] == "this judge's bill for 4 games"


def test_verify_finds_a_label_that_was_edited(lab):
    lab.diagnose(*TRAINING, "--checkpoint", 1, "--sample", 1)
    (path,) = Path(lab.store).glob("used/diagnosis/*/games/*")
    path.write_bytes(
        gzip.compress(gzip.decompress(path.read_bytes()).replace(b'"used":["AR-0001"]', b'"used":[]'))
    )

    assert "its labels are not those" in lab.command("verify", "used", ends_with=1).stdout


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--provider google --model gemini-3.1-pro-preview", "--max-usd: is required"),
        ("--provider google --model gemini-3.1-pro-preview --max-usd nan", "--max-usd"),
        ("--provider google --model made-up --estimate", "--input-price with --output-price is required"),
        ("--provider google --model made-up --estimate --input-price 1", "--output-price: is required"),
        ("--provider openai-compatible --model m --max-usd 1", "--base-url is required"),
        ("--provider google --model m --estimate --checkpoint 7", "no finished split"),
        ("--provider google --model m --estimate --sample 0", "--sample"),
        ("--provider google --model m --estimate --settle today 1", "--settle: must be a time in UTC"),
        ("--provider google --model m --estimate --settings hot", "--settings: it must be a mapping"),
        ('--provider google --model m --estimate --settings {"temperature":3}', "--settings temperature"),
        ('--provider google --model m --estimate --settings {"apiKey":"x"}', "--settings apiKey: unknown"),
    ],
)
def test_bad_options_are_named_before_anything_is_spent(lab, options, said):
    assert said in lab.command("diagnose", "used", *options.split(), ends_with=2).stderr


def test_the_command_takes_a_manifests_model_settings(lab):
    lab.environment["PLASTICITY_LAB_KEY"] = lab.environment.pop("PLASTICITY_JUDGE_API_KEY")
    settings = "{apiKeyEnv: PLASTICITY_LAB_KEY, headers: {X-Team: vision}, maxOutputTokens: 99}"
    lab.diagnose(*TRAINING, "--settings", settings)
    sent = {(each.headers["x-team"], each.body["max_tokens"]) for each in lab.judge.requests}
    assert sent == {("vision", 4000)}


def test_a_judge_gains_the_cache_price_that_it_lacked(lab):
    prices = ("--input-price", 5, "--output-price", 25)
    assert "--cache-read-price" in lab.diagnose(*TRAINING, *prices, ends_with=2)
    cache = ("--cache-write-price", 6.25, "--cache-read-price")
    lab.diagnose(*TRAINING, *prices, *cache, 0.5)
    assert len(lab.judge.requests) == CALLS
    assert lab.read("costs")["diagnosis"] == float(lab.judge.bill)
    assert "began with 0.5" in lab.diagnose(*TRAINING, *prices, *cache, 0.1, ends_with=2)
    lab.command("verify", "used")
