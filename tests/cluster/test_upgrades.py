"""Mistakes in the chart's values, and what an upgrade leaves alone."""

import pytest

from tests.cluster.installation import VALUES, helm
from tests.cluster.kubectl import Namespace
from tests.cluster.scripted_model import hex_games

pytestmark = pytest.mark.cluster
namespace = Namespace("upgrades")

ALONE = True


def test_new_values_reach_only_lineages_that_have_not_started(serve_model, store):
    old_model, new_model = serve_model(), serve_model()
    old_model.hold("actor", from_call=2)
    old = namespace.lineage("old", old_model.spec(namespace), hex_games(train=2), parallelism=1)
    old_model.wait_for_held()
    old.wait("Ready")
    engine = old.pods("engine")["old-engine"]["metadata"]["uid"]

    try:
        helm(
            "upgrade",
            "store.location=s3://created-late",
            "engine.image=localhost/absent:test",
            "sandbox.image=localhost/absent:test",
        )
        new = namespace.lineage("new", new_model.spec(namespace), hex_games())
        assert "engine image localhost/absent:test" in new.wait_for_stall("ImageUnavailable")

        assert old.pods("engine")["old-engine"]["metadata"]["uid"] == engine
        old_model.release()
        old.wait("Complete")
        assert old.status["store"] == "s3://plasticity/runs/upgrades"
        assert old.status["images"] == {part: VALUES[part]["image"] for part in ("engine", "sandbox")}

        helm("upgrade", "store.location=s3://created-late")
        assert "created-late does not exist" in new.wait_for_stall("BucketMissing")
        assert not new_model.requests

        store.client.create_bucket(Bucket="created-late")
        new.wait("Complete")
    finally:
        helm("upgrade")
