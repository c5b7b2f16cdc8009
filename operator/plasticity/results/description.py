"""How a lineage was run: what was frozen, and where it departs from the paper."""

import hashlib
from decimal import Decimal

from msgspec import to_builtins

from plasticity.models.ledger import Role
from plasticity.results.tables import Row, identity
from plasticity.store.amendments import in_words
from plasticity.store.layout import Head
from plasticity.store.reader import StoredLineage
from plasticity.store.records import Experiment


def departures(head: Head) -> list[str]:
    """Those that were frozen at the start, after those that came later."""
    experiment = head.experiment
    later = [
        f"Checkpoint {checkpoint} was given {games} {split} games in all, perhaps in view of its score."
        for checkpoint, splits in sorted(experiment.more_games.items())
        for split, games in splits.items()
        if checkpoint < len(head.checkpoints)
    ]
    later += [f"The store was repaired: {note}" for note in head.repairs]
    if head.saturated:
        later.append(
            f"The lineage stopped at checkpoint {head.rounds}, as its training scores had saturated."
        )
    return in_words(head.changes, head.settlements) + later + experiment.departures


def prompt_hashes(experiment: Experiment) -> dict[str, str]:
    return {name: hashlib.sha256(text.encode()).hexdigest() for name, text in experiment.prompts.items()}


def _frozen_model(head: Head, role: Role) -> Row:
    terms, model = head.experiment.terms(role), head.experiment.spec.model_of(role)
    return {
        "served_model": head.served_models.get(role),
        "max_output_tokens": terms.max_output_tokens,
        "reasoning_effort": model.reasoning_effort,
        "settings": model.settings,
        "prices": to_builtins(terms.prices, builtin_types=[Decimal]),
    }


def description(lineage: StoredLineage) -> Row:
    head, experiment = lineage.head, lineage.head.experiment
    origin = to_builtins(experiment.origin, builtin_types=[Decimal])
    return identity(experiment) | {
        "served_model": head.served_model,
        "state": head.state,
        "rounds": head.rounds,
        "started": experiment.started,
        "release": experiment.release,
        "origin": origin
        and {name: value for name, value in origin.items() if name not in ("sequences", "deals")},
        "splits": to_builtins(experiment.splits),
        "limits": to_builtins(experiment.limits),
        **_frozen_model(head, "actor"),
        "reflection_model": experiment.reflector
        and {"name": experiment.reflector.model, **_frozen_model(head, "reflection")},
        "programs": {role: program.summary for role, program in experiment.spec.programs.items()},
        "versions": experiment.versions,
        "prompt_sha256": prompt_hashes(experiment),
        "departures": departures(head),
    }
