"""A copy of a Study's shares, in a ConfigMap that outlives it as its lineages' records do.

The operator cannot read the store. Without this, a Study that is deleted and applied again would share out
what its later replicates have already spent.
"""

from collections.abc import Collection

from pydantic import ValidationError

from plasticity.api.study_status import StudyStatus
from plasticity.errors import BadInput
from plasticity.kube.operator.api import Api
from plasticity.kube.operator.objects import CONFIG_MAPS, config_map

_KEPT = {"lineages", "erased_usd", "planned"}


class StudyLedger:
    def __init__(self, api: Api, namespace: str, study: str) -> None:
        self._api, self._namespace, self._name = api, namespace, f"plasticity-study-{study}"
        self._written = ""

    async def recall(self, status: StudyStatus, wanted: Collection[str]) -> StudyStatus:
        """For a Study with no lineages yet. Those whose records went with the earlier one start afresh."""
        if not (stored := await self._api.get(CONFIG_MAPS, self._namespace, self._name)):
            return status
        try:
            earlier = StudyStatus.model_validate_json(stored.get("data", {}).get("shares", ""))
        except ValidationError:
            message = (
                f"The ConfigMap {self._name}, of an earlier Study's spend, is unreadable. Use another name."
            )
            raise BadInput("SpendUnreadable", message) from None
        earlier.lineages[:] = [
            each for each in earlier.lineages if not each.erasable and (each.spend_usd or each.name in wanted)
        ]
        return status.model_copy(update={name: getattr(earlier, name) for name in _KEPT if earlier.lineages})

    async def keep(self, status: StudyStatus) -> None:
        shares = status.model_dump_json(include=_KEPT, exclude_none=True)
        if not status.lineages or shares == self._written:
            return
        self._written, data = "", {"shares": shares}
        if stored := await self._api.get(CONFIG_MAPS, self._namespace, self._name):
            await self._api.update(CONFIG_MAPS, stored | {"data": data})
        else:
            await self._api.create(CONFIG_MAPS, config_map(self._namespace, self._name, data))
        self._written = shares
