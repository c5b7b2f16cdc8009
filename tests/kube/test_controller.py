"""What the controller does when news comes faster than it can reconcile. Passes are counted, never timed."""

import asyncio
from collections import Counter

import pytest

from plasticity.kube.operator import controller
from plasticity.kube.operator.cache import Cache
from plasticity.kube.operator.objects import LINEAGES, reference_to
from tests.kube.scenes import settings

STUDY = {"apiVersion": "plasticity.dev/v1alpha1", "kind": "Study", "metadata": {"name": "s", "uid": "study"}}
MEMBERS, PASSES = 50, 300


@pytest.fixture
async def reconciles(monkeypatch):
    """By UID, when every member of a Study has news in every pass of the event loop."""
    counts = Counter()

    class Counted:
        def __init__(self, key, *_):
            self._uid = key[1]

        async def reconcile(self):
            counts[self._uid] += 1
            return float("inf")

        def close(self):
            pass

    monkeypatch.setattr(controller, "Reconciler", Counted)
    monkeypatch.setattr(controller, "StudyReconciler", Counted)
    monkeypatch.setattr(controller, "STUDY_GATHER_SECONDS", 3600)
    busy, owners = (
        controller.Controller(settings(), None, Cache()),
        [reference_to(STUDY) | {"controller": True}],
    )
    for version in range(PASSES):
        for uid in range(MEMBERS):
            metadata = {
                "namespace": "default",
                "uid": uid,
                "resourceVersion": version,
                "ownerReferences": owners,
            }
            busy.observe(LINEAGES, {"metadata": metadata}, deleted=False)
        await asyncio.sleep(0)
    await busy.close()
    return counts


def test_reconciles_take_turns_so_that_the_watches_keep_up(reconciles):
    assert reconciles.total() <= PASSES
    turns = [reconciles[str(uid)] for uid in range(MEMBERS)]
    assert 2 <= min(turns) >= max(turns) - 1


def test_a_study_gathers_the_news_of_its_members(reconciles):
    assert reconciles["study"] == 1
