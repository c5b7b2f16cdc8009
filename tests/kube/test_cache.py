from hypothesis import given, settings
from hypothesis import strategies as st

from plasticity.kube.operator.cache import Cache
from plasticity.kube.operator.objects import LINEAGE_UID, PODS

KEY = ("default", "lineage")


def pod(uid, version):
    return {
        "metadata": {
            "namespace": "default",
            "uid": uid,
            "resourceVersion": str(version),
            "labels": {LINEAGE_UID: "lineage"},
        }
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
