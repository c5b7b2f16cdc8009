"""One model plays and another reflects."""

import json
from datetime import date
from decimal import Decimal

import pytest

from plasticity.results.kinship import protocol_differences
from plasticity.store.locations import open_store
from plasticity.store.reader import StoredLineage
from tests.support.lab import bash, calls_made, is_reflection, keep, scripted
from tests.support.model_server import Answer, ModelServer

LEARNING = scripted(reflection=[bash(keep("notes.md", "Play the centre."))])


@pytest.fixture
def teacher(lab):
    lab.serve(LEARNING)
    server = lab.enter_context(ModelServer(LEARNING, key="sk-teacher-0123456789"))
    model = server.model("openai", maxOutputTokens=3000, apiKeyEnv="PLASTICITY_TEACHER_KEY")
    lab.environment["PLASTICITY_TEACHER_KEY"] = server.key
    lab.spec |= {"rounds": 1, "reflection": {"model": model}}
    return server


def spent(lab, *options):
    by_model = {}
    for line in lab.read("ledger", *options):
        payer = line["role"], line["model"]
        by_model[payer] = by_model.get(payer, 0) + Decimal(str(line["usd"]))
    return by_model


def test_each_model_has_its_own_key_limit_and_prices(lab, teacher):
    lab.spec["reflection"]["model"]["textToolCalls"] = True
    lab.run()

    bills = {("actor", "claude-opus-5"): lab.server.bill, ("reflection", "gpt-5.5"): teacher.bill}
    assert spent(lab) == bills
    assert [is_reflection(each.conversation) for each in teacher.requests] == [True, True]
    assert not lab.conversations(reflection=True)
    assert {each.body["max_output_tokens"] for each in teacher.requests} == {3000}
    assert all("FINAL_TOOL_CALL" in each.conversation.system for each in teacher.requests)
    assert not any("FINAL_TOOL_CALL" in each.conversation.system for each in lab.server.requests)
    assert lab.server.key not in json.dumps([each.headers for each in teacher.requests])
    lab.command("verify", lab.name)


def test_each_model_is_priced_anew_and_described_as_itself(lab, teacher, tmp_path):
    lab.spec["reflection"]["model"] |= {"serviceTier": "flex", "headers": {"X-Team": "vision"}}
    lab.run()
    bills = spent(lab)
    assert bills["reflection", "gpt-5.5"] == teacher.bill
    assert spent(lab, "--prices", date.today()) == bills
    assert {line["role"]: line["flex"] for line in lab.read("ledger")} == {"actor": False, "reflection": True}
    lab.command("verify", lab.name)

    free = "claude-opus-5: {input: 0, output: 0}\n"
    (listed := tmp_path / "prices.yaml").write_text(free)
    assert "gpt-5.5: {" in lab.command("costs", lab.name, "--prices", listed, ends_with=2).output
    listed.write_text(free + "gpt-5.5: {input: 5, cacheRead: 0.5, output: 30}")
    standard = {("actor", "claude-opus-5"): 0, ("reflection", "gpt-5.5"): 2 * teacher.bill}
    assert spent(lab, "--prices", listed) == standard

    described = lab.read("describe")
    assert described["model"] == "claude-opus-5, with gpt-5.5 reflecting"
    assert described["reflection_model"]["settings"] == {
        "serviceTier": "flex",
        "headers": {"X-Team": "vision"},
    }
    assert "gpt-5.5" in lab.command("describe", lab.name).output
    lab.command("report", lab.name, "--out", tmp_path / "report")


def test_lineages_differ_by_a_models_settings_and_not_by_where_its_key_is(lab, teacher):
    model = lab.spec["reflection"]["model"]
    lab.environment["PLASTICITY_SAME_KEY"] = teacher.key
    others = {"same": {"apiKeyEnv": "PLASTICITY_SAME_KEY"}, "other": {"extraBody": {"user": "me"}}}
    manifests = [lab.manifest(name, reflection={"model": model | own}) for name, own in others.items()]
    lab.start_study([lab.manifest(), *manifests]).ends_with(0)

    first, same, other = (StoredLineage.open(open_store(lab.store), name) for name in (lab.name, *others))
    assert not list(protocol_differences([first, same]))
    (difference,) = protocol_differences([first, other])
    assert difference.startswith("spec.reflection.model") and '"user": "me"' in difference


def test_a_plan_prices_reflection_at_its_own_model(lab, teacher, tmp_path):
    def planned(**fields):
        lab.spec["reflection"]["model"] |= fields
        (path := tmp_path / "plan.yaml").write_text(json.dumps(lab.manifest()))
        plan = json.loads(lab.command("plan", path, "--format", "json").stdout)
        return {row["phase"]: row["low_usd"] for row in plan["work"]}

    standard, flex = planned(), planned(serviceTier="flex")
    assert flex == pytest.approx({"train": standard["train"], "reflection": standard["reflection"] / 2})


def test_a_reflection_model_can_be_mended_until_it_has_answered(lab, teacher):
    model = lab.spec["reflection"]["model"]
    right = dict(model)
    model |= {"name": "gpt-5.55", "prices": {"input": 1, "output": 1}}
    assert "check spec.reflection.model.name" in lab.run(ends_with=2)
    played = len(lab.server.requests)

    lab.run(reflection={"model": right})
    assert len(lab.server.requests) == 2 * played
    assert spent(lab)["reflection", "gpt-5.5"] == teacher.bill
    refusal = lab.run(ends_with=2, reflection={"model": right | {"maxOutputTokens": 4000}})
    assert "spec.reflection.model.maxOutputTokens is 4000" in refusal


def test_a_reflection_model_without_tool_calls_is_no_flat_curve(lab, teacher):
    teacher.policy, pong, teacher.pong = scripted(), teacher.pong, Answer("I would call ping.")
    assert "spec.reflection.model called no tool" in lab.run(ends_with=1)

    teacher.policy, teacher.pong = LEARNING, pong
    lab.run()
    assert calls_made(teacher.requests[-1].conversation) == 1
    lab.command("verify", lab.name)


def test_each_model_has_its_own_served_id(lab, teacher):
    lab.run()
    teacher.serves = "gpt-5.5-next"
    assert '{reflection.servedModel: "gpt-5.5-next"}' in lab.run(ends_with=1, rounds=2)
    assert "now serves" in lab.run(ends_with=1, acceptChanges={"servedModel": "gpt-5.5-next"})

    lab.run(acceptChanges={"reflection.servedModel": "gpt-5.5-next"})
    lab.command("verify", lab.name)


def test_a_late_cache_price_is_that_of_its_own_model(lab, teacher):
    long = scripted(reflection=[bash("seq 3000"), bash("true")])
    teacher.policy, model = long, lab.spec["reflection"]["model"]
    model["prices"] = {"input": 5, "output": 30}
    assert "Add spec.reflection.model.prices.cacheRead" in lab.run(ends_with=2)

    model["prices"]["cacheRead"] = 0.5
    lab.run()
    assert spent(lab) == {
        ("actor", "claude-opus-5"): lab.server.bill,
        ("reflection", "gpt-5.5"): teacher.bill,
    }
    lab.command("verify", lab.name)


@pytest.mark.parametrize(
    ("own", "others", "said"),
    [
        ({"apiKeyEnv": "PLASTICITY_UNSET"}, {}, "set PLASTICITY_UNSET, or spec.reflection.model.apiKey"),
        ({"apiKeyEnv": "OPENAI_API_KEY"}, {}, "begins with PLASTICITY_"),
        ({"apiKeyEnv": None}, {}, "both would be sent PLASTICITY_API_KEY"),
        ({"name": "unheard-of"}, {}, "spec.reflection.model.prices is required"),
        ({"reasoningEffort": "minimal"}, {}, "spec.reflection.model.reasoningEffort"),
        ({}, {"model": {"provider": "baseline", "name": "learner"}}, "neither model may be a baseline"),
    ],
)
def test_a_fault_in_the_reflection_model_is_refused_before_a_game(lab, teacher, own, others, said):
    lab.spec["reflection"]["model"] |= own
    assert said in " ".join(lab.run(ends_with=2, **others).split())
    assert not lab.server.requests
