"""The ledger: one line for each model call, and the sums that results are made of."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple

from plasticity.models.interface import Usage

Phase = Literal["train", "reflection", "evaluation", "diagnosis"]
Role = Literal["actor", "reflection", "judge"]
FIELDS: dict[Role, str] = {"actor": "model", "reflection": "reflection.model", "judge": "diagnosis.judge"}
"""Where under `spec` a role names its own model."""
Payer = tuple[Role, str]
"""A role and its model."""
Booking = Literal["confirmed", "discarded", "unconfirmed"]
Account = Phase | Literal["discarded", "unconfirmed"]
ACCOUNTS: tuple[Account, ...] = ("train", "reflection", "evaluation", "diagnosis", "discarded", "unconfirmed")


class LedgerLine(Struct, frozen=True):
    at: float
    """When the call was sent, in Unix seconds."""
    booking: Booking
    usage: Usage
    usd: Decimal
    """For an unconfirmed call, which has no usage, its worst case."""
    role: Role = "actor"
    model: str = ""
    """As the manifest names it."""
    flex: bool = False


class Spend(Struct, frozen=True):
    usd: Decimal = Decimal(0)
    usage: Usage = Usage()
    calls: int = 0

    def __add__(self, other: "Spend") -> "Spend":
        return Spend(self.usd + other.usd, self.usage + other.usage, self.calls + other.calls)


Accounts = dict[Account, Spend]


def account_of(line: LedgerLine, phase: Phase) -> Account:
    return phase if line.booking == "confirmed" else line.booking


def book(accounts: Accounts, lines: Iterable[LedgerLine], phase: Phase) -> None:
    # Summed by column: a running lineage books every open call anew each time that it shows its progress.
    by_account: dict[Account, list[LedgerLine]] = {}
    for line in lines:
        by_account.setdefault(account_of(line, phase), []).append(line)
    for account, its in by_account.items():
        usage = Usage(*map(sum, zip(*[astuple(line.usage) for line in its], strict=True)))
        spend = Spend(sum((line.usd for line in its), Decimal(0)), usage, len(its))
        accounts[account] = accounts.get(account, Spend()) + spend


def merge(many: Iterable[Accounts]) -> Accounts:
    merged = dict.fromkeys(ACCOUNTS, Spend())
    for accounts in many:
        for account, spend in accounts.items():
            merged[account] += spend
    return merged


def learning(accounts: Accounts) -> Spend:
    """The part that counts towards the paper's C_t."""
    return accounts.get("train", Spend()) + accounts.get("reflection", Spend())


def confirmed_usd(accounts: Accounts) -> Decimal:
    """What the provider is known to have billed."""
    return sum((spend.usd for account, spend in accounts.items() if account != "unconfirmed"), Decimal(0))


def committed_usd(accounts: Accounts) -> Decimal:
    """What counts against the budget."""
    return sum((spend.usd for spend in accounts.values()), Decimal(0))
