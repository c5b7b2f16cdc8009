"""The operator's copy of the cluster. Watches, listings and its own writes all feed it, in any order."""

from collections.abc import Iterable

import msgspec

from plasticity.kube.operator.objects import (
    CHECKPOINTS,
    LINEAGE_UID,
    LINEAGES,
    PODS,
    POLICIES,
    STUDIES,
    WATCHED,
    Kind,
    Object,
    labels_of,
    namespace_of,
    uid_of,
)

Key = tuple[str, str]
"""A namespace and a Lineage's or Study's UID. For a policy that any lineage there may meet, it is empty."""


def key_of(kind: Kind, item: Object) -> Key:
    if kind == POLICIES:
        selected = item["spec"].get("podSelector", {}).get("matchLabels", {})
        return namespace_of(item), selected.get(LINEAGE_UID, "")
    if kind in (LINEAGES, STUDIES):
        return namespace_of(item), uid_of(item)
    return namespace_of(item), labels_of(item).get(LINEAGE_UID, "")


def _version(item: Object) -> int:
    return int(item["metadata"]["resourceVersion"])


def _only(part: Object, *fields: str) -> Object:
    return {field: part[field] for field in fields if field in part}


def _trimmed(kind: Kind, item: Object) -> Object:
    """Without what the operator never reads. A Checkpoint's status is only compared, so it stays JSON."""
    item["metadata"].pop("managedFields", None)
    if kind == PODS:
        return item | {"spec": {"containers": [_only(item["spec"]["containers"][0], "name", "image")]}}
    if kind != CHECKPOINTS:
        return item
    metadata = _only(item["metadata"], "name", "namespace", "uid", "resourceVersion")
    return _only(item, "apiVersion", "kind") | {
        "metadata": metadata | {"labels": _only(labels_of(item), LINEAGE_UID)},
        "spec": _only(item["spec"], "index"),
        "status": msgspec.Raw(msgspec.json.encode(item.get("status"))),
    }


class Cache:
    def __init__(self) -> None:
        self._groups: dict[Kind, dict[Key, dict[str, Object]]] = {kind: {} for kind in WATCHED}
        self._keys: dict[str, Key] = {}
        # Deleted UIDs are kept for two listings, so that a late answer cannot bring an object back.
        self._gone: dict[Kind, tuple[set[str], set[str]]] = {kind: (set(), set()) for kind in WATCHED}

    def get(self, kind: Kind, key: Key) -> list[Object]:
        return list(self._groups[kind].get(key, {}).values())

    def one(self, kind: Kind, key: Key) -> Object | None:
        return next(iter(self.get(kind, key)), None)

    def every(self, kind: Kind) -> list[Object]:
        return [item for group in self._groups[kind].values() for item in group.values()]

    def keys(self, kind: Kind) -> list[Key]:
        return list(self._groups[kind])

    def has(self, uid: str) -> bool:
        return uid in self._keys

    def shared(self, kind: Kind, item: Object) -> Object:
        """The copy that is here, if it is the same, so that a listing holds nothing twice or whole."""
        known = self._known(kind, uid_of(item))
        return known if known and _version(known) == _version(item) else _trimmed(kind, item)

    def put(self, kind: Kind, item: Object) -> bool:
        """Returns whether it was news."""
        uid = uid_of(item)
        known = self._known(kind, uid)
        if any(uid in gone for gone in self._gone[kind]) or (known and _version(known) >= _version(item)):
            return False
        self._drop(kind, uid)
        self._keys[uid] = key = key_of(kind, item)
        self._groups[kind].setdefault(key, {})[uid] = _trimmed(kind, item)
        return True

    def remove(self, kind: Kind, item: Object) -> None:
        self._gone[kind][0].add(uid_of(item))
        self._drop(kind, uid_of(item))

    def resync(self, kind: Kind, items: Iterable[Object], version: int) -> set[Key]:
        """Takes in a full listing made at `version`, and returns the keys that the watch had missed."""
        listed = {uid_of(item): item for item in items}
        missed = {key_of(kind, item) for item in listed.values() if self.put(kind, item)}
        self._gone[kind] = (set(), self._gone[kind][0])
        for item in self.every(kind):
            if uid_of(item) not in listed and _version(item) <= version:
                self.remove(kind, item)
                missed.add(key_of(kind, item))
        return missed

    def _known(self, kind: Kind, uid: str) -> Object | None:
        return self._groups[kind][self._keys[uid]][uid] if uid in self._keys else None

    def _drop(self, kind: Kind, uid: str) -> None:
        if key := self._keys.pop(uid, None):
            del self._groups[kind][key][uid]
            if not self._groups[kind][key]:
                del self._groups[kind][key]
