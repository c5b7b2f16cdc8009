import json
import tracemalloc

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.kube.link import Want
from plasticity.kube.operator.cache import Cache, key_of
from plasticity.kube.operator.objects import CHECKPOINTS, LINEAGE_UID, PODS
from plasticity.kube.operator.reconciler import _checkpoint
from plasticity.kube.operator.status import checkpoint_statuses
from tests.kube.scenes import new_view, progress

KEY = ("default", "lineage")


def pod(uid, version):
    return {
        "metadata": {
            "namespace": "default",
            "uid": uid,
            "resourceVersion": str(version),
            "labels": {LINEAGE_UID: "lineage"},
        },
        "spec": {"containers": [{"name": "sandbox", "image": "sandbox:1"}]},
    }


@settings(derandomize=True)
@given(st.permutations([("a", 8), ("a", 9), ("a", 10), ("b", 11), ("b", 12), ("b", None)]))
def test_news_may_arrive_in_any_order(news):
    cache = Cache()
    for uid, version in news:
        cache.put(PODS, pod(uid, version)) if version else cache.remove(PODS, pod(uid, 13))
    assert cache.get(PODS, KEY) == [pod("a", 10)]


def test_a_listing_finds_a_missed_deletion_but_spares_a_newer_object():
    cache = Cache()
    cache.put(PODS, pod("deleted", 5))
    cache.put(PODS, pod("newer", 21))

    assert cache.resync(PODS, [], 20) == {KEY}
    assert cache.get(PODS, KEY) == [pod("newer", 21)]
    assert cache.resync(PODS, [pod("newer", 21)], 30) == set()


def test_a_listed_checkpoint_takes_little_room_and_can_still_own_a_pod():
    view, cache = new_view(), Cache()
    whole = _checkpoint(view.lineage, 0)
    whole["status"] = checkpoint_statuses(progress())[0].model_dump(exclude_none=True)
    whole["metadata"] |= {"uid": "UID", "resourceVersion": "1"}
    tracemalloc.start()
    listed = [
        cache.shared(CHECKPOINTS, json.loads(json.dumps(whole).replace("UID", str(n)))) for n in range(200)
    ]
    cache.resync(CHECKPOINTS, listed, 1)
    del listed
    size, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert size / 200 < 2500
    kept = cache.one(CHECKPOINTS, key_of(CHECKPOINTS, whole))
    assert msgspec.json.decode(kept["status"]) == whole["status"]
    (owner,) = view.blueprints.sandbox(kept, "a", Want("actor", 0))["metadata"]["ownerReferences"]
    assert (owner["kind"], owner["name"], owner["uid"]) == ("Checkpoint", "one-000", "0")
