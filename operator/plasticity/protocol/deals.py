"""Deals a preset's deck to a lineage's games, so that no inventory is scored on one that it learned from."""

import math

from plasticity.api.lineage import Lineage, LineageSpec
from plasticity.api.splits import SPLITS, Split
from plasticity.errors import BadInput
from plasticity.games.deck import Card, Deck, Spent
from plasticity.games.interface import POOL, Preset
from plasticity.games.opening_bank import OpeningBank, Openings
from plasticity.store.records import Deal, Experiment


def openings_of(spec: LineageSpec, preset: Preset) -> Openings | None:
    """None in an environment without a bank."""
    asked, bank = spec.environment.openings, preset.bank
    if bank:
        return asked or ("fresh" if spec.design == "lean" else bank.default)
    if asked:
        raise BadInput("InvalidSpec", f"spec.environment.openings: {spec.environment.preset} has none")
    return None


def with_openings(lineage: Lineage, default: Openings | None) -> Lineage:
    spec = lineage.spec
    environment = spec.environment.model_copy(update={"openings": spec.environment.openings or default})
    return lineage.model_copy(update={"spec": spec.model_copy(update={"environment": environment})})


def deck_of(experiment: Experiment, preset: Preset) -> Deck | None:
    return None if preset.bank and not experiment.fresh_openings else preset.deck


def _each(experiment: Experiment, games: int) -> int:
    """What so many games take of each lane."""
    return math.ceil(games / (OpeningBank.lanes if experiment.fresh_openings else Deck.lanes))


def _per_round(experiment: Experiment) -> int:
    """Every attempt has its own for the gate, whether or not it gets that far."""
    at_the_gate = experiment.limits.reflection_attempts * _each(experiment, experiment.gate_games)
    return _each(experiment, experiment.splits["train"].games) + at_the_gate


def _deck_name(experiment: Experiment) -> str:
    return f"{experiment.preset} {experiment.versions.get(POOL, '')}".rstrip()


def deals_before(experiment: Experiment, checkpoint: int) -> list[Deal]:
    """All that this checkpoint's inventory has learned from, in every ancestor too."""
    inherited = experiment.origin.deals if experiment.origin else []
    own = Deal(_deck_name(experiment), experiment.seed, checkpoint * _per_round(experiment))
    uses_up = experiment.fresh_openings or POOL in experiment.versions
    return [*inherited, own] if uses_up and own.pairs else inherited


def _spent(experiment: Experiment) -> Spent:
    name = _deck_name(experiment)
    return tuple((deal.seed, deal.pairs) for deal in deals_before(experiment, 0) if deal.preset == name)


def task_seed(experiment: Experiment) -> int:
    """A fork keeps the splits of the ancestor that first learned from tasks, whatever its own seed."""
    inherited = experiment.origin.task_seed if experiment.origin else None
    return experiment.seed if inherited is None else inherited


def card(experiment: Experiment, deck: Deck, checkpoint: int, split: Split, index: int, trial: int) -> Card:
    """A game at the gate has an index past the training games, and `trial` counts the attempts before it."""
    place, lane = divmod(index, deck.lanes)
    if deck.recurs or split != "train":
        return deck.deal(split, lane, place, task_seed(experiment) if deck.recurs else experiment.seed, ())
    if (at_the_gate := index - (games := experiment.splits["train"].games)) >= 0:
        before = _each(experiment, games) + trial * _each(experiment, experiment.gate_games)
        place = before + at_the_gate // deck.lanes
    place += checkpoint * _per_round(experiment)
    return deck.deal(split, lane, place, experiment.seed, _spent(experiment))


def deck_lasts(deck: Deck | None, spec: LineageSpec, games: int, attempts: int) -> bool:
    """Whether a lineage that inherits nothing has new training games at each checkpoint."""
    if not deck or deck.recurs:
        return False
    if not deck.may_repeat:
        return spec.environment.openings != "paper"
    at_the_gate = attempts * spec.reflection.gate.games if spec.reflection.gate else 0
    return games + spec.rounds * (games + at_the_gate) <= deck.size("train")


def most_rounds(experiment: Experiment, preset: Preset) -> float:
    """Negative if not even checkpoint 0 has new games. The last checkpoint has no gate."""
    deck, each = deck_of(experiment, preset), _per_round(experiment)
    if not (deck and each) or deck.recurs or (deck.may_repeat and experiment.main_split != "train"):
        return math.inf
    unseen = deck.size("train") - sum(taken for _, taken in _spent(experiment))
    names = {deal.preset for deal in deals_before(experiment, 0)} - {_deck_name(experiment)}
    if any(name.startswith(f"{experiment.preset} ") for name in names):  # Another file may have held any.
        unseen = 0
    return (unseen - _each(experiment, experiment.splits["train"].games)) // each


def check_supply(experiment: Experiment, preset: Preset, spec: LineageSpec) -> None:
    """Refuses a lineage that would have a game twice in a round, or be scored on one that it learned from."""
    deck, learned = deck_of(experiment, preset), set(experiment.origin.tasks if experiment.origin else ())
    for split in SPLITS:
        gates = (experiment.limits.reflection_attempts if deck else 1) * (split == "train")
        games = experiment.splits[split].games + gates * experiment.gate_games
        games = max([games, *(more.games for more in spec.more_games or () if more.split == split)])
        most = preset.bank.most_paper_games if preset.bank else None
        if deck and not deck.recurs:
            most = deck.lanes * deck.size(split)
        if most is not None and games > most:
            gate = ", with those at the gate," * bool(gates * experiment.gate_games)
            raise BadInput(
                "InvalidSpec",
                f"spec.environment.{split}.games: {games}{gate} is more than this split's {most}",
            )
        held_out = range(games) if learned and split != "train" else ()
        if deck and (seen := learned & {card(experiment, deck, 0, split, at, 0).task for at in held_out}):
            raise BadInput(
                "InvalidOrigin",
                f"spec.startFrom: its inventory has learned from {len(seen)} of the tasks in {split}. Give "
                f"it its parent's options, or name other tasks in spec.environment.options.{split}.",
            )
    if deck and spec.rounds > (rounds := most_rounds(experiment, preset)):
        supply = f"last for {rounds} rounds, not {spec.rounds}" if rounds >= 0 else "may all be used up"
        raise BadInput(
            "InvalidSpec",
            f"spec.rounds: the unused training games of {experiment.preset} {supply}. Ask for fewer rounds, "
            f"or fewer games in training and at the gate{', or for environment.id.games' * deck.may_repeat}.",
        )
