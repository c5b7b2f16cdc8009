"""Deletes lineages, and nothing that another lineage or a Study still needs."""

from collections.abc import Sequence
from contextlib import AsyncExitStack, closing
from fnmatch import fnmatchcase

from plasticity.errors import BadInput, Damaged, Stalled
from plasticity.store.diagnoses.records import diagnosis_keys
from plasticity.store.interface import Store
from plasticity.store.layout import Head, Keys
from plasticity.store.lease import EXPIRY_SECONDS, Lease, holder_in, is_at_work
from plasticity.store.objects import overwrite
from plasticity.store.patient_store import PatientStore
from plasticity.store.reader import TOMBSTONE
from plasticity.store.shelf import scratch_folder
from plasticity.store.studies import Heads, belongs, heads_named, matching, study_lease, study_of


def deletable(store: Store, names: Sequence[str]) -> Heads:
    """What the names stand for. It refuses them all if one cannot go."""
    doomed = heads_named(store, names)
    for name, head in doomed.items():
        named = any(fnmatchcase(name, each) for each in names)
        if isinstance(head, Damaged) and not named:  # Only its name says that it is the Study's.
            raise BadInput("StoreDamaged", f"{head} To delete it as it is, name it too.")
        if isinstance(head, Stalled) and head.reason == "NewerStore":
            raise head
    studies = _studies(doomed)
    for name, head in matching(store, "*").items():
        if name in doomed:
            continue
        parent = isinstance(head, Head) and head.experiment.origin and head.experiment.origin.lineage
        if parent in doomed:
            raise BadInput("HasForks", f"{name} starts from {parent}, and needs its records. Name both.")
        if study := study_of(head) if isinstance(head, Head) else _first_owner(name, head, studies):
            for member in (each for each in doomed if belongs(each, doomed[each], study)):
                raise BadInput(
                    "PartOfStudy",
                    f"{member} is part of the Study {study}, whose budget and verdict would forget it. "
                    f"Name the Study, to delete all of it.",
                )
    return doomed


def refuse_if_running(store: Store, doomed: Heads) -> None:
    for key in _leases(doomed):
        if (holder := holder_in(store.get(key))) and is_at_work(holder, EXPIRY_SECONDS):
            name = key.removeprefix("_studies/").partition("/")[0]
            raise Stalled(
                "AlreadyRunning", f"{name} is running (process {holder.pid} on {holder.host}). Stop it first."
            )


async def erase(store: Store, names: Sequence[str], agreed: Heads) -> list[str]:
    """Returns the files in their folders that are not records, which stay. If cut short, it can run again."""
    with closing(PatientStore(store)) as patient:
        async with AsyncExitStack() as stack:
            leases = [Lease(patient, key, None) for key in _leases(agreed)]
            for lease in leases:
                await stack.enter_async_context(lease)
            if _readable(deletable(store, names)) != _readable(agreed):
                raise Stalled("StoreChanged", "They changed while you were asked, so nothing was deleted.")
            for lease in leases:
                await lease.renew()
            # From here on nothing reads, repairs or resumes what is left of them.
            for name in agreed:
                overwrite(store, Keys(name).head, TOMBSTONE)
    for name in agreed:
        store.delete(key for key in store.keys(f"{name}/") if key.startswith(_records(name)))
    store.delete(_leases(agreed))
    store.delete(Keys(name).head for name in agreed)
    return [key for name in agreed for key in store.keys(f"{name}/")]


def _readable(heads: Heads) -> dict[str, Head | None]:
    return {name: head if isinstance(head, Head) else None for name, head in heads.items()}


def _studies(heads: Heads) -> list[str]:
    return sorted({study for head in heads.values() if isinstance(head, Head) and (study := study_of(head))})


def _first_owner(name: str, head: Stalled, studies: Sequence[str]) -> str | None:
    return next((study for study in studies if belongs(name, head, study)), None)


def _leases(heads: Heads) -> list[str]:
    own = [keys.lease for name in heads for keys in (Keys(name), diagnosis_keys(name))]
    return [*map(study_lease, _studies(heads)), *own]


def _records(name: str) -> tuple[str, ...]:
    keys, judged = Keys(name), f"{diagnosis_keys(name).name}/"
    folders = keys.journal, keys.spares, keys.transcripts, f"{name}/records/", f"{name}/inventories/"
    return *folders, keys.index, scratch_folder(name), judged
