"""The example package's image, which adds one small layer to the engine's."""

import pytest

from tests.cluster.installation import VALUES
from tests.cluster.kubectl import Failed, Namespace

pytestmark = pytest.mark.cluster
namespace = Namespace("faults")

LEARNER = {"provider": "baseline", "name": "learner"}


def test_an_allowed_plugin_runs_with_frozen_options_and_another_stalls(store):
    options = {"file": "examples/plugins/problems.jsonl", "checker": "number"}
    splits = {"train": {"games": 1}, "id": {"games": 1}, "ood": {"games": 0}}
    environment = {"preset": "example.problems", "options": options, **splits}
    allowed = namespace.lineage("problems", LEARNER, environment, rounds=1)
    other = namespace.lineage("not-allowed", LEARNER, {"preset": "example.openspiel"})

    assert "allowed here: example.problems" in other.wait_for_stall("PresetNotAllowed")
    assert not other.pods()
    with pytest.raises(Failed, match="immutable"):
        allowed.patch(environment={"options": {"checker": "text"}})

    allowed.wait("Complete")
    assert allowed.status["images"]["engine"] == VALUES["engine"]["plugins"]["example.problems"]
    assert [row["score"] for row in store.command("results", allowed) if row["split"] == "id"] == [0, 100]
