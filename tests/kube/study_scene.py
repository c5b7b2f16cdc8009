"""A Study's real reconciler, on an API server in memory. A test plays the part of each engine."""

import copy
from itertools import count

from plasticity.api.lineage import Lineage
from plasticity.kube.operator.api import Refused
from plasticity.kube.operator.cache import Cache, key_of
from plasticity.kube.operator.objects import CONFIG_MAPS, EVENTS, LINEAGES, STUDIES, name_of
from plasticity.kube.operator.study_members import within_share
from plasticity.kube.operator.study_reconciler import StudyReconciler
from tests.kube.scenes import SPEC, settings

SETTINGS = settings()
STUDY = {
    "template": {"model": SPEC["model"], "environment": SPEC["environment"]},
    "arms": [{"name": "old"}, {"name": "new", "model": {"reasoningEffort": "high"}}],
    "replicates": 2,
    "budget": {"maxUsd": 100},
}


class Killed(Exception):
    pass


class Scene:
    def __init__(self, **spec):
        self.objects, self.events, self.billed = {}, [], 0
        self.records = {}
        """What the store says that each lineage has spent."""
        self.writes_left = None
        """The operator never hears the answer to the last of these."""
        self._numbers = count(1)
        self.cache = Cache()
        self.apply_anew(**spec)

    def apply_anew(self, **spec):
        """Deletes the Study and its Lineages, if there are any, and makes another."""
        for name in self.lineages:
            self.remove(name)
        identity = {"apiVersion": "plasticity.dev/v1alpha1", "kind": "Study"}
        self.add(STUDIES, identity | {"metadata": {"name": "s"}, "spec": STUDY | spec})
        self.restart()

    @property
    def study(self):
        return self.objects[STUDIES, "s"]

    @property
    def status(self):
        return self.study["status"]

    @property
    def ready(self):
        ready = self.status["conditions"][0]
        return self.status["state"], ready["reason"], ready["message"]

    @property
    def lineages(self):
        return {name: item for (kind, name), item in self.objects.items() if kind == LINEAGES}

    @property
    def budgets(self):
        return {name: item["spec"]["budget"]["maxUsd"] for name, item in self.lineages.items()}

    def restart(self):
        self.cache = Cache()
        self.catch_up()
        self._reconciler = StudyReconciler(key_of(STUDIES, self.study), SETTINGS, self, self.cache)

    def catch_up(self):
        version = next(self._numbers)
        for kind in STUDIES, LINEAGES:
            self.cache.resync(kind, [item for key, item in self.objects.items() if key[0] == kind], version)

    async def reconcile(self, *, stale=False):
        for _ in range(1 if stale else 2):
            stale or self.catch_up()
            self._reconciler._written_at = 0
            await self._reconciler.reconcile()

    def add(self, kind, item):
        metadata = {"namespace": "default", "uid": str(next(self._numbers)), "generation": 1}
        return self._store(kind, item | {"metadata": item["metadata"] | metadata})

    def edit(self, kind, name, **spec):
        return self._set(kind, name, "spec", self.objects[kind, name]["spec"] | spec)

    def remove(self, name):
        """A lineage that erases its records is held until the operator has done that."""
        lineage = self.objects.pop((LINEAGES, name))
        if lineage["spec"].get("deletionPolicy") == "Delete" and "status" in lineage:
            del self.records[name]

    def play(self, name, usd, state="Complete", gain=0, worst=0):
        """Its engine spends until it has used `usd` in all, or as much as the operator lets it.

        It stops while it still has up to `worst` left, as a call is sent only if its worst case fits.
        """
        lineage = self.lineages[name]
        manifest = Lineage.model_validate(
            {field: lineage[field] for field in ("apiVersion", "kind", "spec")} | {"metadata": {"name": name}}
        )
        (study,) = self.cache.get(STUDIES, key_of(STUDIES, self.study))
        spec, before = within_share(manifest, study).spec, self.records.get(name, 0)
        spent = before if spec.suspend else max(before, min(usd, int(spec.budget.max_usd) - worst))
        self.records[name], self.billed = spent, self.billed + spent - before
        state = "Suspended" if spec.suspend else state if spent >= usd else "BudgetReached"
        curve = [
            {"checkpoint": index, "games": 40, "score": 10 + index * gain, "learning_cost_usd": index}
            for index in range(2)
        ]
        status = {
            "observedGeneration": lineage["metadata"]["generation"],
            "state": state,
            "conditions": [{"reason": state, "message": "The key is refused."}],
            "startedAt": "2030-01-01T00:00:00Z",
            "accountsUsd": {"train": spent},
            "curve": curve,
            "lastExit": {"neededUsd": worst + 1} if state == "BudgetReached" else {},
        }
        self.cache.put(LINEAGES, self._set(LINEAGES, name, "status", status))

    async def rehearse(self, kind, item):
        """The cluster's tests cover what its schema refuses."""

    async def get(self, kind, namespace, name):
        return self.objects.get((kind, name))

    async def update(self, kind, item):
        self._answer(kind, self._store(kind, copy.deepcopy(item)))

    async def create(self, kind, item):
        if kind == EVENTS:
            return self.events.append((item["type"], item["reason"]))
        if (kind, name_of(item)) in self.objects:
            raise Refused(409, "already exists")
        return self._answer(kind, self.add(kind, item))

    async def replace(self, kind, item, field, value, *, unchanged=False):
        known = self.objects.get((kind, name_of(item)))
        if known is None or known["metadata"]["uid"] != item["metadata"]["uid"]:
            raise Refused(404, "not found")
        if unchanged and known["metadata"]["resourceVersion"] != item["metadata"]["resourceVersion"]:
            raise Refused(409, "has been modified")
        self._answer(kind, self._set(kind, name_of(item), field, value))

    def _answer(self, kind, item):
        if self.writes_left is not None:
            self.writes_left -= 1
            if self.writes_left <= 0:
                self.writes_left = None
                raise Killed
        if kind != CONFIG_MAPS:
            self.cache.put(kind, item)

    def _set(self, kind, name, path, value):
        known = self.objects[kind, name]
        item, (*parents, field) = copy.deepcopy(known), path.split("/")
        (item[parents[0]] if parents else item)[field] = value
        item["metadata"]["generation"] += item["spec"] != known["spec"]
        return self._store(kind, item)

    def _store(self, kind, item):
        item["metadata"]["resourceVersion"] = str(next(self._numbers))
        self.objects[kind, name_of(item)] = item
        return item
