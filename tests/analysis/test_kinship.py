"""Every field of the manifest sets two lineages apart, unless there is a stated reason."""

import asyncio
from dataclasses import replace as copy_of

import pytest
from msgspec.structs import replace

from plasticity.api.lineage import ADJUSTABLE, LineageSpec
from plasticity.api.resource import Resource
from plasticity.api.roles import Gate
from plasticity.results.kinship import protocol_differences, protocol_of
from plasticity.store.locations import open_store
from plasticity.store.reader import StoredLineage
from plasticity.store.records import Experiment
from tests.support.made_up import MadeUpGame, Said, record_lineage

RESOLVED = {"startFrom", "model.prices", "model.maxOutputTokens"} | {
    f"environment.{split}.{field}" for split in ("train", "id", "ood") for field in ("games", "levels")
}


@pytest.fixture(scope="module")
def lineage(tmp_path_factory):
    async def play(key, setup):
        return MadeUpGame([Said([])])

    folder = str(tmp_path_factory.mktemp("kinship"))
    asyncio.run(record_lineage(folder, "usual", "hex", {"train": 1}, play, rounds=1, upto=0))
    return StoredLineage.open(open_store(folder), "usual")


def variants(section, at=""):
    """The section with each field in turn changed, by the field's path."""
    for name, field in type(section).model_fields.items():
        value, path = getattr(section, name), at + field.alias
        inner = (
            variants(value, f"{path}.")
            if isinstance(value, Resource)
            else [(path, None if value else "other")]
        )
        yield from ((path, section.model_copy(update={name: changed})) for path, changed in inner)


def beside(lineage, spec, monkeypatch):
    """The lineage, as if it had begun with that spec."""
    usual = lineage.head.experiment.spec
    monkeypatch.setattr(Experiment, "spec", property(lambda self: spec if self.name == "other" else usual))
    return copy_of(
        lineage, head=replace(lineage.head, experiment=replace(lineage.head.experiment, name="other"))
    )


def test_every_field_counts_but_those_that_may_change_or_are_compared_as_resolved(lineage, monkeypatch):
    changed = dict(variants(lineage.head.experiment.spec))
    assert len(changed) > 50
    for path, spec in changed.items():
        other = beside(lineage, spec, monkeypatch)
        free = any(f"{path}.".startswith(f"{each}.") for each in (*ADJUSTABLE, *RESOLVED, "seed", "study"))
        assert (protocol_of(other) == protocol_of(lineage)) == free, path
        # Each model is compared with itself alone, and likewise each environment of a Study.
        if path not in ("model.provider", "model.name", "study"):
            assert any(protocol_differences([lineage, other])) != free, path


def test_a_field_that_is_added_later_counts(lineage, monkeypatch):
    class Later(LineageSpec):
        novelty: Gate | None = None

    spec = Later.model_validate(lineage.head.experiment.spec.model_dump())
    usual = protocol_of(beside(lineage, spec, monkeypatch))
    novel = protocol_of(beside(lineage, spec.model_copy(update={"novelty": Gate()}), monkeypatch))
    assert novel - usual == {("spec.novelty", '{"games": 12}')}


@pytest.mark.parametrize("frozen", ["splits", "limits", "max_output_tokens"])
def test_what_was_resolved_counts(lineage, frozen):
    experiment = lineage.head.experiment
    changes = {
        "splits": experiment.splits | {"id": replace(experiment.splits["id"], games=99)},
        "limits": replace(experiment.limits, reflection_calls=99),
        "max_output_tokens": 99,
    }
    head = replace(lineage.head, experiment=replace(experiment, name="other", **{frozen: changes[frozen]}))
    [difference] = protocol_differences([lineage, copy_of(lineage, head=head)])
    assert "99 in other" in difference
