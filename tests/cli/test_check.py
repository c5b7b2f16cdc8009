import json
from dataclasses import replace
from decimal import Decimal

import pytest
import yaml
from click.testing import CliRunner

from plasticity.cli.main import main
from tests.support.lab import bash
from tests.support.model_server import PROVIDERS, Answer, ModelServer, billing

CHECKS = ("key", "calls", "tool calls", "token counts", "caching", "prices")


def obedient(conversation):
    return bash("echo ready") if "bash tool" in conversation.turns[-1].text else Answer("done")


def check(lab, *options, manifests=None, ends_with=0):
    path = lab.folder / "checked.yaml"
    path.write_text(yaml.safe_dump_all(manifests or [lab.manifest()]))
    result = CliRunner().invoke(
        main, ["check", str(path), *options], env=lab.environment, catch_exceptions=False
    )
    assert result.exit_code == ends_with, result.output
    return result


def rows_of(lab, **options):
    return json.loads(check(lab, "--format", "json", **options).stdout, parse_float=Decimal)


def findings(lab, ends_with):
    rows = rows_of(lab, ends_with=ends_with)
    return {row["check"]: f"{row['result']}: {row['detail']}" for row in rows if row["result"] != "ok"}


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_model_that_works_passes_in_two_calls_and_the_cost_is_the_servers_bill(lab, provider):
    server = lab.serve(obedient, provider)
    rows = rows_of(lab, manifests=[lab.manifest("one"), lab.manifest("other")])
    assert [(row["check"], row["result"]) for row in rows] == [(name, "ok") for name in CHECKS]
    assert rows[0]["model_usd"] == server.bill > 0
    assert [result.text for result in server.requests[1].conversation.turns[-1].results] == ["ready\n"]
    assert len(server.requests) == 2


def test_a_reflection_model_is_tried_with_its_own_key(lab):
    lab.serve(obedient)
    teacher = lab.enter_context(ModelServer(obedient, key="sk-teacher-0123456789"))
    lab.spec["reflection"] = {"model": teacher.model("openai", apiKeyEnv="PLASTICITY_TEACHER_KEY")}
    lab.environment["PLASTICITY_TEACHER_KEY"] = teacher.key
    bills = {row["field"]: row["model_usd"] for row in rows_of(lab)}
    assert bills == {"spec.model": lab.server.bill, "spec.reflection.model": teacher.bill}


def test_the_judge_is_tried_with_its_own_key_and_no_tools(lab):
    player = lab.serve(obedient)
    judge = lab.enter_context(ModelServer(obedient, key="sk-of-the-judge"))
    lab.spec["diagnosis"] = {"judge": judge.model("openai"), "budget": {"maxUsd": 50}}
    assert "spec.diagnosis.judge of trial)\n  key           failed" in check(lab, ends_with=1).stdout
    lab.environment["PLASTICITY_JUDGE_API_KEY"], first = judge.key, player.bill
    assert f"The check cost ${first:,.4f}." not in (printed := check(lab).stdout)
    assert f"The check cost ${player.bill - first + judge.bill:,.4f}." in printed
    assert judge.requests[-1].conversation.tools == []


def test_a_wrong_key_is_named_and_not_shown(lab):
    lab.serve(obedient)
    lab.environment["PLASTICITY_API_KEY"] = "sk-wrong-0123456789"
    ((name, finding),) = findings(lab, 1).items()
    assert name == "key" and "refused the API key" in finding and "sk-wrong" not in finding


def test_a_model_that_only_talks_fails(lab):
    server = lab.serve(lambda _: Answer("I would run \x1b[2Jecho."), "openai-compatible")
    assert list(findings(lab, 1)) == ["tool calls"]
    assert len(server.requests) == 4
    assert "\x1b" not in check(lab, ends_with=1).output


@pytest.mark.parametrize(("shortest", "found"), [(4096, []), (10**6, ["caching"])])
def test_a_longer_prompt_is_tried_before_the_cache_is_given_up(lab, monkeypatch, shortest, found):
    monkeypatch.setattr(billing, "SHORTEST_CACHED", shortest)
    lab.serve(obedient)
    assert list(findings(lab, 0)) == found


@pytest.mark.parametrize("miscount", [lambda count: min(count, 1024), lambda count: count * 20])
def test_token_counts_that_cannot_be_right_fail(lab, monkeypatch, miscount):
    counted = billing.Cache.automatic

    def miscounted(*arguments):
        tokens = counted(*arguments)
        return replace(tokens, prompt=miscount(tokens.prompt), read=min(tokens.read, 512))

    monkeypatch.setattr(billing.Cache, "automatic", miscounted)
    lab.serve(obedient, "openai-compatible")
    assert list(findings(lab, 1)) == ["token counts"]


def test_a_model_that_changes_between_calls_fails(lab):
    def renaming(conversation):
        lab.server.serves = f"copy-{len(conversation.turns)}"
        return obedient(conversation)

    lab.serve(renaming)
    assert "'copy-1' and then 'copy-3'" in findings(lab, 1)["calls"]


def test_cache_tokens_without_a_price_fail(lab):
    lab.serve(obedient)
    lab.spec["model"]["prices"] = {"input": 5, "output": 25}
    assert "Add cacheRead and cacheWrite to spec.model.prices" in findings(lab, 1)["prices"]


def test_a_call_that_broke_off_is_tried_again_and_counted(lab):
    server = lab.serve(obedient)
    server.fail("dropped")
    assert rows_of(lab)[0]["model_usd"] >= server.bill + server.lost_bill > server.bill


def test_nothing_is_sent_past_the_budget_or_while_a_price_is_unknown(lab):
    server = lab.serve(obedient)
    unpriced = lab.manifest("other", model=server.model("anthropic", name="claude-unheard-of"))
    refusal = check(lab, manifests=[lab.manifest(), unpriced], ends_with=2).stderr
    assert "other: spec.model.prices is required" in refusal
    lab.spec["budget"] = {"maxUsd": 0.01}
    assert "maxUsd" in findings(lab, 1)["calls"]
    assert not server.requests


def test_a_baseline_has_nothing_to_check(lab):
    assert "no model to check" in check(lab).stderr
