"""What a name stands for in a store: a lineage, a Study's lineages, or those that match a glob.

A Study keeps no records of its own: each of its lineages says that it belongs.
"""

import re
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from functools import partial

from plasticity.errors import BadInput, Stalled
from plasticity.store.interface import Store
from plasticity.store.layout import Head, Keys
from plasticity.store.objects import READERS
from plasticity.store.reader import NAME, StoredLineage, find_head, refuse_if_headless, unknown_lineage

Heads = Mapping[str, Head | Stalled]
"""By name: each lineage's head, or why that cannot be read."""


def study_lease(study: str) -> str:
    """No lineage can have this folder's name."""
    return f"_studies/{study}/lease.json"


def is_glob(name: str) -> bool:
    return any(sign in name for sign in "*?[")


def study_of(head: Head) -> str | None:
    place = head.experiment.stored_spec.get("study")
    return place["name"] if place else None


def belongs(name: str, head: Head | Stalled, study: str) -> bool:
    """One that cannot be read is taken to, if its name fits."""
    if isinstance(head, Head):
        return study_of(head) == study
    return bool(re.fullmatch(rf"{re.escape(study)}-.+-\d+", name))


def head_or_problem(store: Store, name: str) -> Head | Stalled | None:
    try:
        if not (head := find_head(store, name)):
            refuse_if_headless(store, Keys(name))
    except Stalled as problem:
        if problem.reason not in ("StoreDamaged", "NewerStore", "HalfDeleted"):
            raise
        return problem
    return head


def _heads(store: Store, names: Iterable[str]) -> Heads:
    names = [name for name in names if re.fullmatch(NAME, name)]
    with ThreadPoolExecutor(READERS) as pool:
        found = zip(names, pool.map(partial(head_or_problem, store), names), strict=True)
        return {name: head for name, head in found if head}


def matching(store: Store, glob: str) -> Heads:
    return _heads(store, (name for name in store.folders() if fnmatchcase(name, glob)))


def _members(store: Store, study: str) -> Heads:
    def order(name: str) -> tuple[int, str, bool]:
        place = isinstance(head := found[name], Head) and head.experiment.place
        return (place.replicate, place.environment, place.arm != place.arms[0]) if place else (0, "", False)

    found = matching(store, f"{study}-*")
    return {name: found[name] for name in sorted(found, key=order) if belongs(name, found[name], study)}


def heads_named(store: Store, names: Iterable[str]) -> Heads:
    """Each lineage once, in the order asked for. A lineage's name comes before a Study's."""
    found: dict[str, Head | Stalled] = {}
    for name in names:
        own = matching(store, name) if is_glob(name) else _heads(store, [name]) or _members(store, name)
        if not own:
            raise unknown_lineage(store, name)
        found |= own
    return found


def _opened(store: Store, heads: Heads) -> list[StoredLineage]:
    """None is passed over, or a total or a verdict would leave it out in silence."""
    opened = []
    for name, head in heads.items():
        if isinstance(head, Stalled):
            raise head
        opened.append(StoredLineage(store, Keys(name), head))
    return opened


def members(store: Store, study: str) -> list[StoredLineage]:
    """By replicate, then by environment, and the control first. Empty if there is no such Study."""
    return _opened(store, _members(store, study))


def lineages_named(store: Store, *names: str) -> list[StoredLineage]:
    return _opened(store, heads_named(store, names))


def only_one(name: str, found: list[StoredLineage]) -> StoredLineage:
    if len(found) > 1:
        what = f"matches {len(found)} lineages" if is_glob(name) else "is a Study"
        raise BadInput("UnknownLineage", f"{name} {what}. Name one lineage, such as {found[0].keys.name}.")
    return found[0]


def studies_named(names: Iterable[str], found: Iterable[StoredLineage]) -> list[str]:
    """Those of `names` that stood for a Study, given what they all stood for."""
    lineages = {each.keys.name for each in found}
    return [name for name in dict.fromkeys(names) if name not in lineages and not is_glob(name)]
