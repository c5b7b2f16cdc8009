"""How often a failed call is tried again before a person must look at it."""

from collections import Counter

from plasticity.errors import Stalled
from plasticity.models.interface import CallFailed

BILLED_TRIES = 8
REFUSED_TRIES = 6
FIRST_REFUSED_TRIES = 4
FIRST_CONTACT_TRIES = 5
FIRST_UNEXPLAINED_TRIES = 10
UNEXPLAINED_TRIES = 60
"""About half an hour of back-off."""
OUTAGE_HOURS = 6


class Patience:
    """One call's failures. An outage that says what it is, and costs nothing, is waited out for hours."""

    def __init__(self, *, with_refusals: bool) -> None:
        self._with_refusals = with_refusals
        self._tries: Counter[str] = Counter()

    def bear(self, failure: CallFailed, *, ever_answered: bool, billed_waves: int, outage: float) -> None:
        """Raises what the call ends as, unless it is worth another try. No call has passed for `outage` s."""
        if outage >= OUTAGE_HOURS * 3600:
            raise Stalled(
                "ProviderUnreachable", f"spec.model has not answered for {OUTAGE_HOURS} hours: {failure}"
            )
        if failure.verdict:
            most = REFUSED_TRIES if ever_answered else FIRST_REFUSED_TRIES
            if self._count("refused") >= most or not (self._with_refusals or failure.maybe_billed):
                raise failure.verdict
        elif failure.maybe_billed:
            if max(self._count("billed"), billed_waves) >= BILLED_TRIES:
                raise Stalled(
                    "ProviderFailing",
                    f"Calls failed {BILLED_TRIES} times in a row, and each may have been billed: {failure}",
                )
        elif failure.cause == "connection":
            if self._count("connection") >= FIRST_CONTACT_TRIES and not ever_answered:
                raise Stalled(
                    "ProviderUnreachable", f"The model has never answered; check spec.model: {failure}"
                )
        elif failure.cause != "overloaded" and failure.retry_after is None:
            most = UNEXPLAINED_TRIES if ever_answered else FIRST_UNEXPLAINED_TRIES
            if self._count("unexplained") >= most:
                raise Stalled("ProviderFailing", f"One call failed {most} times: {failure}")

    def _count(self, kind: str) -> int:
        self._tries[kind] += 1
        return self._tries[kind]
