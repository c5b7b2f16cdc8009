"""What the API server accepts at `kubectl apply`, which must be what `plasticity run` accepts."""

import json

import pytest
from pydantic import ValidationError

from plasticity.api.lineage import Lineage
from tests.cluster.installation import UNSERVED
from tests.cluster.kubectl import OPERATOR_NAMESPACE, Failed, Namespace, manifest, run

pytestmark = pytest.mark.cluster
namespace = Namespace(UNSERVED)

MODEL = {"provider": "anthropic", "name": "claude-opus-5", "maxOutputTokens": 1000}
MODEL["extraBody"] = {"metadata": {"user_id": "a"}}
SPEC = {
    "model": MODEL,
    "environment": {"preset": "hex"},
    "budget": {"maxUsd": 5},
    "rounds": 3,
    "suspend": True,
}


@pytest.fixture(scope="module")
def applied():
    namespace.apply(manifest("applied", SPEC))


def edit(change):
    namespace.kubectl(
        "patch", "lineage", "applied", "--type=merge", "--dry-run=server", "-p", json.dumps({"spec": change})
    )


@pytest.mark.parametrize(
    ("name", "change", "complaint"),
    [
        ("a", {"round": 3}, 'unknown field "spec.round"'),
        ("a", {"rounds": "3"}, "spec.rounds"),
        ("a", {"parallelism": 0}, "spec.parallelism"),
        ("a", {"budget": {"maxUsd": 0}}, "spec.budget.maxUsd"),
        ("a", {"budget": None}, "budget.maxUsd is required"),
        ("a", {"model": MODEL | {"provider": "openai-compatible"}}, "baseUrl is required"),
        ("a", {"model": MODEL | {"provider": "baseline"}}, "random, learner or reference"),
        ("a", {"model": MODEL | {"baseUrl": "http://user:password@s3.s3"}}, "spec.model.baseUrl"),
        ("a", {"reflection": {"model": {"provider": "baseline", "name": "random"}}}, "neither model may be"),
        ("a", {"sandbox": {"memory": "2G"}}, "spec.sandbox.memory"),
        ("a", {"agent": "codex"}, "agent codex needs model.provider openai"),
        ("a" * 64, {}, "metadata.name"),
    ],
)
def test_a_bad_manifest_is_refused_here_as_it_is_locally(name, change, complaint):
    with pytest.raises(Failed, match=complaint):
        namespace.apply(manifest(name, SPEC | change), "--dry-run=server")
    with pytest.raises(ValidationError):
        Lineage.model_validate(manifest(name, SPEC | change))


@pytest.mark.parametrize(
    ("environment", "complaint"),
    [
        ({"preset": "hex", "train": {"games": 0}}, "reflection needs training games"),
        ({"preset": "hex"} | {split: {"games": 0} for split in ("train", "id", "ood")}, "every split has 0"),
        ({"preset": "checkers"}, "must be one of chess-easy"),
        ({"preset": "chess-hard", "ood": {"levels": [5, 21]}}, "ood.levels.*must be from 0 to 20"),
        ({"preset": "hex", "train": {"levels": [0]}}, "train.levels.*must be from 1 to"),
    ],
)
def test_the_environment_is_checked_against_its_preset(environment, complaint):
    with pytest.raises(Failed, match=complaint):
        namespace.apply(manifest("a", SPEC | {"environment": environment}), "--dry-run=server")


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"seed": 1}, "spec.seed.*immutable"),
        ({"model": {"name": "claude-opus-5-5"}}, "spec.model.name.*immutable"),
        ({"model": {"name": "a"}, "acceptChanges": {"model.name": "b"}}, "spec.model.name.*immutable"),
        ({"model": {"reasoningEffort": "low"}}, "spec.model.reasoningEffort.*immutable"),
        ({"model": {"maxOutputTokens": None}}, "spec.model.maxOutputTokens.*immutable"),
        ({"environment": {"id": {"games": 2}}}, "spec.environment.*immutable"),
        ({"prompts": {"system": "Win."}}, "spec.prompts.*immutable"),
        ({"sandbox": {"cpu": 2}}, "spec.sandbox.*immutable"),
        ({"reflection": {"model": MODEL}}, "spec.reflection.model.*immutable"),
        ({"model": {"extraBody": {"metadata": {"user_id": "b"}}}}, "spec.model.extraBody.*immutable"),
        ({"rounds": 2}, "raised but not lowered"),
    ],
)
def test_the_experiment_cannot_change(applied, change, complaint):
    with pytest.raises(Failed, match=complaint):
        edit(change)


def test_adjustable_fields_and_spelled_out_defaults_are_accepted(applied):
    edit({"rounds": 4, "budget": {"maxUsd": 1.5}, "parallelism": 1, "suspend": False})
    edit({"model": {"apiKeySecretRef": {"name": "another"}}})
    edit({"model": {"prices": {"input": 5, "cacheRead": 0.5, "output": 25}}})
    edit({"model": {"name": "renamed"}, "acceptChanges": {"model.name": "renamed"}})
    edit({"settlements": [{"through": "2027-01-31T18:00:00Z", "billedUsd": 0}]})
    spelled_out = Lineage.model_validate(manifest("applied", SPEC)).model_dump(exclude_none=True)
    namespace.apply(spelled_out, "--dry-run=server")

    assert namespace.get("lineage", "applied")["spec"] == spelled_out["spec"]


def test_kubectl_explains_a_field():
    assert "Work pauses there" in " ".join(run("kubectl", "explain", "lineage.spec.budget.maxUsd").split())


@pytest.mark.parametrize(
    ("action", "allowed"),
    [
        ("create pods -n chess", True),
        ("create pods -n kube-system", False),
        ("get secrets -n chess", False),
        ("list secrets -n chess", False),
        ("create pods --subresource exec -n chess", False),
        ("patch lineages -n kube-system", False),
        ("get secrets -n plasticity", False),
    ],
)
def test_the_operator_has_only_the_rights_it_needs(action, allowed):
    account = f"system:serviceaccount:{OPERATOR_NAMESPACE}:plasticity-operator"
    try:
        answer = run("kubectl", "auth", "can-i", *action.split(), "--as", account)
    except Failed as failure:
        answer = str(failure).splitlines()[1]
    assert answer.strip() == ("yes" if allowed else "no")
