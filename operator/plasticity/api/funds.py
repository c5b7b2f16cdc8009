"""What may be spent, and what was billed. Field docstrings become the field reference."""

from pydantic import Field

from plasticity.api.resource import Resource


class Budget(Resource):
    max_usd: float = Field(gt=0, le=100_000_000)
    """The most that may be spent, in USD. Work pauses there, and goes on when you raise it."""


class SettlementSpec(Resource):
    through: str = Field(pattern=r"^[0-9]{4}(-[0-9]{2}){2}T[0-9]{2}(:[0-9]{2}){2}Z$", max_length=20)
    """A time in UTC, such as `2027-01-31T18:00:00Z`. It covers the unsettled calls that were sent by then."""
    billed_usd: float = Field(ge=0, le=100_000_000)
    """What the provider billed for those calls together."""
    note: str = Field(default="", max_length=500)
    """For the record, such as the number of the invoice."""


def check_times(settlements: list[SettlementSpec] | None) -> None:
    if settlements and len({each.through for each in settlements}) < len(settlements):
        raise ValueError("settlements: two entries have the same time")
