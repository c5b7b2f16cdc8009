"""Why the cluster turned something away, in plain words."""

import re
from collections.abc import Awaitable

from plasticity.errors import BadInput
from plasticity.kube.operator.api import Refused
from plasticity.kube.operator.objects import Problem

_QUOTA = re.compile(r"exceeded quota: (?P<name>[^,]+),.* limited: (?P<limits>.*)")


def problem_from(refusal: Refused) -> Problem:
    """Raises it again unless it is one that a person can act on or wait out."""
    if refusal.status == 409:
        return Problem("NameTaken", f"Waiting for an older object to go: {refusal}", stalls=False)
    if full := _QUOTA.search(str(refusal)):
        message = f"The namespace's quota {full['name']} is full ({full['limits']}), so a pod waits for room."
        return Problem("WaitingForRoom", message, stalls=False)
    if refusal.status in (400, 403, 422):
        return Problem("RefusedByCluster", str(refusal))
    raise refusal


async def refusal_of(action: Awaitable[None]) -> Problem | None:
    try:
        await action
    except BadInput as error:
        return Problem(error.reason, str(error))
    except Refused as refusal:
        return problem_from(refusal)
    return None
