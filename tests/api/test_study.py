import pytest

from plasticity.api.expansion import replicates_of
from plasticity.api.manifest import read_part
from plasticity.api.study import Study
from plasticity.errors import BadInput

MODEL = {"provider": "anthropic", "name": "first", "prices": {"input": 1, "output": 2}}


def expanded(**changes):
    spec = {
        "template": {"model": MODEL, "environment": {"preset": "hex", "train": {"games": 4}}},
        "arms": [{"name": "old"}, {"name": "new", "model": {"reasoningEffort": "high"}}],
        "replicates": 2,
        "budget": {"maxUsd": 10},
    }
    identity = {"apiVersion": "plasticity.dev/v1alpha1", "kind": "Study", "metadata": {"name": "s"}}
    return replicates_of(read_part(Study, identity | {"spec": spec | changes}, ()))


def test_arms_are_merged_over_the_template_and_share_each_replicates_seed():
    (old, new), (later, _) = expanded()
    assert [each.metadata.name for each in (old, new, later)] == ["s-old-1", "s-new-1", "s-old-2"]
    assert old.spec.seed == new.spec.seed != later.spec.seed
    assert (new.spec.model.name, new.spec.model.reasoning_effort, new.spec.rounds) == ("first", "high", 8)
    assert (later.spec.study.arm, later.spec.study.replicate, later.spec.design) == ("old", 2, "lean")


def test_null_leaves_a_field_to_its_default():
    template = {"model": MODEL, "environment": {"preset": "hex"}, "rounds": 3}
    arm = {"name": "a", "rounds": None, "model": {"prices": None, "temperature": None}}
    (lineage,), _ = expanded(template=template, arms=[arm])
    assert (lineage.spec.rounds, lineage.spec.model.prices) == (8, None)


def test_each_arm_plays_each_environment():
    first, _ = expanded(environments=[{"preset": "hex"}, {"preset": "go", "name": "small"}], design="paper")
    assert [each.metadata.name for each in first] == [
        "s-old-hex-1",
        "s-new-hex-1",
        "s-old-small-1",
        "s-new-small-1",
    ]
    spec = first[-1].spec
    assert (spec.environment.preset, spec.environment.train.games, spec.rounds) == ("go", 4, 20)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"arms": [{"name": "a", "seed": 1}]}, r"spec.arms\[0\].seed"),
        ({"arms": [{"name": "a", "model": {"nam": "x"}}]}, r"spec.arms\[0\] \(a\).*model.nam: unknown field"),
        ({"arms": [{"name": "a", "model": {"name": "second"}}]}, "prices are those of another model"),
        ({"arms": [{"name": "a"}, {"name": "a"}]}, "2 lineages would be s-a-1"),
        ({"arms": [{"name": "a" * 60}]}, "over 63 characters"),
        ({"arms": [{"name": "opus-5.5"}]}, "of a-z, 0-9 and hyphens"),
        ({"arms": [{"name": "a"}, {"name": "b", "environment": {"preset": "go"}}]}, "b would play go"),
        ({"replicates": {"min": 8, "max": 4}}, "^spec.replicates: min must not be above max.?$"),
        ({"replicates": {"max": 4}}, "^spec.replicates.min: is required.?$"),
        ({"replicates": "4-24"}, "^spec.replicates: must be a number from 1 to 200, or such as"),
        ({"budget": None}, "^spec.budget.maxUsd is required"),
        ({"rounds": 3}, "^spec.rounds: unknown field.* under template"),
        ({"arms": [{"name": "a", "model": {"pricse": None}}]}, "model.pricse: unknown field"),
        ({"arms": [{"name": "a", "actor": {"maxCalls:5": None}}]}, "unknown field"),
        ({"template": {"model": MODEL, "environment": {"preset": "hex"}, "rounds": None}}, "rounds: must be"),
    ],
)
def test_a_mistake_is_named(changes, words):
    with pytest.raises(BadInput, match=words):
        expanded(**changes)
