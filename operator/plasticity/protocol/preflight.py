"""What a lineage must pass before its first call. Running it and planning it both go through here."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from plasticity.api.lineage import Lineage
from plasticity.episodes.interface import Episodes
from plasticity.errors import BadInput
from plasticity.files import Files
from plasticity.protocol.changes import accepted_changes, with_learner, with_models
from plasticity.protocol.deals import check_supply, openings_of, with_openings
from plasticity.protocol.experiment import check_unchanged, freeze, with_paths
from plasticity.protocol.origins import check_same_folder, find_origin
from plasticity.store.events import Event
from plasticity.store.layout import Head
from plasticity.store.patient_store import PatientStore
from plasticity.store.records import Experiment

Lacks = list[str] | None
"""Where a plan notes what this machine lacks, as the run may be on another. A run has None, and refuses."""

UNUSED_KEY = "unused"
"""For a connection that only checks a model's settings."""
_OF_THE_MACHINE = ("MissingKey", "BadKey", "EngineMissing", "EngineBroken")


@contextmanager
def noting(lacks: Lacks) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        if lacks is None or error.reason not in _OF_THE_MACHINE:
            raise
        lacks.append(str(error))


async def experiment_to_run(
    lineage: Lineage,
    episodes: Episodes,
    versions: dict[str, str],
    head: Head | None,
    store: PatientStore,
    *,
    blank: bool,
    parent_to_come: bool = False,
    first_attempt: Sequence[Event] = (),
) -> tuple[Experiment, Files]:
    """And the first inventory, if it has no `head` yet. The head gains the changes that are accepted."""
    preset = episodes.preset
    kept = head and head.experiment.spec.environment.openings
    lineage = with_openings(lineage, kept or openings_of(lineage.spec, preset))
    spec, origin = lineage.spec, None
    if preset.bank and spec.environment.openings == "fresh":
        versions = versions | {"fresh-openings": preset.bank.version}
    inventory: Files = {}
    if head:
        head.experiment = with_learner(head, spec, versions, first_attempt)
        check_unchanged(head, spec, blank=blank)
        origin = head.experiment.origin
        check_same_folder(spec.start_from, origin, store.store)
    else:
        try:
            origin, inventory = await store.do(lambda: find_origin(spec.start_from, store.store))
        except BadInput as error:
            if not (parent_to_come and error.reason == "ParentMissing"):
                raise
    if not head or not head.served_models:
        experiment = freeze(lineage, episodes, versions, origin)
    else:
        head.changes += accepted_changes(head, spec, preset, versions)
        experiment = with_paths(with_models(head, spec), spec)
        if blank or not head.served_model:
            anew = freeze(lineage, episodes, versions, origin)
            experiment = replace(anew, prices=experiment.prices, reflector=experiment.reflector)
    check_supply(experiment, preset, spec)
    return experiment, inventory
