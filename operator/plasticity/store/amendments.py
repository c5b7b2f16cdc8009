"""What a person put on a lineage's record after its start: settled calls, and changes that were accepted."""

from collections.abc import Iterable, Sequence
from decimal import Decimal

from msgspec import Struct

from plasticity.models.ledger import Accounts, Role, Spend, merge

SERVED_MODEL: dict[Role, str] = {"actor": "servedModel", "reflection": "reflection.servedModel"}


class LostCall(Struct, frozen=True, array_like=True):
    episode: str
    number: int
    """Its place in the episode's ledger, from 1."""
    usd: Decimal
    """What it may have cost."""


class Settlement(Struct, frozen=True):
    """What a person says that the provider billed for calls whose end is unknown."""

    through: str
    calls: list[LostCall]
    billed_usd: Decimal
    note: str
    entered: str

    @property
    def worst_usd(self) -> Decimal:
        return sum((call.usd for call in self.calls), Decimal(0))


class Change(Struct, frozen=True):
    part: str
    old: str | None
    new: str | None
    checkpoint: int
    """The newest at the time."""
    games: int
    """How many had been finished."""


def in_force(settlements: Iterable[Settlement]) -> list[Settlement]:
    """A correction replaces the sum of an earlier entry, which stays on the record."""
    return list({settlement.through: settlement for settlement in settlements}.values())


def settled(accounts: Accounts, settlements: Iterable[Settlement]) -> Accounts:
    """A settled call gave no reply, so what it cost is `discarded`, and never learning cost."""
    moves: list[Accounts] = [
        {
            "unconfirmed": Spend(-each.worst_usd, calls=-len(each.calls)),
            "discarded": Spend(each.billed_usd, calls=len(each.calls)),
        }
        for each in in_force(settlements)
    ]
    return merge([accounts, *moves])


def shares(settlements: Iterable[Settlement]) -> dict[tuple[str, int], Decimal]:
    """Each settled call's part of its bill, in proportion to its worst case. The parts add up exactly."""
    parts = {}
    for settlement in in_force(settlements):
        billed, worst = settlement.billed_usd, settlement.worst_usd
        for call in settlement.calls:
            part = billed if call.usd == worst else round(billed * call.usd / worst, 9)
            parts[call.episode, call.number] = part
            billed, worst = billed - part, worst - call.usd
    return parts


def accepted_models(changes: Iterable[Change], role: Role) -> set[str]:
    """Names in replies that count as the model that the lineage began with."""
    return {change.new for change in changes if change.part == SERVED_MODEL[role] and change.new}


def in_words(changes: Sequence[Change], settlements: Sequence[Settlement]) -> list[str]:
    return [
        f"At checkpoint {each.checkpoint}, after {each.games} games in all, a change of {each.part} from "
        f"{each.old or 'none'} to {each.new or 'none'} was accepted."
        for each in changes
    ] + [
        f"On {each.entered[:10]}, the calls without an answer up to {each.through} ({len(each.calls)}, worth "
        f"at most ${each.worst_usd:,.4f}) were settled at ${each.billed_usd:,.4f}. {each.note}".rstrip()
        for each in settlements
    ]
