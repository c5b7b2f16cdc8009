"""How a begun experiment may be amended: an accepted change, a price that it lacked, a mended program."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy

from msgspec.structs import replace

from plasticity.api.lineage import LineageSpec
from plasticity.errors import BadInput, about_model
from plasticity.games.interface import PACKAGE, Preset
from plasticity.models.ledger import FIELDS, Role
from plasticity.models.prices import PriceList, completed, unpriced_cache
from plasticity.protocol.experiment import freeze_terms
from plasticity.store.amendments import SERVED_MODEL, Change
from plasticity.store.bookings import as_priced
from plasticity.store.events import Event, Priced, Replied
from plasticity.store.journal import Journal
from plasticity.store.layout import Head
from plasticity.store.recorder import Recorder
from plasticity.store.records import EpisodeKey, Experiment
from plasticity.store.transcript import has_spent

LEARNERS_IMAGE = "reflection-image"


def accepted_changes(
    head: Head, spec: LineageSpec, preset: Preset, versions: Mapping[str, str]
) -> list[Change]:
    """Those that are not yet on the record. A change that the manifest does not name is refused."""
    experiment, accepted = head.experiment, spec.accept_changes or {}
    named = {f"{FIELDS[role]}.name": role for role in experiment.roles}
    now = {part: spec.model_of(role).name for part, role in named.items()} | dict(versions)
    before: dict[str, str | None] = {
        part: experiment.terms(role).model if role in head.served_models else now[part]
        for part, role in named.items()
    }
    before |= experiment.versions
    before |= {change.part: change.new for change in head.changes if change.part not in SERVED_MODEL.values()}
    served_parts = {SERVED_MODEL[role]: role for role in experiment.roles}
    if unknown := sorted(accepted.keys() - {*served_parts, *before, *now}):
        parts = ", ".join([*served_parts, *now])
        raise BadInput("InvalidSpec", f"spec.acceptChanges: {unknown[0]!r:.80} is not one of {parts}")
    changed = [
        (part, before.get(part), now.get(part)) for part in before | now if before.get(part) != now.get(part)
    ]
    for part, old, new in changed:
        # With another task, the games so far could not be audited.
        acceptable = part == PACKAGE or part not in preset.versions
        if not acceptable or accepted.get(part) != (new or "none"):
            offer = (
                f' If the change makes no difference, add {{{part}: "{new or "none"}"}} to '
                "spec.acceptChanges: it will stand among the departures."
            )
            reason, name = (
                ("ExperimentChanged", f"spec.{part}") if part in named else ("VersionChanged", part)
            )
            raise BadInput(
                reason,
                f"{name} is now {new or 'none'!r}, but lineage {experiment.name} began with "
                f"{old or 'none'!r}. Put it back, or start a lineage under another name."
                + (offer if acceptable else ""),
            )
    for part, role in served_parts.items():
        if (known := head.known_models(role)) and (served := accepted.get(part)) and served not in known:
            changed.append((part, head.served_models[role], served))
    games = sum(tally.games for checkpoint in head.checkpoints for tally in checkpoint.splits.values())
    return [Change(*change, head.checkpoints[-1].index, games) for change in changed]


def with_models(head: Head, spec: LineageSpec) -> Experiment:
    """A model that has answered takes on the prices that it lacked. Any other is frozen anew."""
    experiment, stored = head.experiment, deepcopy(head.experiment.stored_spec)
    for role in experiment.roles:
        model, terms = spec.model_of(role), experiment.terms(role)
        holder = stored if role == "actor" else stored["reflection"]
        if role in head.served_models:
            with about_model(FIELDS[role]):
                prices = completed(terms.prices, model.prices, f"lineage {experiment.name}")
            if prices != terms.prices:
                holder["model"] |= model.model_dump(mode="json", include={"prices"})
            terms = replace(terms, prices=prices)
        else:
            terms, holder["model"] = freeze_terms(spec, role), model.model_dump(mode="json")
        if role == "actor":
            experiment = replace(experiment, prices=terms.prices, max_output_tokens=terms.max_output_tokens)
        else:
            experiment = replace(experiment, reflector=terms)
    return replace(experiment, stored_spec=stored)


def with_learner(
    head: Head, spec: LineageSpec, versions: Mapping[str, str], first_attempt: Sequence[Event]
) -> Experiment:
    """A learning program first runs after games are paid for, so it may change until it has done anything."""
    experiment, program = head.experiment, spec.reflection.program
    has_run = head.checkpoints[0].attempts or has_spent(first_attempt)
    if has_run or not (program and experiment.spec.reflection.program):
        return experiment
    stored = deepcopy(experiment.stored_spec)
    stored["reflection"]["program"] = program.model_dump(mode="json")
    kept = {part: version for part, version in experiment.versions.items() if part != LEARNERS_IMAGE}
    image = {part: version for part, version in versions.items() if part == LEARNERS_IMAGE}
    return replace(experiment, stored_spec=stored, versions=kept | image)


def price_replies(journal: Journal, prices_of: Callable[[EpisodeKey], tuple[Role, PriceList]]) -> None:
    """Books the replies that came before their price did. While it is still missing, nothing is sent."""
    for key, events in list(journal.unfinished.items()):
        role, prices = prices_of(key)
        replies = [event for event in as_priced(events) if isinstance(event, Replied)]
        if missing := next(filter(None, (prices.lacks(each.reply.usage) for each in replies)), None):
            with about_model(FIELDS[role]):
                raise unpriced_cache(prices, missing)
        if any(each.unpriced or each.usd != each.cost_at(prices) for each in replies):
            journal.note(key, Priced(prices))


def is_in_doubt(recorder: Recorder) -> bool:
    """Whether a game was stopped by a reply from another model, which may be served still."""
    known = recorder.head.known_models("actor")
    latest = (
        next((event for event in reversed(events) if isinstance(event, Replied)), None)
        for key, events in recorder.unfinished.items()
        if recorder.head.owner(key.role) == "actor"
    )
    return any(replied and replied.set_aside and replied.reply.model not in known for replied in latest)
